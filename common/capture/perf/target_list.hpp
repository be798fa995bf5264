// The target's threads, as the filters of CPU-wide events name them.
#pragma once

#include <optional>

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"
#include "common/capture/perf/tid_ranges.hpp"

namespace tsuite {

/// Stack memory is copied only from listed threads. A member is unlisted from its birth until the filters are
/// next made; in a PID namespace, until a sample has shown the host's id for it; and when the filters are
/// full, until it stirs.
class TargetList {
 public:
  /// `newest` is the id that the kernel gave out last, or `none`.
  TargetList(bool inherits, bool two_ids, LocalTid newest)
      : inherits_(inherits), two_ids_(two_ids), newest_{newest}, settling_{newest}, settled_(newest) {}

  void add(LocalTid thread, Nanos time);
  void on_fork(LocalTid parent, LocalTid child, Nanos time);
  void on_exit(LocalTid thread);
  /// Every fork that was recorded before this time has been told.
  void on_drained(Nanos until);
  /// For any sample; `host_id` is `none` if it does not tell. Returns whether its thread is a member.
  bool sight(LocalTid thread, Tid host_id, Nanos time);

  /// Members are waiting to be listed.
  bool lacks_members() const { return lacks_members_; }
  /// When the latest member was added without the host's id, which only its first sample will tell.
  std::optional<Nanos> last_unbound() const { return last_unbound_; }
  /// Threads have come or gone anywhere, which is less urgent.
  bool outdated() const { return outdated_; }
  /// The ids have wrapped, so no filter passes a new member. That cannot wait.
  bool wrapped() const { return raw(newest_.id) + 1 < least_unlisted_; }
  /// Brings all of this up to date.
  void remake();
  const TidRanges& listed() const { return listed_; }
  /// Every member that is not listed, or is born later, has this id or a higher one, until the ids wrap.
  std::int32_t least_unlisted() const { return least_unlisted_; }

 private:
  struct Member {
    Tid host_id = Tid::none;
    Nanos stirred;
  };

  struct Birth {
    LocalTid id;
    Nanos time;
  };

  bool inherits_;
  bool two_ids_;
  Birth newest_;
  Birth settling_;
  LocalTid settled_;  // no fork with an earlier id is still to be told
  std::optional<Nanos> last_unbound_;
  HashMap<LocalTid, Member> members_;
  TidRanges listed_;
  std::int32_t least_unlisted_ = 0;
  bool lacks_members_ = false;
  bool outdated_ = false;
};

}  // namespace tsuite
