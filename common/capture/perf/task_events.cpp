#include "common/capture/perf/task_events.hpp"

#include "common/base/error.hpp"

namespace tsuite {

void TaskEvents::attach(LocalTid thread) {
  if (members_.emplace(thread, nullptr).second) waiting_.push_back(thread);
}

void TaskEvents::on_fork(LocalTid parent, LocalTid child, Nanos time) {
  const auto found = members_.find(parent);
  if (found == members_.end() || set_.attributes.inherit == 0 || members_.contains(child)) return;
  // A child inherits only the events that its parent had at the time.
  if (const Family family = found->second; family && family->opened < time) {
    members_.emplace(child, family);
  } else {
    attach(child);
  }
}

void TaskEvents::maintain(Nanos deadline, std::vector<PerfRecord>& records) {
  for (; !waiting_.empty() && rings_.now() < deadline; waiting_.pop_front()) {
    const LocalTid thread = waiting_.front();
    if (!members_.contains(thread)) continue;
    try {
      const auto family = std::make_shared<RingSet::Events>(rings_);
      for (const Probe& probe : set_.probes) family->open(set_.attributes, probe, "", thread, {index_});
      members_[thread] = family;
      any_opened_ = true;
    } catch (const Error& error) {
      // One thread that cannot be followed must not cost the user the whole trace.
      if (!any_opened_) throw;
      records.push_back({.time = rings_.now(), .body = PerfRecord::Unfollowed{error.what()}});
    }
  }
}

void TaskEvents::reopen() {
  waiting_.clear();
  for (const auto& member : members_) waiting_.push_back(member.first);
}

}  // namespace tsuite
