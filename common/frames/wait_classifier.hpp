// Says what a wait is, from its stack and system call. Every report asks here, so they cannot disagree.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/event.hpp"
#include "common/frames/names.hpp"

namespace tsuite {

/// A wait for a lock of the kernel's, or on a futex.
struct LockWait {
  /// is_idle(kind) tells idleness from contention. LockKind::futex is neither for certain.
  LockKind kind = LockKind::futex;
  LockAccess access = LockAccess::plain;
  LockIdentity identity = LockIdentity::address;
  /// The innermost frame outside the C library and the locking code; may be `none`.
  FrameId site = FrameId::none;
  /// "ledger_mutex", "cache+0x40", "CPython GIL" or "mmap_lock". For a futex without a symbol
  /// "[heap] in post_entry", and for such a lock of the kernel's "mutex in tty_open".
  std::string name;
  /// The name is the lock's own, and not made from the call site.
  bool named = false;
  /// How far into the lock the futex lies. The readers and writers of one rwlock sleep on different words.
  std::uint32_t offset = 0;
  /// "CPython", "HotSpot", "PostgreSQL", "Rust"; empty for the C library's own primitives.
  std::string_view runtime;

  /// Python builds Event, Condition, Queue and join on its lock, and this wait may be one of those.
  bool maybe_signal = false;

  /// The GIL is made of several futexes.
  enum class Step : std::uint8_t {
    acquire,    // waiting for the holder to let go
    hand_over,  // the waiter has just let go, and waits for the next thread to take it
    internal,   // waiting for the mutex that guards its state
  };
  Step step = Step::acquire;
};

struct WaitMeaning {
  Activity activity = Activity::other;
  std::string_view object;  // where the stack alone says what is waited for: "a signal"
  bool wants_work = false;  // a kernel thread with nothing to do
  std::optional<LockWait> lock;

  bool unexplained() const { return activity == Activity::other && object.empty(); }
  /// What it waits on, if not a lock. A fault or a stop inside a call is not a wait on that call's
  /// descriptor.
  std::string_view object_in(const Call& call, const Catalog& catalog) const {
    const bool on_descriptor =
        call.object != NameId::none && activity != Activity::page_fault && activity != Activity::stopped;
    return on_descriptor ? catalog.name(call.object) : object;
  }
  /// Null unless it is a wait on a futex.
  const LockWait* futex() const { return lock && !is_kernel(lock->kind) ? &*lock : nullptr; }
  /// The waker's stack may tell more than the waiter's did.
  bool depends_on_waker() const {
    return lock && (lock->kind == LockKind::futex || lock->kind == LockKind::user_semaphore);
  }
};

/// What a kernel stack says of the lock that it takes or releases.
struct KernelSite {
  std::optional<LockKind> kind;    // set if the innermost frames are those that take a lock
  FrameId caller = FrameId::none;  // the first frame outside the locking code and the scheduler
  std::string_view name;           // of the lock that such a caller takes, if known: "mmap_lock"
};

/// The few frames of a stack that tell a reader where a thread is.
struct CallSite {
  /// The library function that the application called, such as "fdatasync"; may be empty.
  std::string call;
  /// The application's own functions, innermost first. The kernel's, where the stack has no others.
  std::vector<std::string> functions;
  bool in_kernel = false;
  bool nameless = false;  // the first is only an address
};

struct InterruptFrames {
  InterruptSource source = InterruptSource::unknown;
  std::size_t count = 0;  // how many are its own, and not those of the thread that it landed on
};

/// Each distinct function, stack and wait is worked out once. References stay valid for the classifier's
/// life.
class WaitClassifier {
 public:
  explicit WaitClassifier(const Catalog& catalog) : catalog_(catalog) {}

  /// Any of the ids may be `none`. The waker's stack settles some waits that the waiter's own leaves open.
  const WaitMeaning& classify(StackId stack, CallId call, TaskState state, StackId waker = StackId::none);
  /// Where the wait with this stack and meaning was made.
  CallSite call_site(StackId stack, const WaitMeaning& wait);

  /// For the stack of a lock's tracepoint, or of the thread that wakes its waiter.
  const KernelSite& kernel_site(StackId stack) { return read(stack).kernel_site; }
  /// The application's frame in the stack of a futex's waker: where it let the lock go.
  FrameId release_site(StackId waker) { return read(waker).locking.site; }
  /// Where a thread was when it woke another.
  CallSite waker_site(StackId waker);
  InterruptFrames interrupt_frames(StackId waker);
  /// What the rules know a wait with this stack to be for.
  Intent intent(StackId stack);
  /// Whether any of its functions has one of these traits.
  bool passes_through(StackId stack, Traits any) { return (read(stack).traits & any) != 0; }
  /// Whether the waker gave nothing that was waited for: it ended the process, or sent a lock's waiter a
  /// signal.
  bool only_interrupts(StackId waker, bool of_lock) {
    return waker != StackId::none && passes_through(waker, trait::kills | (of_lock ? trait::signals : 0));
  }

 private:
  /// What the frames between the system call and the application say.
  struct LockingFrames {
    const NameRule* rule = nullptr;
    const NameRule* library_rule = nullptr;  // the best of those that are no runtime's
    FrameId site = FrameId::none;
    int count = 0;
    int nameless_library_frames = 0;
    bool in_library = true;
    bool raw_syscall = false;  // made by other code than the C library's own
    bool called_by_cpython = false;
    bool timed = false;
    bool python_with = false;

    /// Innermost first, until `site` is found.
    void add(FrameId frame, const FunctionMeaning& function);
    LockKind library_kind() const {
      return library_rule == nullptr ? LockKind::futex : library_rule->takes.value_or(LockKind::futex);
    }
    LockKind kind_by_call(const Call& call) const;
    bool is_gil(std::string_view symbol) const;
  };
  struct StackReading {
    std::vector<FrameId> kernel_frames;  // innermost first
    bool kernel_has_names = false;
    Traits traits = 0;                 // of all its functions
    const NameRule* reason = nullptr;  // by the kernel's frames, or without their names by the library's
    KernelSite kernel_site;
    LockingFrames locking;
  };
  struct Question {
    StackId stack;
    CallId call;
    TaskState state;
    LockKind woken_as = LockKind::futex;

    bool operator==(const Question&) const = default;
    std::size_t hash() const {
      return hash_of(std::uint64_t{raw(stack)} << 32U | raw(call), raw(state) << 8U | raw(woken_as));
    }
  };
  struct FunctionKey {
    NameId function;
    NameId module;
    Frame::Space space;

    bool operator==(const FunctionKey&) const = default;
    std::size_t hash() const { return hash_of(function, module, space); }
  };
  /// A map whose values do not move.
  template <typename Key, typename Value>
  class Cache {
   public:
    template <typename Make>
    const Value& get(const Key& key, const Make& make) {
      if (const auto known = index_.find(key); known != index_.end()) return *known->second;
      const Value& value = values_.emplace_back(make());
      index_.emplace(key, &value);
      return value;
    }

   private:
    HashMap<Key, const Value*> index_;
    std::deque<Value> values_;
  };

  const FunctionMeaning& function_of(FrameId id);
  const StackReading& read(StackId stack);
  const NameRule* kernel_reason(std::span<const FrameId> frames);
  const NameRule* library_reason(std::span<const FrameId> frames);
  const NameRule* call_reason(const Call& call);
  KernelSite read_kernel_site(std::span<const FrameId> frames);
  LockKind woken_as(StackId waker);
  WaitMeaning answer(const Question& question);
  std::optional<LockWait> futex_wait(const Question& question, bool in_futex_code);
  CallSite site_from(StackId stack, FrameId innermost);
  std::vector<std::string> kernel_path(StackId stack, FrameId innermost);

  const Catalog& catalog_;
  Cache<FunctionKey, FunctionMeaning> functions_;
  Cache<NameId, const NameRule*> syscalls_;
  Cache<StackId, StackReading> stacks_;
  Cache<StackId, LockKind> wakers_;
  Cache<Question, WaitMeaning> waits_;
};

}  // namespace tsuite
