// Pairs the entries and exits of system calls, and splits the time between them.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/kernel_abi/descriptor_table.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::syscalls {

/// The parts of a call's time in which its thread was not known to be running.
struct OffCpu {
  Nanos runnable;
  Nanos blocked;
  Nanos unknown;

  Nanos total() const { return runnable + blocked + unknown; }
  OffCpu& operator+=(const OffCpu& other) {
    runnable += other.runnable;
    blocked += other.blocked;
    unknown += other.unknown;
    return *this;
  }
};

struct SystemCall {
  enum class Extent : std::uint8_t {
    whole,
    untimed,  // sigreturn, whose end is not traced, or a call that seccomp refused
    partial,  // it crosses an edge of the window, or its thread died in it: `span` is the part that was seen
  };

  const Thread* thread = nullptr;
  NameId name = NameId::none;
  NameId parameters = NameId::none;
  std::array<std::uint64_t, 6> arguments{};
  std::uint8_t known_arguments = 0;
  Extent extent = Extent::whole;
  Cpu cpu = no_cpu;
  std::uint32_t restarts = 0;
  Span span;
  OffCpu off_cpu;
  std::optional<std::int64_t> result;
  StackId stack = StackId::none;  // of its longest wait, or else of a sample
  bool estimated_stack = false;
  DescriptorTable::File file;  // that it acted on, or else opened

  /// An errno; 0 if it did not fail.
  int error() const { return result && is_syscall_error(*result) ? static_cast<int>(-*result) : 0; }
};

/// "ENOENT".
std::string error_name(int error);

/// A call that the kernel restarts, with no signal handler in between, is one call, as its program sees it.
class CallTracker : public Observer {
 public:
  struct Settings {
    std::vector<std::string> names;  // globs; empty for all calls
    std::optional<Nanos> over;       // only calls that take longer
    bool files = false;              // hold each call back until its descriptor has a name
  };
  using Listener = std::function<void(const SystemCall&)>;

  /// The listener hears of every thread's calls in the window, selected or not.
  CallTracker(const Timeline& timeline, Settings settings, Listener listener)
      : timeline_(timeline), settings_(std::move(settings)), listener_(std::move(listener)) {}

  void on_event(const Event& event, const Thread* thread) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_window_end(Span window) override;
  Dead dead_threads() const override { return Dead::forgotten; }
  void spare(std::vector<const Thread*>& threads) const override;
  void on_fold(const Folding& folding) override;

  std::vector<Warning> warnings() const;

 private:
  /// What has happened to a thread since `call` began, or at first since the trace did.
  struct Progress {
    enum class Phase : std::uint8_t { unseen, outside, inside, interrupted };
    Phase phase = Phase::unseen;
    bool left_cpu = false;
    SystemCall call;
    OffCpu off_cpu;
    Nanos longest_wait;
  };

  void on_enter(const Event& event, const Thread& thread, const SyscallEnter& enter);
  void on_exit(const Event& event, const Thread& thread, const SyscallExit& exit);
  void on_fact(const Event& event);
  void on_lost(Cpu cpu, Span hole);
  /// Ends the call that the thread is in, if any, though it has not returned.
  void abandon(Progress& progress, Nanos time);
  bool touches_hole(const Progress& progress, Cpu cpu) const;
  void deliver(SystemCall& call);
  void pass_on(const SystemCall& call);
  void end_launch();
  void release(Nanos now);
  bool is_chosen(NameId name);
  bool names_a_call(const std::string& glob) const;
  DescriptorTable& table_of(const Thread& thread);
  std::uint64_t counts(const Thread& thread, Nanos time) const;

  const Timeline& timeline_;
  Settings settings_;
  Listener listener_;
  SyscallTraitsCache traits_{timeline_.catalog()};
  PerThread<Progress> threads_;
  HashMap<Tid, DescriptorTable> tables_;  // by process
  HashMap<NameId, bool> chosen_;
  std::deque<SystemCall> held_;
  /// The first calls of a traced command, while they may be the tracer's own on the way to its exec.
  std::optional<std::vector<SystemCall>> launch_{std::in_place};
  std::optional<Nanos> holes_until_;
  HashMap<Cpu, Nanos> holes_until_on_;
  std::set<NameId> never_returning_;  // calls whose exits the trace seems to lack
  bool ended_ = false;                // nothing is traced any more, so no reading can be checked
  bool numbered_ = false;
  std::uint64_t in_holes_ = 0;
  std::uint64_t unmatched_ = 0;
  std::uint64_t unnamed_files_ = 0;
};

}  // namespace tsuite::syscalls
