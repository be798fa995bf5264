#include "lock/kernel_waits.hpp"

#include <algorithm>

#include "common/timeline/folding.hpp"

namespace tsuite::lock {
namespace {

// The flags of lock:contention_begin.
constexpr std::uint32_t spin_flag = 1;
constexpr std::uint32_t read_flag = 2;
constexpr std::uint32_t write_flag = 4;
constexpr std::uint32_t rt_flag = 8;
constexpr std::uint32_t percpu_flag = 16;
constexpr std::uint32_t mutex_flag = 32;

LockKind kind_of(std::uint32_t flags) {
  const bool has_readers = (flags & (read_flag | write_flag)) != 0;
  if ((flags & mutex_flag) != 0) return LockKind::mutex;
  if ((flags & percpu_flag) != 0) return LockKind::percpu_rwsem;
  if ((flags & rt_flag) != 0) return has_readers ? LockKind::rt_rwlock : LockKind::rt_mutex;
  if ((flags & spin_flag) != 0) return has_readers ? LockKind::rwlock : LockKind::spinlock;
  return has_readers ? LockKind::rwsem : LockKind::semaphore;
}

LockAccess access_of(std::uint32_t flags) {
  if ((flags & read_flag) != 0) return LockAccess::read;
  return (flags & write_flag) != 0 ? LockAccess::write : LockAccess::plain;
}

bool never_sleeps(LockKind kind) { return kind == LockKind::spinlock || kind == LockKind::rwlock; }

}  // namespace

void KernelWaits::on_event(const Event& event, const Thread* thread) {
  if (const auto* begun = event.as<LockBegin>()) {
    begin(waiter_of(thread, event.cpu), event, *begun);
  } else if (const auto* ended = event.as<LockEnd>()) {
    end(waiter_of(thread, event.cpu), event, *ended);
  } else if (const auto* released = event.as<LockRelease>()) {
    release(event, event.context == Context::task ? thread : nullptr, released->address);
  } else if (const auto* lost = event.as<Lost>()) {
    hole_ends_[event.cpu] = std::max(hole_ends_[event.cpu], lost->hole.end);
    last_hole_end_ = std::max(last_hole_end_, lost->hole.end);
  }
}

KernelWaits::Waiter& KernelWaits::waiter_of(const Thread* thread, Cpu cpu) {
  std::vector<Waiter>& waiters = thread != nullptr ? threads_ : cpus_;
  const std::size_t index = thread != nullptr ? thread->index : std::min(cpu, max_cpus);
  if (index >= waiters.size()) waiters.resize(index + 1);
  waiters[index].thread = thread;
  return waiters[index];
}

void KernelWaits::begin(Waiter& waiter, const Event& event, const LockBegin& lock) {
  const LockKind kind = kind_of(lock.flags);
  // An interrupt ends before what it interrupted goes on, and a spinlock's slow path takes no other lock.
  while (!waiter.open.empty() &&
         (waiter.open.back().context > event.context ||
          (waiter.open.back().context == event.context && waiter.open.back().kind == LockKind::spinlock))) {
    abandon_innermost(waiter);
  }
  // The kind matters: a semaphore or rt_mutex has the same address as the spinlock inside it.
  const auto same = std::find_if(waiter.open.begin(), waiter.open.end(), [&](const Open& open) {
    return open.lock.address == lock.address && open.kind == kind && open.context == event.context;
  });
  const auto depth = static_cast<std::size_t>(same - waiter.open.begin());
  // A mutex begins again at each change between spinning and sleeping. No other lock does.
  const bool new_phase = same != waiter.open.end() && kind == LockKind::mutex;
  while (waiter.open.size() > depth + (new_phase ? 1 : 0)) abandon_innermost(waiter);

  Lock& state = locks_[lock.address];
  if (new_phase) {
    close_phase(waiter.open.back(), event.time);
  } else {
    waiter.open.push_back({.lock = lock,
                           .kind = kind,
                           .context = event.context,
                           .cpu = event.cpu,
                           .begin = event.time,
                           .phase_begin = event.time});
    ++state.waiters;
  }
  Open& open = waiter.open.back();
  open.is_spinning = (lock.flags & spin_flag) != 0;
  open.rationed |= event.rationed;
  if (open.stack == StackId::none) open.stack = event.stack;
  if (event.stack != StackId::none) state.waiter_stack = event.stack;
}

void KernelWaits::end(Waiter& waiter, const Event& event, const LockEnd& lock) {
  const auto found = std::find_if(waiter.open.rbegin(), waiter.open.rend(), [&](const Open& open) {
    return open.lock.address == lock.address && open.context == event.context;
  });
  if (found == waiter.open.rend()) {
    const Span window = timeline_.window();
    if (event.time >= window.begin && event.time <= window.end && shows(waiter.thread, event.cpu))
      ++unpaired_.ends;
    return;
  }
  const auto depth = static_cast<std::size_t>(waiter.open.rend() - found);
  while (waiter.open.size() > depth) abandon_innermost(waiter);
  Open open = waiter.open.back();
  waiter.open.pop_back();
  --locks_[lock.address].waiters;

  close_phase(open, event.time);
  if (!waiter.open.empty()) {
    const Nanos length = Span{open.begin, event.time}.within(timeline_.window()).length();
    waiter.open.back().nested += length;
    waiter.open.back().nested_in_phase += length;
  }
  report(waiter.thread, open, event.time, {.failed = lock.result != 0});
}

void KernelWaits::close_phase(Open& open, Nanos time) const {
  if (open.is_spinning)
    open.spun += Span{open.phase_begin, time}.within(timeline_.window()).length() - open.nested_in_phase;
  open.phase_begin = time;
  open.nested_in_phase = 0_ns;
}

void KernelWaits::abandon_innermost(Waiter& waiter) {
  const Open& open = waiter.open.back();
  --locks_[open.lock.address].waiters;
  if (open.begin <= timeline_.window().end && timeline_.now() >= timeline_.window().begin &&
      shows(waiter.thread, open.cpu)) {
    ++unpaired_.begins;
  }
  waiter.open.pop_back();
}

Holder KernelWaits::holder(const Thread* thread, StackId stack, bool inferred) {
  return {thread, stack, classifier_.kernel_site(stack).caller, inferred};
}

void KernelWaits::release(const Event& event, const Thread* thread, std::uint64_t address) {
  const auto found = locks_.find(address);
  if (found == locks_.end()) return;
  Lock& lock = found.value();
  if (event.stack != StackId::none) lock.holder_stack = event.stack;
  if (lock.waiters == 0) return;
  const bool estimated = event.stack == StackId::none && event.rationed;
  if (estimated) lock.last_estimate = event.time;
  lock.releases.add(event.time, holder(thread, estimated ? lock.holder_stack : event.stack, false));
}

void KernelWaits::on_wait(const Wait& wait) {
  Waiter& waiter = waiter_of(wait.thread, wait.cpu);
  // A thread cannot leave its CPU while it spins or serves an interrupt, so those ends were lost.
  while (!waiter.open.empty() && never_sleeps(waiter.open.back().kind) &&
         waiter.open.back().begin < wait.whole().begin) {
    abandon_innermost(waiter);
  }
  if (waiter.open.empty()) {
    if (!wait.preempted() && (wait.open_begin || !timeline_.info().features.has(Feature::kernel_locks)))
      report_sleep(wait);
    return;
  }
  Open& open = waiter.open.back();
  if (never_sleeps(open.kind)) return;
  open.asleep_at_end = wait.open_end && wait.whole().end >= timeline_.window().end;
  if (wait.preempted()) return;
  open.queued += wait.queued.length();
  if (open.stack == StackId::none && !wait.estimated && classifier_.kernel_site(wait.stack).kind)
    open.stack = wait.stack;
  if (wait.waker.kind == Waker::Kind::thread) note_waker(open, wait);
}

void KernelWaits::note_waker(const Open& open, const Wait& wait) {
  Lock& lock = locks_[open.lock.address];
  ReleaseLog::Release* seen = lock.releases.last_in({open.phase_begin, wait.blocked.end}, wait.thread);
  const bool traced = seen != nullptr && !seen->holder.inferred;
  if (traced && (seen->holder.thread != wait.waker.thread || seen->holder.stack != StackId::none)) return;
  if (wait.waker.estimated) lock.last_estimate = wait.blocked.end;
  if (traced) {
    seen->holder = holder(wait.waker.thread, wait.waker.stack, false);
  } else {
    lock.releases.add(wait.blocked.end, holder(wait.waker.thread, wait.waker.stack, true));
  }
}

bool KernelWaits::shows(const Thread* thread, Cpu cpu) const {
  if (thread != nullptr) return timeline_.shows(thread, cpu);
  return timeline_.shows(cpu) && timeline_.scope().target.everything();
}

/// A sleeper's end and its next begin could both have been lost, on any CPU.
bool KernelWaits::in_hole(const Open& open) const {
  if (last_hole_end_ <= open.begin) return false;
  const auto lost_on = [&](Cpu cpu) {
    const auto found = hole_ends_.find(cpu);
    return found != hole_ends_.end() && found->second > open.begin;
  };
  return !never_sleeps(open.kind) || lost_on(open.cpu) || lost_on(no_cpu);
}

void KernelWaits::report(const Thread* thread, const Open& open, Nanos end, Contention contention) {
  const Span window = timeline_.window();
  const Span span = Span{open.begin, end}.within(window);
  if (end < window.begin || open.begin > window.end || (span.empty() && end > open.begin) ||
      !shows(thread, open.cpu))
    return;
  if (in_hole(open)) {
    ++unpaired_.in_holes;
    return;
  }
  Lock& lock = locks_[open.lock.address];
  const bool borrows_stack = open.stack == StackId::none && open.rationed;
  contention.origin = &origin(open.lock, open.kind, borrows_stack ? lock.waiter_stack : open.stack);
  contention.thread = thread;
  contention.time = std::max(0_ns, span.length() - open.nested);
  contention.spinning = std::clamp(open.spun, 0_ns, contention.time);
  contention.queued = std::min(open.queued, contention.time - contention.spinning);
  contention.borrowed = borrows_stack;
  contention.estimated = borrows_stack || lock.last_estimate >= open.begin;
  if (const auto* last = lock.releases.last_in({open.begin, end}, thread)) {
    lock.releases.share_out(span, contention.time, thread, last->holder, shares_);
    contention.shares = shares_;
  }
  sink_.add(contention);
}

/// Without a begin event, the sleeper's stack still shows what kind of lock it is, though not which.
void KernelWaits::report_sleep(const Wait& wait) {
  if (wait.whole().empty() || !timeline_.shows(wait.thread, wait.cpu)) return;
  if (wait.estimated || (wait.stack == StackId::none && wait.state == TaskState::uninterruptible))
    sink_.add_unsure(wait, true);
  if (wait.stack == StackId::none) return;
  const std::optional<LockWait>& lock = classifier_.classify(wait.stack, wait.call, wait.state).lock;
  if (!lock || !is_kernel(lock->kind) || never_sleeps(lock->kind)) return;
  Contention contention{.origin = &origin({}, lock->kind, wait.stack),
                        .thread = wait.thread,
                        .time = wait.whole().length(),
                        .queued = wait.queued.length(),
                        .open = wait.open_begin || wait.open_end,
                        .estimated = wait.estimated,
                        .borrowed = wait.estimated};
  if (wait.waker.kind == Waker::Kind::thread) {
    shares_ = {{holder(wait.waker.thread, wait.waker.stack, true), contention.time}};
    contention.shares = shares_;
    contention.estimated |= wait.waker.estimated;
  }
  sink_.add(contention);
}

void KernelWaits::finish() {
  const Nanos end = timeline_.window().end;
  for (std::vector<Waiter>* waiters : {&threads_, &cpus_}) {
    for (Waiter& waiter : *waiters) {
      while (!waiter.open.empty() && !waiter.open.back().asleep_at_end) abandon_innermost(waiter);
      if (waiter.open.empty()) continue;
      close_phase(waiter.open.back(), std::max(end, waiter.open.back().phase_begin));
      report(waiter.thread, waiter.open.back(), end, {.open = true});
      waiter.open.clear();
    }
  }
}

const Origin& KernelWaits::origin(const LockBegin& lock, LockKind kind, StackId stack) {
  const LockAccess access = access_of(lock.flags);
  const Origin*& known =
      known_origins_[{lock.address, static_cast<std::uint32_t>(raw(kind) << 8U | raw(access)), stack}];
  if (known != nullptr) return *known;

  const Catalog& catalog = timeline_.catalog();
  const KernelSite& site = classifier_.kernel_site(stack);
  Origin made{
      .lock = {.kind = kind, .place = lock.address}, .access = access, .stack = stack, .site = site.caller};
  if (lock.symbol != NameId::none) {
    made.name = catalog.name(lock.symbol);
    made.naming = Origin::Naming::symbol;
  } else if (!site.name.empty()) {
    made.name = site.name;
    made.naming = Origin::Naming::known_caller;
  } else if (site.caller != FrameId::none) {
    made.name = "[kernel] in " + catalog.label(site.caller);
  }
  if (lock.address != 0) {
    made.address = lock.address;
  } else {
    made.lock = {.kind = kind, .by_address = false, .place = names_.of(made.name)};
  }
  known = &origins_.emplace_back(std::move(made));
  return *known;
}

void KernelWaits::fold(const Folding& folding) {
  for (const Thread* thread : folding.threads()) {
    if (thread->index >= threads_.size()) continue;
    Waiter& waiter = threads_[thread->index];
    while (!waiter.open.empty()) abandon_innermost(waiter);
    waiter = {};
  }
  for (auto lock = locks_.begin(); lock != locks_.end(); ++lock) lock.value().releases.fold(folding);
}

}  // namespace tsuite::lock
