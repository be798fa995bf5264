// The sum of a family's run-queue delays, from readings of live threads and the records of dead ones.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>

#include "oncpu/stat/exit_listener.hpp"
#include "oncpu/stat/target.hpp"

namespace tsuite::oncpu {

/// Of /proc/PID/task/TID/schedstat.
struct Waited {
  Nanos delay;
  std::int64_t slices = 0;

  Waited& operator+=(const Waited& other) {
    delay += other.delay;
    slices += other.slices;
    return *this;
  }
};

struct LiveThread {
  LocalTid tid = LocalTid::none;
  Waited waited;
};

class DelayLedger {
 public:
  /// What the threads have waited so far does not count.
  DelayLedger(const StatTarget& target, std::span<const LiveThread> threads);

  /// Moves a first thread's starting point on to a later reading.
  void leave_out(LocalTid tid, Nanos delay);
  /// This process is of the family, with what it starts.
  void adopt(LocalTid pid);
  /// Forgets the others, whose ids may go to strangers.
  void keep_only(std::span<const LocalTid> pids) { members_ = {pids.begin(), pids.end()}; }
  const std::set<LocalTid>& processes() const { return members_; }
  bool knows(LocalTid tid) const { return threads_.count(tid) != 0; }

  /// All of the family's live threads.
  void on_reading(std::span<const LiveThread> threads);
  /// Any thread of the machine. Its delay is held under its parent until that proves to be of the family.
  void on_exit(const ExitedThread& thread, Nanos now);

  Waited total() const;
  /// A thread has gone without a last word.
  bool lost_track() const;

 private:
  struct Entry {
    Waited first;
    Waited latest;
    int absences = 0;  // the readings that have lacked it, in a row

    Waited gain() const { return {latest.delay - first.delay, latest.slices - first.slices}; }
  };

  void credit(LocalTid pid, const Waited& waited);
  void forget_departed(Nanos now);

  bool everything_;
  std::set<LocalTid> members_;
  std::map<LocalTid, Entry> threads_;
  std::map<LocalTid, Waited> held_;  // by the live process whose descendants waited it
  /// The parents of processes that have just ended, since records can come after that of the last thread.
  std::map<LocalTid, LocalTid> departed_;
  std::deque<std::pair<Nanos, LocalTid>> departures_;
  Waited settled_;
  bool vanished_ = false;
};

}  // namespace tsuite::oncpu
