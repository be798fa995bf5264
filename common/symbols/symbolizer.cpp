#include "common/symbols/symbolizer.hpp"

#include <linux/perf_event.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/calls/calls.hpp"
#include "common/symbols/calls/syscall_sites.hpp"
#include "common/symbols/kernel/kernel_frames.hpp"
#include "common/symbols/process/process_image.hpp"
#include "common/symbols/runtimes/runtime.hpp"
#include "common/symbols/unwind/user_stack.hpp"

namespace tsuite {
namespace {

struct SplitChain {
  std::span<const std::uint64_t> kernel;
  std::span<const std::uint64_t> user;
};

/// The frames of a hypervisor or a guest are left out.
SplitChain split_chain(std::span<const std::uint64_t> chain) {
  const auto is_marker = [](std::uint64_t entry) { return entry >= PERF_CONTEXT_MAX; };
  SplitChain parts;
  for (auto marker = std::find_if(chain.begin(), chain.end(), is_marker); marker != chain.end();) {
    const auto next = std::find_if(marker + 1, chain.end(), is_marker);
    if (*marker == PERF_CONTEXT_KERNEL && parts.kernel.empty()) parts.kernel = {marker + 1, next};
    if (*marker == PERF_CONTEXT_USER && parts.user.empty()) parts.user = {marker + 1, next};
    marker = next;
  }
  return parts;
}

}  // namespace

struct Symbolizer::State {
  State(const Options& options, Catalog& names)
      : live(options.live),
        catalog(names),
        kernel(live, options.kallsyms, catalog),
        processes(live, options.symfs, catalog),
        syscalls(catalog),
        calls(catalog, options.frugal) {}

  void name_kernel_chain(std::span<const std::uint64_t> chain, bool of_interrupt);
  StackId intern_stack(const UserStack& user);
  Syscall syscall_of(const RawStack& sample, const Registers& registers);
  ThreadView view(LocalTid pid, LocalTid tid) { return {processes.find(pid, tid), tid, live, catalog}; }
  CallId call_of_sample(const RawStack& sample, Syscall syscall, const Registers& registers,
                        ThreadMemory& memory);

  bool live;
  Catalog& catalog;
  const Architecture* architecture = Architecture::host();
  KernelFrames kernel;
  ProcessTable processes;
  SyscallFinder syscalls;
  SyscallSites sites{syscalls};
  CallNamer calls;

  // Of the stack in hand.
  std::vector<FrameId> kernel_frames;  // leaf first
  std::vector<FrameId> all_frames;
  std::vector<std::uint64_t> return_slots;
};

void Symbolizer::State::name_kernel_chain(std::span<const std::uint64_t> chain, bool of_interrupt) {
  kernel_frames.clear();
  for (std::size_t depth = 0; depth < chain.size() && chain[depth] != 0; ++depth) {
    const KernelFrames::Site site = kernel.site(chain[depth], depth != 0);
    if (!site.tracer || !kernel_frames.empty()) kernel_frames.push_back(site.frame);
    if (of_interrupt && site.interrupt_entry) break;
  }
}

StackId Symbolizer::State::intern_stack(const UserStack& user) {
  all_frames.assign(user.frames.rbegin(), user.frames.rend());
  all_frames.insert(all_frames.end(), kernel_frames.rbegin(), kernel_frames.rend());
  return catalog.intern(Stack{all_frames, user.quality});
}

Syscall Symbolizer::State::syscall_of(const RawStack& sample, const Registers& registers) {
  const bool nameless = !kernel_frames.empty() && std::ranges::all_of(kernel_frames, [&](FrameId frame) {
    return catalog.frame(frame).function == NameId::none;
  });
  if (!nameless || !live || registers.pc == 0 || raw(sample.pid) <= 0)
    return syscalls.in_stack(kernel_frames);
  return sites.at(processes.find(sample.pid, sample.tid), sample.tid, *architecture, registers);
}

CallId Symbolizer::State::call_of_sample(const RawStack& sample, Syscall syscall, const Registers& registers,
                                         ThreadMemory& memory) {
  if (syscall.name == NameId::none) return CallId::none;
  CallNamer::Arguments arguments{};
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const auto value = registers.get(architecture->syscall_arguments[index]);
    // Outside the tracer's PID namespace a process has no id to look up.
    if (!value || raw(sample.pid) <= 0) return catalog.intern(Call{.syscall = syscall.name});
    arguments[index] = *value;
  }
  return calls.name(syscall, arguments, processes.find(sample.pid, sample.tid), sample.tid, memory);
}

Symbolizer::Symbolizer(const Options& options, Catalog& catalog)
    : state_(std::make_unique<State>(options, catalog)) {
  if (!options.symfs.empty() && !path_exists(options.symfs + "/.")) {
    throw errno_error("cannot use " + options.symfs,
                      "--symfs takes a folder that holds the binaries at their own paths");
  }
}

Symbolizer::~Symbolizer() = default;

std::uint64_t Symbolizer::unwind_registers() {
  return Architecture::host() == nullptr ? 0 : Architecture::host()->unwind_mask();
}

void Symbolizer::load_process(LocalTid pid) { state_->processes.find(pid, pid); }

void Symbolizer::meet_runtime(LocalTid pid) { state_->processes.find(pid, pid).runtime(); }

bool Symbolizer::on_mapping(LocalTid pid, const Mapping& mapping) {
  ProcessImage& process = state_->processes.find(pid, pid);
  const Region* before = process.space().find(mapping.start);
  const bool replaces = before != nullptr && before->mapping.executable && before->mapping.inode != 0 &&
                        before->mapping.inode != mapping.inode;
  process.map(mapping);
  return replaces;
}

void Symbolizer::on_fork(LocalTid parent, LocalTid child) { state_->processes.fork(parent, child); }

void Symbolizer::on_exec(LocalTid pid) { state_->processes.exec(pid); }

void Symbolizer::on_exit(LocalTid pid) { state_->processes.exit(pid); }

void Symbolizer::set_kernel_symbols(std::string text) { state_->kernel.set_carried_symbols(std::move(text)); }

void Symbolizer::set_recorded_kernel(const RecordedKernel& kernel) {
  state_->kernel.set_recorded_kernel(kernel);
}

void Symbolizer::set_architecture(std::string_view machine) {
  state_->architecture = Architecture::named(machine);
}

void Symbolizer::add_carried_symbols(const CarriedSymbols& symbols) {
  state_->processes.machine().binaries.add_carried_symbols(symbols);
}

Symbolizer::Resolved Symbolizer::resolve(const RawStack& raw_stack) {
  State& state = *state_;
  const SplitChain chain = split_chain(raw_stack.callchain);
  state.name_kernel_chain(chain.kernel, raw_stack.of_interrupt);

  const Architecture* architecture = state.architecture;
  const bool has_registers = architecture != nullptr && !raw_stack.registers.empty();
  const Registers registers =
      has_registers ? architecture->from_sample(raw_stack.register_mask, raw_stack.registers) : Registers();
  const auto stack_pointer = has_registers ? registers.get(architecture->stack_pointer) : std::nullopt;
  ThreadMemory memory(stack_pointer.value_or(0), raw_stack.memory);
  memory.copied_at = raw_stack.taken_at;

  const Syscall syscall = state.syscall_of(raw_stack, registers);
  const CallId call = state.live && has_registers
                          ? state.call_of_sample(raw_stack, syscall, registers, memory)
                          : CallId::none;

  // The kernel copies nothing from a stack whose top page is not in memory. Then there is just the leaf.
  const auto user_chain = chain.user.empty() ? std::span(&registers.pc, 1) : chain.user;
  if (user_chain[0] == 0) return {state.intern_stack({}), call};
  const ThreadView thread = state.view(raw_stack.pid, raw_stack.tid);
  // Late in an exec the registers are still those of the old program, of which nothing is left.
  if (syscall.shape == Syscall::Shape::exec && !thread.process.is_code(user_chain[0]))
    return {state.intern_stack({}), call};
  UserStack user =
      stack_pointer && !raw_stack.memory.empty()
          ? unwind_sample(thread, *architecture, registers, memory, chain.user)
          : name_chain(thread, user_chain, architecture == nullptr ? ~0ULL : architecture->address_bits);
  state.return_slots = std::move(user.return_slots);
  return {state.intern_stack(user), call, syscall, state.return_slots};
}

CallId Symbolizer::call_of(const RawStack& raw_stack, Syscall syscall) {
  const Registers registers = state_->architecture->from_sample(raw_stack.register_mask, raw_stack.registers);
  ThreadMemory memory(registers.get(state_->architecture->stack_pointer).value_or(0), raw_stack.memory);
  return state_->call_of_sample(raw_stack, syscall, registers, memory);
}

std::optional<Syscall> Symbolizer::syscall_before(const RawStack& raw_stack, std::uint64_t pc) {
  return state_->sites.fixed_at(state_->processes.find(raw_stack.pid, raw_stack.tid), raw_stack.tid,
                                *state_->architecture, pc);
}

std::optional<Symbolizer::Resolved> Symbolizer::read_sleeper(LocalTid pid, LocalTid tid, bool unwind_user) {
  State& state = *state_;
  const auto sleeper = Sleeper::find(pid, tid);
  if (!sleeper || state.architecture == nullptr) return std::nullopt;
  state.kernel_frames.clear();
  const std::string kernel_stack = sleeper->kernel_stack();
  for (const std::string_view line : split(kernel_stack, '\n')) {
    if (const FrameId frame = state.kernel.frame_of_line(line); frame != FrameId::none)
      state.kernel_frames.push_back(frame);
  }
  const SyscallState& found = sleeper->state();
  UserStack user;
  ThreadMemory memory;
  if (found.pc != 0 && unwind_user) {
    Registers registers;
    registers.pc = found.pc;
    registers.set(state.architecture->stack_pointer, found.stack_pointer);
    // vfork() keeps its return address in the first of these.
    for (std::size_t index = 0; found.number >= 0 && index < found.arguments.size(); ++index) {
      registers.set(state.architecture->syscall_arguments[index], found.arguments[index]);
    }
    user = unwind_sleeper(state.view(pid, tid), *state.architecture, registers);
    memory.extend(tid);
  } else if (found.pc != 0) {
    user = name_chain(state.view(pid, tid), std::span(&found.pc, 1), state.architecture->address_bits);
  }
  Resolved resolved;
  Syscall syscall = state.syscalls.in_stack(state.kernel_frames);
  if (syscall.name == NameId::none) syscall = state.syscalls.numbered(found.number);
  // A 32-bit thread's calls have other numbers.
  if (syscall.name != NameId::none && found.number >= 0 && found.stack_pointer > UINT32_MAX) {
    resolved.call = state.calls.name(syscall, found.arguments, state.processes.find(pid, tid), tid, memory);
  }
  if (!sleeper->still_asleep() || (user.frames.empty() && state.kernel_frames.empty())) return std::nullopt;
  resolved.stack = state.intern_stack(user);
  return resolved;
}

NameId Symbolizer::kernel_data_symbol(std::uint64_t address) { return state_->kernel.data_symbol(address); }

void Symbolizer::load_kernel_symbols() { state_->kernel.preload(); }

Runtime* Symbolizer::runtime_of(LocalTid pid) const { return state_->processes.runtime_of(pid); }

std::vector<std::pair<LocalTid, Runtime*>> Symbolizer::runtimes() const {
  std::vector<std::pair<LocalTid, Runtime*>> found;
  for (const ProcessImage* process : state_->processes.machine().with_runtimes)
    found.emplace_back(process->pid(), process->known_runtime());
  return found;
}

std::vector<Warning> Symbolizer::doubts() const {
  std::vector<Warning> found = state_->kernel.doubts();
  count_doubt(found, "refused_jit_maps", state_->processes.machine().refused_jit_maps);
  count_doubt(found, "unnamed_calls", state_->calls.overflows());
  std::ranges::copy(state_->processes.machine().all_runtime_doubts(), std::back_inserter(found));
  return found;
}

}  // namespace tsuite
