#include "lock/handovers.hpp"

namespace tsuite::lock {
namespace {

constexpr std::size_t most_releases = 64;

}  // namespace

const ReleaseLog& Handovers::add(const Wait& wait, const LockWait& lock, const Holder& holder) {
  const std::string_view lock_class = std::string_view(lock.name).substr(0, lock.name.find(" in "));
  Turn turn{hash_text(lock_class), catalog_.frame(lock.site).function};
  if (const auto before = turns_.find(holder.thread);
      before != turns_.end() && before->second.lock_class == turn.lock_class &&
      before->second.function == catalog_.frame(holder.site).function)
    turn.releases = before->second.releases;
  // The first is kept: in a long queue it is the one that all have waited for.
  if (turn.releases.size() == most_releases)
    turn.releases.erase(turn.releases.begin() + (turn.releases.front().time > wait.blocked.begin ? 1 : 0));
  turn.releases.push_back({wait.blocked.end, holder});
  log_ = {};
  for (const ReleaseLog::Release& release : turn.releases) {
    if (release.time > wait.blocked.begin) log_.add(release.time, release.holder);
  }
  turns_[wait.thread] = std::move(turn);
  return log_;
}

}  // namespace tsuite::lock
