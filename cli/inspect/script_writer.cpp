#include "cli/inspect/script_writer.hpp"

#include <fmt/core.h>

#include "cli/inspect/event_name.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite::cli {
namespace {

// The layout has no way to say "not known", so these stand in. Each reads back as not known.
int shown(Priority priority) { return priority == no_priority ? -2 : priority; }
int shown(Cpu cpu) { return cpu == no_cpu ? -1 : cpu; }

std::string lock_flags(std::uint32_t flags) {
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < lock_flag_names.size(); ++bit) {
    if ((flags >> bit & 1U) != 0) names.emplace_back(lock_flag_names[bit]);
  }
  const std::uint32_t unnamed = flags >> lock_flag_names.size() << lock_flag_names.size();
  if (unnamed != 0) names.push_back(fmt::format("{:#x}", unnamed));
  return join(names, "|");
}

}  // namespace

std::string ScriptWriter::header() const {
  const TraceInfo& info = timeline_.info();
  std::string lines;
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) lines += fmt::format("# {} : {}\n", label, printable(value));
  };
  add("hostname", info.hostname);
  add("os release", info.kernel);
  add("arch", info.architecture);
  add("nrcpus online", info.cpus == 0 ? "" : std::to_string(info.cpus));
  add("cpudesc", info.cpu_model);
  add("cmdline", info.command_line);
  return "# ========\n" + lines + "# ========\n#\n";
}

std::string ScriptWriter::text(NameId id) const { return printable(catalog_.name(id)); }

std::string ScriptWriter::comm(Tid tid, Cpu cpu, NameId known) const {
  if (known != NameId::none) return text(known);
  if (tid == Tid::idle) return cpu == no_cpu ? "swapper" : fmt::format("swapper/{}", cpu);
  const Thread* thread = timeline_.find(tid);
  return thread != nullptr && thread->comm != NameId::none ? text(thread->comm)
                                                           : fmt::format(":{}", raw(tid));
}

/// As in perf, these are the ids of the recorder's PID namespace, where the fields have the host's.
std::string ScriptWriter::columns(const Event& event, bool aligned) const {
  std::int32_t tid = raw(event.tid);
  std::int32_t pid = event.tid == Tid::idle ? 0 : -1;
  if (const Thread* thread = timeline_.find(event.tid)) {
    const bool outside = thread->local_tid == LocalTid::none;
    tid = outside ? 0 : raw(thread->local_tid);
    pid = outside ? 0 : raw(thread->local_pid);
  }
  std::string line = padded(comm(event.tid, no_cpu), aligned ? 16 : 0, true);
  line += style_.pids ? fmt::format(" {:5}/{:<5} ", pid, tid) : fmt::format(" {:5} ", tid);
  if (event.cpu != no_cpu) line += fmt::format("[{:03}] ", event.cpu);
  const std::int64_t seconds = event.time.count() / 1'000'000'000;
  const std::int64_t rest = event.time.count() % 1'000'000'000;
  return line + (style_.nanoseconds ? fmt::format("{:5}.{:09}: ", seconds, rest)
                                    : fmt::format("{:5}.{:06}: ", seconds, rest / 1000));
}

std::string ScriptWriter::block_fields(const Event& event, const BlockIo& io) const {
  using Phase = BlockIo::Phase;
  const bool bio =
      io.phase == Phase::get_request || io.phase == Phase::back_merge || io.phase == Phase::front_merge;
  const bool ending = io.phase == Phase::complete || io.phase == Phase::requeue;
  const std::string request = ending ? "() " : fmt::format("{} () ", std::uint64_t{io.sectors} * 512);
  return fmt::format("{},{} {} {}{} + {} [{}]", io.device >> 20U, io.device & 0xfffffU, text(io.rwbs),
                     bio ? "" : request, io.sector, io.sectors,
                     ending ? std::to_string(io.error) : comm(event.tid, event.cpu));
}

std::string ScriptWriter::fields(const Event& event) const {
  const auto thread = [&](std::string_view prefix, Tid tid, NameId name, Priority priority) {
    return fmt::format("{0}comm={1} {0}pid={2} {0}prio={3}", prefix, comm(tid, event.cpu, name), raw(tid),
                       shown(priority));
  };
  return std::visit(
      Overloaded{
          [&](const Switch& change) {
            return fmt::format("{} prev_state={} ==> {}",
                               thread("prev_", event.tid, change.prev_comm, change.prev_priority),
                               state_letters(change.prev_state),
                               thread("next_", change.next, change.next_comm, change.next_priority));
          },
          [&](const Wakeup& wakeup) {
            return fmt::format("{} target_cpu={:03}", thread("", wakeup.wakee, wakeup.comm, wakeup.priority),
                               shown(wakeup.target));
          },
          [&](const Migrate& move) {
            return fmt::format("{} orig_cpu={} dest_cpu={}", thread("", move.moved, move.comm, move.priority),
                               shown(move.from), shown(move.to));
          },
          [&](const Fork& fork) {
            const std::string child = comm(fork.child, event.cpu, fork.comm);
            if (fork.kind == Fork::Kind::unknown) {
              return fmt::format("comm={} pid={} child_comm={} child_pid={}", comm(event.tid, event.cpu),
                                 raw(event.tid), child, raw(fork.child));
            }
            // Of the flags, the stream keeps only CLONE_THREAD.
            return fmt::format("pid={} comm={} clone_flags={}", raw(fork.child), child,
                               fork.kind == Fork::Kind::thread ? "10000" : "0");
          },
          [&](const Exec& exec) {
            return fmt::format("filename={} pid={} old_pid={}", text(exec.path), raw(event.tid),
                               raw(exec.old_tid));
          },
          [&](const Exit& exit) { return thread("", event.tid, exit.comm, exit.priority); },
          [&](const LockBegin& lock) {
            return fmt::format("{:#x} (flags={})", lock.address, lock_flags(lock.flags));
          },
          [&](const LockEnd& lock) { return fmt::format("{:#x} (ret={})", lock.address, lock.result); },
          [&](const LockRelease& lock) { return fmt::format("{:#x}", lock.address); },
          [&](const BlockIo& io) { return block_fields(event, io); },
          [&](const SyscallEnter& call) {
            return fmt::format("{} ({:x}, {:x}, {:x})", text(call.name), call.first, call.second, call.third);
          },
          [&](const SyscallExit& call) { return fmt::format("{} = {}", text(call.name), call.result); },
          [&](const Interrupt& interrupt) {
            const std::string name = text(interrupt.name);
            if (interrupt.kind == Interrupt::Kind::soft)
              return fmt::format("vec={} [action={}]", interrupt.number, name);
            if (interrupt.kind == Interrupt::Kind::vector) return fmt::format("vector={}", interrupt.number);
            return fmt::format("irq={}{}{}", interrupt.number, name.empty() ? "" : " name=", name);
          },
          [&](const Other& other) { return text(other.text); },
          [](const auto&) { return std::string(); },
      },
      event.payload);
}

std::string ScriptWriter::description(const Event& event) const {
  if (const Lost* lost = event.as<Lost>()) return fmt::format("PERF_RECORD_LOST lost {}", lost->count);
  if (const HalfSwitch* change = event.as<HalfSwitch>()) {
    if (change->in) return "PERF_RECORD_SWITCH IN";
    if (is_final(change->state)) return fmt::format("PERF_RECORD_EXIT({0}:{0}):({0}:{0})", raw(event.tid));
    return is_runnable(change->state) ? "PERF_RECORD_SWITCH OUT preempt" : "PERF_RECORD_SWITCH OUT";
  }
  const std::string name = printable(event_name(event, catalog_));
  if (const CpuSample* sample = event.as<CpuSample>()) return fmt::format("{:10} {}: ", sample->period, name);
  return fmt::format("{:>24}: {}", name, fields(event));
}

std::string ScriptWriter::frame_text(FrameId id) const {
  const Frame& frame = catalog_.frame(id);
  std::string module = frame.module == NameId::none ? "[unknown]" : text(frame.module);
  if (module == "[kernel]") module = "[kernel.kallsyms]";
  const std::string function = frame.function == NameId::none
                                   ? "[unknown]"
                                   : fmt::format("{}+{:#x}", text(frame.function), frame.offset);
  return fmt::format("{:16x} {} ({})", frame.address, function, module);
}

std::string ScriptWriter::stack_lines(StackId id) const {
  const Stack stack = catalog_.stack(id);
  std::string lines;
  for (auto frame = stack.frames.rbegin(); frame != stack.frames.rend(); ++frame)
    lines += "\t" + frame_text(*frame) + "\n";
  if (stack.quality != Stack::Quality::whole) {
    lines += fmt::format("\t{:16x} {} ([unknown])\n", 0, quality_mark(stack.quality));
  }
  return lines;
}

std::string ScriptWriter::lines(const Event& event) const {
  if (style_.stacks && event.stack != StackId::none) {
    return columns(event, false) + description(event) + "\n" + stack_lines(event.stack) + "\n";
  }
  const Stack stack = catalog_.stack(event.stack);
  const bool with_leaf = event.as<CpuSample>() != nullptr && !stack.frames.empty();
  return columns(event, true) + description(event) +
         (with_leaf ? " " + frame_text(stack.frames.back()) : "") + "\n";
}

}  // namespace tsuite::cli
