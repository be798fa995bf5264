// Pairs the kernel's contention events into waits.
#pragma once

#include <deque>
#include <vector>

#include "common/frames/wait_classifier.hpp"
#include "common/timeline/timeline.hpp"
#include "lock/contention.hpp"
#include "lock/release_log.hpp"

namespace tsuite::lock {

class KernelWaits {
 public:
  /// Events inside the window that could not be made into waits.
  struct Unpaired {
    std::uint64_t begins = 0;
    std::uint64_t ends = 0;
    std::uint64_t in_holes = 0;
  };

  KernelWaits(const Timeline& timeline, WaitClassifier& classifier, ContentionSink& sink)
      : timeline_(timeline), classifier_(classifier), sink_(sink) {}

  void on_event(const Event& event, const Thread* thread);
  void on_wait(const Wait& wait);
  void fold(const Folding& folding);
  /// Settles the waits that never ended.
  void finish();
  const Unpaired& unpaired() const { return unpaired_; }

 private:
  /// A wait that has begun.
  struct Open {
    LockBegin lock;
    LockKind kind = LockKind::spinlock;
    Context context = Context::task;
    Cpu cpu = no_cpu;
    StackId stack = StackId::none;
    bool rationed = false;
    bool is_spinning = false;
    bool asleep_at_end = false;
    Nanos begin;
    Nanos phase_begin;
    Nanos spun;
    Nanos queued;
    Nanos nested;
    Nanos nested_in_phase;
  };
  /// What a thread, or a CPU's idle task, is waiting for: the innermost last.
  struct Waiter {
    const Thread* thread = nullptr;
    std::vector<Open> open;
  };
  struct Lock {
    ReleaseLog releases;
    std::uint32_t waiters = 0;
    /// They stand in for the stacks that rationing left out.
    StackId waiter_stack = StackId::none;
    StackId holder_stack = StackId::none;
    Nanos last_estimate = Nanos(-1);
  };
  struct OriginKey {
    std::uint64_t address;
    std::uint32_t flags;
    StackId stack;

    bool operator==(const OriginKey&) const = default;
    std::size_t hash() const { return hash_of(address, flags, stack); }
  };

  Waiter& waiter_of(const Thread* thread, Cpu cpu);
  void begin(Waiter& waiter, const Event& event, const LockBegin& lock);
  void end(Waiter& waiter, const Event& event, const LockEnd& lock);
  void release(const Event& event, const Thread* thread, std::uint64_t address);
  void note_waker(const Open& open, const Wait& wait);
  void close_phase(Open& open, Nanos time) const;
  void abandon_innermost(Waiter& waiter);
  void report(const Thread* thread, const Open& open, Nanos end, Contention contention);
  void report_sleep(const Wait& wait);
  bool shows(const Thread* thread, Cpu cpu) const;
  bool in_hole(const Open& open) const;
  Holder holder(const Thread* thread, StackId stack, bool inferred);
  const Origin& origin(const LockBegin& lock, LockKind kind, StackId stack);

  const Timeline& timeline_;
  WaitClassifier& classifier_;
  ContentionSink& sink_;
  std::vector<Waiter> threads_;  // by Thread::index
  std::vector<Waiter> cpus_;
  HashMap<std::uint64_t, Lock> locks_;
  HashMap<OriginKey, const Origin*> known_origins_;
  std::deque<Origin> origins_;
  NameNumbers names_;
  HashMap<Cpu, Nanos> hole_ends_;
  Nanos last_hole_end_;
  std::vector<Share> shares_;
  Unpaired unpaired_;
};

}  // namespace tsuite::lock
