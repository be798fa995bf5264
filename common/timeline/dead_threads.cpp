#include "common/timeline/dead_threads.hpp"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "common/base/hash_map.hpp"

namespace tsuite {
namespace {

/// Past this many heirs a new one has no process, and a pattern for its name. Past twice as many it has
/// neither a name nor a cgroup.
constexpr std::size_t most_heirs = 500;

/// What the threads of one heir have in common.
struct Likeness {
  NameId comm = NameId::none;
  NameId cgroup = NameId::none;
  Tid pid = Tid::none;
  LocalTid local_pid = LocalTid::none;
  ThreadInfo::Role role = ThreadInfo::Role::unknown;
  bool selected = false;

  auto operator<=>(const Likeness&) const = default;
};

Likeness likeness_of(const Thread& thread) {
  return {thread.comm, thread.cgroup, thread.pid, thread.local_pid, thread.role, thread.selected};
}

Likeness without_process(Likeness likeness) {
  likeness.pid = Tid::none;
  likeness.local_pid = LocalTid::none;
  return likeness;
}

Span life_of(const Tracked& thread) { return {thread.born, thread.dead ? thread.since : Nanos::max()}; }

/// Ids are reused, so two threads are taken to be of one process only if their lives overlap.
class Processes {
 public:
  void add(const Tracked& thread) {
    if (thread.shown_pid()) lives_[thread.process_key()].push_back(life_of(thread));
  }
  bool has_that_of(const Tracked& dead) const {
    const auto found = dead.shown_pid() ? lives_.find(dead.process_key()) : lives_.end();
    const auto overlaps = [own = life_of(dead)](Span life) {
      return life.begin < own.end && own.begin < life.end;
    };
    return found != lives_.end() && std::ranges::any_of(found->second, overlaps);
  }

 private:
  HashMap<Tid, std::vector<Span>> lives_;
};

/// Takes the `count` threads that rank highest out of the list.
template <typename Rank>
void drop_highest(std::vector<Tracked*>& threads, std::size_t count, Rank rank) {
  std::ranges::sort(threads, {},
                    [&](const Tracked* thread) { return std::pair(rank(*thread), thread->index); });
  threads.resize(threads.size() - std::min(count, threads.size()));
}

std::vector<Tracked*> choose_leavers(ThreadTable& table, const Scope& scope,
                                     std::span<const Thread* const> spared, bool last) {
  std::vector<Tracked*> all_dead;
  for (Tracked& thread : table.slots()) {
    if (!thread.dead || thread.vacant) continue;
    all_dead.push_back(&thread);
    // Those that lived outside --time have no row, and must not be counted in one.
    const bool outside = thread.since < scope.time.begin || thread.born > scope.time.end;
    if (thread.folded == 0 && outside) thread.selected = false;
  }
  std::vector<Tracked*> leavers;
  for (const bool selected : {true, false}) {
    std::vector<Tracked*> dead;
    bool has_heirs = false;
    for (Tracked* thread : all_dead) {
      if (thread->selected != selected) continue;
      if (thread->folded == 0) dead.push_back(thread);
      has_heirs = has_heirs || thread->folded != 0;
    }
    if (dead.size() <= scope.most_dead && !(last && has_heirs)) continue;
    // Chains of wakers still lead through the latest.
    drop_highest(dead, scope.most_dead / 4, [](const Tracked& thread) { return thread.since; });
    drop_highest(dead, scope.most_dead / 8, [](const Tracked& thread) { return thread.since - thread.born; });
    leavers.insert(leavers.end(), dead.begin(), dead.end());
  }
  if (leavers.empty()) return leavers;

  std::vector<bool> stays(table.slots().size());
  for (const Thread* thread : spared) {
    if (thread != nullptr) stays[thread->index] = true;
  }
  Processes living;
  for (const Tracked& thread : table.slots()) {
    if (!thread.dead && !thread.vacant) living.add(thread);
  }
  std::erase_if(leavers, [&](const Tracked* thread) {
    const bool leads = thread->shown_pid() == thread->shown_tid() && living.has_that_of(*thread);
    const bool named = std::ranges::count(scope.target.tids, thread->local_tid) != 0;
    return stays[thread->index] || leads || named;
  });
  return leavers;
}

Processes staying_processes(const ThreadTable& table, const std::vector<Tracked*>& leavers) {
  std::vector<bool> leaves(table.slots().size());
  for (const Tracked* thread : leavers) leaves[thread->index] = true;
  Processes staying;
  for (const Tracked& thread : table.slots()) {
    if (!thread.vacant && thread.folded == 0 && !leaves[thread.index]) staying.add(thread);
  }
  return staying;
}

class Heirs {
 public:
  Heirs(ThreadTable& table, const Catalog& catalog) : table_(table), catalog_(catalog) {}

  void add(Tracked& heir) { heirs_[likeness_of(heir)] = &heir; }

  /// Names that come once each and differ only in their numbers, as "Thread-8127" does, share a pattern.
  void join_numbered_names(std::vector<Likeness>& all) const {
    std::map<Likeness, std::size_t> counts;
    for (const Likeness& likeness : all) ++counts[likeness];
    std::vector<std::pair<Likeness*, Likeness>> lone;
    for (Likeness& likeness : all) {
      if (counts[likeness] == 1 && !heirs_.contains(likeness))
        lone.emplace_back(&likeness, patterned(likeness));
    }
    counts.clear();
    for (const auto& [likeness, pattern] : lone) ++counts[pattern];
    for (const auto& [likeness, pattern] : lone) {
      if (counts[pattern] > 1 || heirs_.contains(pattern)) *likeness = pattern;
    }
  }

  Tracked& heir_for(Likeness likeness) {
    const auto lacks_room = [&](std::size_t most) {
      return heirs_.size() >= most && !heirs_.contains(likeness);
    };
    if (lacks_room(most_heirs)) likeness = patterned(without_process(likeness));
    if (lacks_room(2 * most_heirs)) likeness.comm = likeness.cgroup = NameId::none;
    Tracked*& heir = heirs_[likeness];
    if (heir == nullptr) heir = &create(likeness);
    return *heir;
  }

 private:
  Likeness patterned(Likeness likeness) const {
    likeness.comm = catalog_.pattern_of(likeness.comm);
    return likeness;
  }

  Tracked& create(const Likeness& likeness) {
    Tracked& heir = table_.occupy({});
    heir.tid = Tid{-2 - static_cast<std::int32_t>(heir.index)};
    std::tie(heir.comm, heir.cgroup, heir.pid, heir.local_pid, heir.role, heir.selected) = std::tie(
        likeness.comm, likeness.cgroup, likeness.pid, likeness.local_pid, likeness.role, likeness.selected);
    heir.phase = Tracked::Phase::ended;
    heir.dead = true;
    heir.assumed = false;
    heir.born = Nanos::max();
    return heir;
  }

  ThreadTable& table_;
  const Catalog& catalog_;
  std::map<Likeness, Tracked*> heirs_;
};

}  // namespace

Folding fold_the_dead(ThreadTable& table, const Catalog& catalog, const Scope& scope,
                      std::span<const Thread* const> spared, bool last) {
  std::vector<Tracked*> leavers = choose_leavers(table, scope, spared, last);
  if (leavers.empty()) return {};
  const Processes staying = staying_processes(table, leavers);

  Heirs heirs(table, catalog);
  for (Tracked& thread : table.slots()) {
    if (thread.vacant || thread.folded == 0) continue;
    // An heir leaves with the last of its process.
    if (thread.shown_pid() && !staying.has_that_of(thread)) {
      leavers.push_back(&thread);
    } else {
      heirs.add(thread);
    }
  }

  std::vector<Likeness> likenesses;
  likenesses.reserve(leavers.size());
  for (const Tracked* thread : leavers) {
    const Likeness likeness = likeness_of(*thread);
    likenesses.push_back(staying.has_that_of(*thread) ? likeness : without_process(likeness));
  }
  heirs.join_numbered_names(likenesses);

  Folding folding;
  for (std::size_t place = 0; place < leavers.size(); ++place) {
    const Tracked& thread = *leavers[place];
    Tracked& heir = heirs.heir_for(likenesses[place]);
    heir.folded += thread.stands_for();
    heir.born = std::min(heir.born, thread.born);
    heir.since = std::max(heir.since, thread.since);
    folding.add(thread, heir);
  }
  return folding;
}

}  // namespace tsuite
