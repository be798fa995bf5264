#include "tests/support/missing_switches.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>

#include "common/base/error.hpp"
#include "common/linux/access.hpp"
#include "common/linux/proc.hpp"

namespace tsuite::test {
namespace {

Fd open_counter(std::uint32_t type, std::uint64_t config, Cpu cpu, int leader) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = config;
  attributes.read_format = PERF_FORMAT_GROUP;
  if (leader < 0) attributes.disabled = 1;
  Fd counter(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, leader, PERF_FLAG_FD_CLOEXEC)));
  if (!counter) throw errno_error("cannot count context switches");
  return counter;
}

}  // namespace

MissingSwitches::MissingSwitches() {
  const std::string id = read_file(tracefs_directory() + "/events/sched/sched_switch/id").value();
  for (const Cpu cpu : list_cpus("online")) {
    // As a group, the two start together and are read together.
    Counters& group = cpus_[cpu];
    group.switches = open_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, cpu, -1);
    group.tracepoints = open_counter(PERF_TYPE_TRACEPOINT, std::stoul(id), cpu, group.switches.get());
    ioctl(group.switches.get(), PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
  }
}

std::int64_t MissingSwitches::on(Cpu cpu) const {
  struct {
    std::int64_t members, switches, tracepoints;
  } counts{};
  if (read(cpus_.at(cpu).switches.get(), &counts, sizeof counts) != sizeof counts)
    throw errno_error("cannot read the count of context switches");
  return counts.switches - counts.tracepoints;
}

std::int64_t MissingSwitches::total() const {
  std::int64_t sum = 0;
  for (const auto& [cpu, counters] : cpus_) sum += on(cpu);
  return sum;
}

}  // namespace tsuite::test
