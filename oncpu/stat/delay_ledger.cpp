#include "oncpu/stat/delay_ledger.hpp"

#include <algorithm>

namespace tsuite::oncpu {

DelayLedger::DelayLedger(const StatTarget& target, std::span<const LiveThread> threads)
    : everything_(target.whole_machine), members_(target.pids.begin(), target.pids.end()) {
  for (const LiveThread& thread : threads) threads_[thread.tid] = {thread.waited, thread.waited};
}

void DelayLedger::leave_out(LocalTid tid, Nanos delay) {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  Entry& entry = thread->second;
  entry.first.delay = entry.latest.delay = std::max(entry.first.delay, delay);
}

void DelayLedger::adopt(LocalTid pid) {
  members_.insert(pid);
  if (const auto held = held_.extract(pid)) settled_ += held.mapped();
}

void DelayLedger::on_reading(std::span<const LiveThread> threads) {
  for (auto& [tid, entry] : threads_) ++entry.absences;
  for (const LiveThread& thread : threads) {
    Entry& entry = threads_[thread.tid];
    if (thread.waited.delay < entry.latest.delay) {  // another thread has its id now
      settled_ += std::exchange(entry, {}).gain();
      vanished_ = true;
    }
    entry.latest = thread.waited;
    entry.absences = 0;
  }
  // A listing of /proc can skip a live thread, so one absence is not yet an exit.
  std::erase_if(threads_, [this](const auto& thread) {
    if (thread.second.absences < 3) return false;
    settled_ += thread.second.gain();
    return vanished_ = true;
  });
}

void DelayLedger::on_exit(const ExitedThread& thread, Nanos now) {
  forget_departed(now);
  const Waited waited{thread.delay, static_cast<std::int64_t>(thread.slices)};
  const bool member = members_.count(thread.pid) != 0;
  if (const auto known = threads_.extract(thread.tid)) {
    settled_ += Entry{known.mapped().first, waited}.gain();
  } else {
    credit(member ? thread.pid : thread.parent, waited);
  }
  if (!thread.last) return;
  departed_[thread.pid] = thread.parent;
  departures_.emplace_back(now, thread.pid);
  if (const auto held = held_.extract(thread.pid)) credit(thread.parent, held.mapped());
}

void DelayLedger::credit(LocalTid pid, const Waited& waited) {
  for (std::size_t hops = departed_.size(); hops > 0 && members_.count(pid) == 0; --hops) {
    const auto parent = departed_.find(pid);
    if (parent == departed_.end()) break;
    pid = parent->second;
  }
  (everything_ || members_.count(pid) != 0 ? settled_ : held_[pid]) += waited;
}

void DelayLedger::forget_departed(Nanos now) {
  // Long enough for stragglers, and too short for the id to come round again.
  constexpr Nanos grace = 500_ms;
  for (; !departures_.empty() && departures_.front().first + grace < now; departures_.pop_front()) {
    departed_.erase(departures_.front().second);
    members_.erase(departures_.front().second);
  }
}

Waited DelayLedger::total() const {
  Waited total = settled_;
  for (const auto& [tid, entry] : threads_) total += entry.gain();
  return total;
}

bool DelayLedger::lost_track() const {
  return vanished_ ||
         std::any_of(threads_.begin(), threads_.end(), [](const auto& t) { return t.second.absences > 0; });
}

}  // namespace tsuite::oncpu
