#include "lock/report/render.hpp"

namespace tsuite::lock {

Profile lock_profile(const LockResult& result, const Catalog& catalog, Side side, const ReportStyle& style) {
  Profile profile(
      side == Side::waiters ? "Lock waits, by the waiter's stack" : "Lock waits, by the holder's stack",
      Profile::Unit::nanoseconds, style, &catalog);
  profile.set_measures("delay", "contentions");
  for (const LockRow& row : top_rows(result, style.row_limit)) {
    const ProfileFrame leaf{row.name.starts_with('[') ? row.name : "[" + row.name + "]",
                            ProfileFrame::Kind::label};
    // Waits are counted for the row, not for each stack.
    profile.add({&leaf, 1}, 0, {}, static_cast<std::uint64_t>(row.figure(Field::contended).value_or(0)));
    Nanos unexplained = row.total;
    for (const Party& party : side == Side::waiters ? row.waiters : row.holders) {
      std::vector<ProfileFrame> frames = profile_frames(catalog, party.stack);
      frames.insert(frames.begin(), {{}, ProfileFrame::Kind::thread});
      frames.push_back(leaf);
      for (const ThreadShare& thread : party.threads) {
        frames.front().name = thread.name.comm.value_or("");
        profile.add(frames, thread.time.count(), thread.name);
      }
      unexplained -= party.time;
    }
    if (unexplained > 0_ns) {
      const ProfileFrame frames[] = {{"[unknown holder]", ProfileFrame::Kind::label}, leaf};
      profile.add(frames, unexplained.count());
    }
  }
  return profile;
}

}  // namespace tsuite::lock
