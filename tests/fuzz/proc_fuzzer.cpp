// The files of /proc, /sys and cgroups. The input is "PATH\nTEXT" for each, with a form feed between them.
#include "common/base/strings.hpp"
#include "common/capture/stream/cpu_times.hpp"
#include "common/linux/access.hpp"
#include "common/linux/cgroup_limits.hpp"
#include "common/linux/cgroups.hpp"
#include "common/linux/device.hpp"
#include "common/linux/file_locks.hpp"
#include "common/linux/netlink.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/proc_fields.hpp"
#include "tests/fuzz/harness.hpp"
#include "tests/support/simulated_kernel.hpp"

namespace {

using namespace tsuite;

constexpr LocalTid pid{7};

void read_text(std::string_view text) {
  if (const auto thread = parse_thread_stat(text); thread && thread->cpu >= max_cpus && thread->cpu != no_cpu)
    __builtin_trap();
  for (const Event& reading : parse_cpu_times(text, 10_ms, 1_s)) {
    if (reading.cpu >= max_cpus) __builtin_trap();
  }
  parse_file_lock_waits(text);
  status_bytes(text, "RssAnon");
  plain_cgroup_path(text);
  netlink::attribute(text, 2);
}

void read_threads(const Kernel& kernel) {
  any_process_alive(with_descendants({pid}, kernel), kernel);
  process_of(pid, kernel);
  list_cpus("online", kernel);
  list_block_devices(kernel);
  read_sysctl("kernel/pid_max", kernel);
}

void read_cgroups(const Kernel& kernel) {
  Catalog catalog;
  CpuCgroups cgroups(kernel);
  Target target;
  target.cgroups = {cgroups.of_thread(pid, pid).value_or("/web")};
  cgroups.watch(target.cgroups[0]);
  cgroups.read(catalog);
  CgroupLimits limits(kernel);
  for (const auto& group : limits.groups_over(kernel.read_file(thread_file(pid, pid, "cgroup")).value_or("")))
    limits.read(group, catalog);
  try {
    cgroups.resolve(target);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::SimulatedKernel kernel(1);
  for (const std::string_view file : split(test::fuzz_input(data, size), '\f')) {
    const std::string_view text = file.substr(file.find('\n') + 1);
    kernel.files[std::string(file.substr(0, file.find('\n')))] = text;
    read_text(text);
  }
  read_threads(kernel);
  read_cgroups(kernel);
  return 0;
}
