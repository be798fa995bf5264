// Gives the groups of waits their names, and puts them in order.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/ranges.hpp"
#include "common/frames/names.hpp"
#include "lock/report/totals.hpp"

namespace tsuite::lock {
namespace {

constexpr std::size_t longest_path = 4;

std::vector<NamedTime> ranked(const std::map<std::string, Nanos>& times) {
  std::vector<NamedTime> entries;
  entries.reserve(times.size());
  for (const auto& [name, time] : times) entries.push_back({name, time});
  sort_longest_first(entries);
  return entries;
}

/// `nobody` is what a null thread stands for.
ThreadName name_of(const Timeline& timeline, const Thread* thread, std::string_view nobody) {
  ThreadName name = timeline.name_of(thread);
  if (!name.comm) name.comm = thread == nullptr ? nobody : "[unknown]";
  return name;
}

constexpr std::string_view idle_task = "[idle task]";
constexpr std::string_view interrupt = "[interrupt]";

/// Joins the stacks that differ only in the instructions inside their functions.
class Parties {
 public:
  Parties(const Timeline& timeline, std::string_view nobody)
      : timeline_(timeline), catalog_(timeline.catalog()), nobody_(nobody) {}

  void add(const Holder& party, Nanos time, bool borrowed = false,
           const std::optional<ThreadName>& tasks = {}) {
    const auto& [thread, stack, site, inferred, holding] = party;
    Entry*& entry = by_id_[std::uint64_t{raw(stack)} << 2U | (inferred ? 1U : 0U) | (holding ? 2U : 0U)];
    if (entry == nullptr) entry = &entries_[{catalog_.labels(stack), inferred, holding}];
    if (entry->party.stack == StackId::none)
      entry->party = {stack,   path_from(stack, site), entry->party.time, inferred, {},
                      holding, entry->party.leeway};
    entry->party.time += time;
    if (borrowed) entry->party.leeway.less += time;
    const auto order = thread == nullptr ? std::pair(tasks ? tasks->pid.value_or(0) : 0, 0U)
                                         : std::pair(thread->shown_tid(), thread->index);
    const auto [share, is_new] = entry->threads.try_emplace(order);
    if (is_new) share->second.name = tasks ? *tasks : name_of(timeline_, thread, nobody_);
    share->second.time += time;
  }

  std::vector<Party> take() {
    std::vector<Party> parties;
    for (auto& [key, entry] : entries_) {
      for (auto& [order, thread] : entry.threads) entry.party.threads.push_back(std::move(thread));
      sort_longest_first(entry.party.threads);
      parties.push_back(std::move(entry.party));
    }
    sort_longest_first(parties);
    return parties;
  }

 private:
  struct Entry {
    Party party;
    std::map<std::pair<std::int32_t, std::uint32_t>, ThreadShare> threads;
  };

  /// The site, and then the callers that tell a reader something.
  std::vector<std::string> path_from(StackId stack, FrameId site) const {
    const auto frames = catalog_.stack(stack).frames;
    std::vector<std::string> path;
    for (auto id = std::find(frames.rbegin(), frames.rend(), site);
         id != frames.rend() && path.size() < longest_path; ++id) {
      const Frame& frame = catalog_.frame(*id);
      if (path.empty() && frame.space == Frame::Space::jit && frame.function == NameId::none)
        return {std::string(nameless_jit_code)};
      std::string label = catalog_.label(*id);
      if (path.empty() || (is_telling(frame) && label != path.back())) path.push_back(std::move(label));
    }
    return path;
  }

  bool is_telling(const Frame& frame) const {
    return frame.function != NameId::none &&
           !has_trait(catalog_.name(frame.function), frame.space, trait::boilerplate);
  }

  const Timeline& timeline_;
  const Catalog& catalog_;
  std::string_view nobody_;
  std::map<std::tuple<std::vector<std::string>, bool, bool>, Entry> entries_;
  HashMap<std::uint64_t, Entry*> by_id_;
};

/// The value that all of a row's origins have, if they agree.
template <typename Get>
auto common_value(const Group& group, Get get) -> std::optional<decltype(get(Origin{}))> {
  const auto first = get(*group.waiters.begin()->first.origin);
  for (const auto& [waiter, time] : group.waiters) {
    if (get(*waiter.origin) != first) return std::nullopt;
  }
  return first;
}

/// A lock's surest name, and among those the one under which it was waited for longest.
struct LockNames {
  Origin::Naming naming = Origin::Naming::call_site;
  std::map<std::string, Nanos> names;
  std::optional<std::uint64_t> address;  // the lowest, since processes may map a shared lock anywhere
  Nanos time;

  void add(const Origin& origin, Nanos waited) {
    time += waited;
    if (origin.address && (!address || origin.address < address)) address = origin.address;
    if (origin.naming > naming) names.clear();
    naming = std::max(naming, origin.naming);
    if (origin.naming == naming && !origin.name.empty()) names[origin.name] += waited;
  }
  std::string best() const {
    if (!names.empty()) return ranked(names).front().name;
    return address ? fmt::format("{:#x}", *address) : "[unknown]";
  }
};

void name_locks(const Group& group, LockRow& row) {
  HashMap<LockKey, LockNames> locks;
  for (const auto& [waiter, time] : group.waiters) locks[waiter.origin->lock].add(*waiter.origin, time);
  std::map<std::string, Nanos> by_name;
  for (const auto& [key, lock] : locks) by_name[lock.best()] += lock.time;
  row.locks = ranked(by_name);
  row.lock_count = locks.size();
  if (locks.size() == 1) row.address = locks.begin()->second.address;
}

void name_row(const Timeline& timeline, const Group& group, View view, LockRow& row) {
  const Group::Waiter& any = group.waiters.begin()->first;
  if (view == View::thread) row.thread = any.origin->tasks.value_or(name_of(timeline, any.thread, idle_task));
  if (view == View::holder) {
    const bool known = !group.holders.empty();
    row.thread = name_of(timeline, known ? group.holders.begin()->first.thread : nullptr,
                         known ? interrupt : "[unknown]");
  }
  if (row.thread) {
    row.name = row.thread->comm.value_or("");
  } else if (view == View::caller) {
    row.name = timeline.catalog().label(any.origin->site);
  } else {
    row.name = view == View::kind ? kind_name(*row.kind) : row.locks.front().name;
  }
}

/// A waiter may also own the row's other waits that have an estimated stack or none.
void bound_waiters(LockRow& row) {
  Nanos unsure = row.leeway.more;
  for (const Party& waiter : row.waiters)
    unsure += waiter.stack == StackId::none ? waiter.time : waiter.leeway.less;
  for (Party& waiter : row.waiters) {
    if (waiter.stack != StackId::none) waiter.leeway.more = unsure - waiter.leeway.less;
  }
}

LockRow make_row(const Timeline& timeline, const Group& group, View view, Leeway leeway) {
  LockRow row = group.figures;
  row.leeway = leeway;
  row.kind = common_value(group, [](const Origin& origin) { return origin.lock.kind; });
  row.access =
      common_value(group, [](const Origin& origin) { return origin.access; }).value_or(LockAccess::plain);
  row.runtime = common_value(group, [](const Origin& origin) { return origin.runtime; }).value_or("");
  name_locks(group, row);
  name_row(timeline, group, view, row);

  Parties waiters(timeline, idle_task);
  for (const auto& [waiter, time] : group.waiters)
    waiters.add({waiter.thread, waiter.origin->stack, waiter.origin->site, false}, time, waiter.borrowed,
                waiter.origin->tasks);
  row.waiters = waiters.take();
  bound_waiters(row);
  Parties holders(timeline, interrupt);
  for (const auto& [holder, time] : group.holders) holders.add(holder, time);
  row.holders = holders.take();
  return row;
}

}  // namespace

void LockRow::add(const LockRow& part) {
  waits.merge(part.waits);
  failed += part.failed;
  open_ended += part.open_ended;
  longest_open = std::max(longest_open, part.longest_open);
  for (const auto sum :
       {&LockRow::total, &LockRow::spinning, &LockRow::queued, &LockRow::estimated, &LockRow::sampled})
    this->*sum += part.*sum;
}

std::optional<Nanos> LockRow::longest() const {
  return open_ended == 0 ? waits.max() : std::max(longest_open, waits.max().value_or(0_ns));
}

std::optional<std::int64_t> LockRow::figure(Field field) const {
  const auto count = [](std::optional<Nanos> time) {
    return time ? std::optional(time->count()) : std::nullopt;
  };
  if (sampled > 0_ns && field != Field::wait_total) return std::nullopt;
  switch (field) {
    case Field::contended: return static_cast<std::int64_t>(waits.count());
    case Field::acquired: return static_cast<std::int64_t>(waits.count() - failed);
    case Field::wait_total: return total.count();
    case Field::wait_spin: return spinning.count();
    case Field::wait_queued: return queued.count();
    case Field::avg_wait: return count(waits.mean());
    case Field::wait_p99: return count(waits.percentile(99));
    case Field::wait_max: return count(longest());
    case Field::wait_min: return count(waits.min());
  }
  return std::nullopt;
}

std::vector<LockRow> LockTotals::rows() const {
  std::vector<LockRow> rows;
  std::vector<std::tuple<std::int64_t, std::int64_t, std::size_t>> order;
  const auto add_row = [&](const Group& group) {
    const LockRow& row = rows.emplace_back(make_row(timeline_, group, settings_.view, leeway_of(group)));
    order.emplace_back(-row.figure(settings_.sort).value_or(-1), -row.total.count(), rows.size() - 1);
  };
  std::map<std::pair<LockKind, std::string>, Group> spinlocks;
  for (const Group& group : groups_) {
    if (group.waiters.empty()) continue;
    const LockKind kind = group.waiters.begin()->first.origin->lock.kind;
    if (settings_.joins_spinlocks && settings_.view == View::lock && kind <= LockKind::rwlock) {
      LockRow named;
      name_locks(group, named);
      spinlocks[{kind, named.locks.front().name}].merge(group);
    } else {
      add_row(group);
    }
  }
  for (const auto& entry : spinlocks) add_row(entry.second);
  std::sort(order.begin(), order.end());
  std::vector<LockRow> sorted;
  sorted.reserve(rows.size());
  for (const auto& place : order) sorted.push_back(std::move(rows[std::get<2>(place)]));
  return sorted;
}

}  // namespace tsuite::lock
