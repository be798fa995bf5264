#include "lock/user_waits.hpp"

#include <algorithm>

#include "common/event/futex.hpp"
#include "common/frames/java_names.hpp"
#include "common/frames/python_frames.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::lock {
namespace {

constexpr std::size_t most_timed_out = 1024;
constexpr std::string_view file_runtime = "file";

/// Semaphores and bare futexes serve as locks and as signals alike. Where no thread ended the wait, nothing
/// suggests that one held it.
bool is_idle_wait(const LockWait& futex, const Wait& wait) {
  const LockKind kind = futex.kind;
  if (is_idle(kind)) return true;
  if (futex.runtime == "CPython" && !futex.maybe_signal) return false;
  if (kind != LockKind::futex && kind != LockKind::user_semaphore) return false;
  return wait.waker.kind == Waker::Kind::interrupt ||
         (wait.waker.kind == Waker::Kind::unknown && wait.open_end);
}

}  // namespace

const LockWait* UserWaits::classify(const Wait& wait) {
  const auto woken_by = [&](StackId waker) {
    return classifier_.classify(wait.stack, wait.call, wait.state, waker).futex();
  };
  const LockWait* futex = woken_by(wait.waker.stack);
  if (wait.call == CallId::none) return futex;
  if (futex == nullptr) return file_lock(wait);
  if (futex->kind == LockKind::futex) {
    const auto found = telling_wakers_.find(wait.call);
    return found == telling_wakers_.end() ? futex : woken_by(found->second);
  }
  if (woken_by(StackId::none)->kind == LockKind::futex) telling_wakers_[wait.call] = wait.waker.stack;
  return futex;
}

/// A file lock has readers and writers, and is known by its path in any process.
const LockWait* UserWaits::file_lock(const Wait& wait) {
  const Catalog& catalog = timeline_.catalog();
  const Call& call = catalog.call(wait.call);
  const std::string_view syscall = catalog.name(call.syscall);
  if ((syscall != "flock" && syscall != "fcntl") ||
      classifier_.classify(wait.stack, wait.call, wait.state).activity != Activity::user_lock)
    return nullptr;
  const auto [known, added] = file_locks_.try_emplace({wait.stack, wait.call});
  if (added) {
    known->second = {.kind = LockKind::user_rwlock,
                     .identity = LockIdentity::site,
                     .site = classifier_.release_site(wait.stack),
                     .name = std::string(call.object != NameId::none ? catalog.name(call.object) : "a file"),
                     .named = call.object != NameId::none,
                     .runtime = file_runtime};
  }
  return &known->second;
}

void UserWaits::note_if_unexplained(const Wait& wait) {
  if (wait.call != CallId::none || wait.thread->role == ThreadInfo::Role::kernel) return;
  const Catalog& catalog = timeline_.catalog();
  const std::span<const FrameId> frames = catalog.stack(wait.stack).frames;
  const auto is_named = [&](FrameId id) {
    return catalog.frame(id).space == Frame::Space::kernel && catalog.frame(id).function != NameId::none;
  };
  if (std::any_of(frames.rbegin(), frames.rend(), is_named) ||
      !classifier_.classify(wait.stack, wait.call, wait.state).unexplained())
    return;
  ++unexplained_.count;
  unexplained_.time += wait.whole().length();
  if (!wait.estimated) sink_.add_unsure(wait, false);
}

void UserWaits::on_wait(const Wait& wait) {
  if (classifier_.only_interrupts(wait.waker.stack, true)) return on_wait(wait.unfinished());
  if (wait.preempted() && !trying_.empty()) note_preemption(wait);
  const bool shown = wait.state == TaskState::sleeping && timeline_.shows(wait.thread, wait.cpu);
  const LockWait* futex = shown ? classifier_.classify(wait.stack, wait.call, wait.state).futex() : nullptr;
  const bool on_monitor = futex != nullptr && futex->kind == LockKind::monitor;
  // With a borrowed stack, the lock that was read may not be this row's.
  const Thread* owner = wait.estimated ? nullptr : owners_.holder(wait);
  if (!on_monitor && !retries_.holds_any()) return add(wait, owner);
  const bool timed_out = wait.waker.thread == nullptr && owner == nullptr && !wait.open_end;
  const RetriedWaits::Result result =
      retries_.add(wait, on_monitor ? names_.of(futex->name) + 1 : 0, timed_out, wait.queued.end);
  if (result.earlier) add(*result.earlier, nullptr);
  if (result.joined) add(*result.joined, owner);
}

void UserWaits::add(const Wait& wait, const Thread* owner) {
  if (wait.state != TaskState::sleeping && wait.state != TaskState::blocked) return;
  if (wait.newborn || wait.whole().empty() || !timeline_.shows(wait.thread, wait.cpu)) return;
  if (wait.stack == StackId::none && wait.call == CallId::none) {
    if (wait.thread->role == ThreadInfo::Role::kernel) return;
    sink_.add_unsure(wait, false);
    ++unread_.count;
    unread_.time += wait.whole().length();
    return;
  }
  if (wait.estimated) sink_.add_unsure(wait, false);
  const LockWait* futex = classify(wait);
  if (futex == nullptr) return note_if_unexplained(wait);

  const Known& known = know(*futex, wait);
  Lock& lock = *known.lock;
  const bool woken = owner == nullptr && is_woken_by_holder(lock, wait);
  Contention contention{.origin = &known.origin,
                        .thread = wait.thread,
                        .time = wait.whole().length(),
                        .queued = wait.queued.length(),
                        .open = wait.open_begin || wait.open_end,
                        .idle = is_signal(lock, *futex, wait) ||
                                (owner == nullptr ? is_idle_wait(*futex, wait) : is_idle(futex->kind)),
                        .estimated = wait.estimated || (woken && wait.waker.estimated),
                        .borrowed = wait.estimated};
  // Locks known only by their call site may be several, so one's release says nothing of another's waiters.
  const bool split = futex->identity != LockIdentity::site && !contention.idle;
  const bool retries = futex->kind == LockKind::gil || futex->kind == LockKind::monitor;
  if ((split || retries) && (woken || futex->step == LockWait::Step::hand_over))
    note_release(lock, *futex, wait);

  Span span = wait.whole();
  const bool gil = futex->kind == LockKind::gil;
  if (gil) join_earlier_tries(*(trying_[wait.thread->tid] = &lock), contention, span);
  if (owner != nullptr) {
    const StackId stack = owners_.holder_stack(wait);
    report(contention, wait.whole(), {owner, stack, classifier_.release_site(stack), false, true},
           split ? &lock.releases : nullptr);
  } else if (woken && (!gil || futex->step == LockWait::Step::acquire)) {
    const Holder last = holder(wait.waker.thread, wait.waker.stack);
    const bool handed_on = futex->runtime == hotspot_runtime && !split && !contention.idle;
    report(contention, span, last,
           handed_on ? &handovers_.add(wait, *futex, last) : (split ? &lock.releases : nullptr));
    settle_timeouts(lock, split);
  } else if (retries && !wait.open_end && lock.timed_out.size() < most_timed_out) {
    lock.timed_out.push_back({contention, span, wait.blocked.end, span.end});
  } else {
    sink_.add(contention);
  }
}

/// The thread has not moved between its tries, so any exact stack is that of them all.
void UserWaits::join_earlier_tries(Lock& lock, Contention& contention, Span& span) {
  const auto earlier = std::ranges::find_if(lock.timed_out, [&](const TimedOut& wait) {
    return wait.contention.thread == contention.thread && span.begin - wait.resumed <= longest_gil_retry;
  });
  if (earlier == lock.timed_out.end()) return;
  const Contention& before = earlier->contention;
  if (before.borrowed == contention.borrowed ? before.time > contention.time : contention.borrowed) {
    contention.origin = before.origin;
    contention.estimated = before.estimated;
    contention.borrowed = before.borrowed;
  }
  contention.time += before.time;
  contention.queued += before.queued;
  contention.open = contention.open || before.open;
  span.begin = earlier->span.begin;
  lock.timed_out.erase(earlier);
}

void UserWaits::note_preemption(const Wait& wait) {
  const auto lock = trying_.find(wait.thread->tid);
  if (lock == trying_.end()) return;
  for (TimedOut& earlier : lock->second->timed_out) {
    if (earlier.contention.thread == wait.thread && wait.queued.begin - earlier.resumed <= longest_gil_retry)
      earlier.resumed = wait.queued.end;
  }
}

bool UserWaits::may_try_again(const TimedOut& wait) const {
  if (wait.contention.origin->lock.kind != LockKind::gil || wait.contention.thread->dead) return false;
  const std::optional<Wait> next = timeline_.current_wait(*wait.contention.thread);
  return (next ? next->blocked.begin : timeline_.now()) - wait.resumed <= longest_gil_retry;
}

/// Threads take turns at a lock, whereas a signal goes one way.
bool UserWaits::is_signal(Lock& lock, const LockWait& futex, const Wait& wait) {
  if (futex.runtime != "CPython" || futex.kind != LockKind::user_semaphore) return false;
  lock.python_waiters[wait.thread->tid] = true;
  return futex.maybe_signal &&
         (wait.waker.thread == nullptr || lock.python_waiters.count(wait.waker.thread->tid) == 0);
}

/// A wait with a borrowed stack may really have been for something else, and its waker a stranger to the
/// lock.
bool UserWaits::is_woken_by_holder(Lock& lock, const Wait& wait) {
  if (wait.waker.kind != Waker::Kind::thread) return false;
  const Tid process = wait.waker.thread->pid;
  if (process == wait.thread->pid) return true;
  if (!wait.estimated) lock.releasing_processes[process] = true;
  return lock.releasing_processes.count(process) != 0;
}

void UserWaits::note_release(Lock& lock, const LockWait& futex, const Wait& wait) {
  if (futex.step == LockWait::Step::hand_over) {
    lock.releases.add(wait.blocked.begin, holder(wait.thread, wait.stack));
  } else if (futex.step == LockWait::Step::acquire) {
    lock.releases.add(wait.blocked.end, holder(wait.waker.thread, wait.waker.stack));
  }
}

void UserWaits::settle_timeouts(Lock& lock, bool split) {
  std::erase_if(lock.timed_out, [&](const TimedOut& wait) {
    if (may_try_again(wait)) return false;
    const ReleaseLog::Release* next = lock.releases.first_from(wait.woken, wait.contention.thread);
    if (next != nullptr) report(wait.contention, wait.span, next->holder, split ? &lock.releases : nullptr);
    return next != nullptr;
  });
}

void UserWaits::report(Contention contention, Span span, const Holder& last, const ReleaseLog* releases) {
  if (releases != nullptr) {
    // What was released once the waiter was runnable did not keep it asleep.
    const Span asleep{span.begin, span.end - contention.queued};
    releases->share_out(asleep, contention.time - contention.queued, contention.thread, last, shares_);
    charge(shares_, last, contention.queued);
  } else {
    shares_ = {{last, contention.time}};
  }
  contention.shares = shares_;
  sink_.add(contention);
}

void UserWaits::finish() {
  for (const Wait& wait : retries_.take_all()) add(wait, nullptr);
  for (Lock& lock : locks_) {
    for (const TimedOut& wait : lock.timed_out) {
      const ReleaseLog::Release* next = lock.releases.first_from(wait.woken, wait.contention.thread);
      next != nullptr ? report(wait.contention, wait.span, next->holder, nullptr)
                      : sink_.add(wait.contention);
    }
    lock.timed_out.clear();
  }
}

Holder UserWaits::holder(const Thread* thread, StackId stack) {
  return {thread, stack, classifier_.release_site(stack)};
}

const UserWaits::Known& UserWaits::know(const LockWait& futex, const Wait& wait) {
  const Call& call = timeline_.catalog().call(wait.call);
  const Tid process = call.key_space != 0 || futex.runtime == file_runtime ? Tid::none : wait.thread->pid;
  const Known*& known = known_by_key_[{&futex, process}];
  if (known != nullptr) return *known;

  // With a key and no address, a call stands for those of many processes.
  const bool of_one_process = futex::is_private(call.operation) && (call.address != 0 || call.key_space == 0);
  Origin origin{.lock = {.kind = futex.kind,
                         .space = call.key_space != 0 ? call.key_space : static_cast<std::uint32_t>(process)},
                .access = futex.access,
                .name = futex.name,
                .naming = futex.named ? Origin::Naming::symbol : Origin::Naming::call_site,
                .runtime = futex.runtime,
                .stack = wait.stack,
                .site = futex.site,
                .process = of_one_process ? wait.thread->pid : Tid::none};
  if (futex.identity == LockIdentity::address) {
    origin.address = call.address - futex.offset;
    origin.lock.place = (call.key_space != 0 ? call.key_offset : call.address) - futex.offset;
  } else {
    origin.lock.by_address = false;
    origin.lock.place = names_.of(futex.name);
  }
  Lock*& lock = locks_by_key_[origin.lock];
  if (lock == nullptr) lock = &locks_.emplace_back();
  known = &known_.emplace_back(Known{std::move(origin), lock});
  return *known;
}

void UserWaits::fold(const Folding& folding) {
  for (const Thread* thread : folding.threads()) owners_.forget(*thread);
  retries_.fold(folding);
  handovers_.clear();
  trying_.clear();
  const auto drop_the_gone = [&](HashMap<Tid, bool>& ids) {
    erase_where(ids, [&](Tid id, bool /*value*/) {
      const Thread* thread = timeline_.find(id);
      return thread == nullptr || folding.takes(thread);
    });
  };
  for (Lock& lock : locks_) {
    lock.releases.fold(folding);
    for (TimedOut& wait : lock.timed_out) folding.redirect(wait.contention.thread);
    drop_the_gone(lock.python_waiters);
    drop_the_gone(lock.releasing_processes);
  }
}

}  // namespace tsuite::lock
