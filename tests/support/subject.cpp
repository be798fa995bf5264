#include "tests/support/subject.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <csignal>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/symbols/process/address_space.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite::test {

RawStack Snapshot::raw_stack() const {
  return {pid, pid, {}, Symbolizer::unwind_registers(), registers, std::as_bytes(std::span(memory))};
}

Snapshot snapshot_of_stopped(pid_t pid, std::size_t stack_bytes) {
  user_regs_struct r{};
  iovec place{&r, sizeof r};
  if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &place) != 0) throw errno_error("cannot read the registers");
  Snapshot snapshot{LocalTid{pid}};
#if defined(__x86_64__)
  snapshot.registers = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                        r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
  snapshot.memory = read_live_memory(snapshot.pid, r.rsp, stack_bytes);
#else
  snapshot.registers.assign(std::begin(r.regs), std::end(r.regs));
  snapshot.registers.insert(snapshot.registers.end(), {r.sp, r.pc});
  snapshot.memory = read_live_memory(snapshot.pid, r.sp, stack_bytes);
#endif
  return snapshot;
}

Subject::Subject(const std::vector<std::string>& words) : process(words) {
  process.await("ready");
  process.await_sleep();
}

std::vector<LocalTid> Subject::threads() const {
  std::vector<LocalTid> found;
  for (const std::string& name : list_directory("/proc/" + std::to_string(process.pid()) + "/task")) {
    found.push_back(LocalTid{std::stoi(name)});
  }
  return found;
}

std::vector<Mapping> Subject::mappings() const {
  return parse_maps(read_file("/proc/" + std::to_string(process.pid()) + "/maps").value());
}

Snapshot Subject::snapshot(std::size_t stack_bytes) const {
  const pid_t id = process.pid();
  if (ptrace(PTRACE_SEIZE, id, 0, 0) != 0 || ptrace(PTRACE_INTERRUPT, id, 0, 0) != 0 ||
      waitpid(id, nullptr, 0) != id) {
    throw errno_error("cannot stop the workload");
  }
  Snapshot taken = snapshot_of_stopped(id, stack_bytes);
  ptrace(PTRACE_DETACH, id, 0, 0);
  return taken;
}

void Subject::kill() {
  process.signal(SIGKILL);
  process.wait();
}

std::string copy_workload(std::string_view workload_name, const TempDir& folder, std::string_view name) {
  std::string path = folder.write(name, read_file(workload(workload_name)).value());
  chmod(path.c_str(), 0755);
  return path;
}

std::string own_frames(const Catalog& catalog, StackId stack) {
  std::vector<std::string> labels;
  const Stack found = catalog.stack(stack);
  if (found.quality != Stack::Quality::whole) labels.emplace_back(quality_mark(found.quality));
  for (const FrameId id : found.frames) {
    const Frame& frame = catalog.frame(id);
    const std::string_view module = base_name(catalog.name(frame.module));
    const bool system = module.starts_with("libc.") || module.starts_with("libpthread") ||
                        module.starts_with("ld-") || module == "[vdso]";
    if (frame.space == Frame::Space::kernel || system || catalog.label(id) == "_start") continue;
    labels.push_back(catalog.label(id));
  }
  return join(labels, ";");
}

}  // namespace tsuite::test
