#include "lock/report/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/frames/names.hpp"

namespace tsuite::lock {
namespace {

constexpr std::size_t longest_path = 4;

/// Entries come from ordered maps, so a stable sort leaves ties in the order of their names.
template <typename Entry>
void sort_longest_first(std::vector<Entry>& entries) {
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.time > b.time; });
}

std::vector<NamedTime> ranked(const std::map<std::string, Nanos>& times) {
  std::vector<NamedTime> entries;
  entries.reserve(times.size());
  for (const auto& [name, time] : times) entries.push_back({name, time});
  sort_longest_first(entries);
  return entries;
}

/// `nobody` is what a null thread stands for.
ThreadTime describe(const Catalog& catalog, const Thread* thread, std::string_view nobody, Nanos time) {
  if (thread == nullptr) return {.comm = std::string(nobody), .time = time};
  const std::string_view comm = thread->comm == NameId::none ? "[unknown]" : catalog.name(thread->comm);
  return {thread->shown_tid(), thread->shown_pid(), std::string(comm), time};
}

constexpr std::string_view idle_task = "[idle task]";
constexpr std::string_view interrupt = "[interrupt]";

/// Joins the stacks that differ only in the instructions inside their functions.
class Parties {
 public:
  Parties(const Catalog& catalog, std::string_view nobody) : catalog_(catalog), nobody_(nobody) {}

  void add(StackId stack, FrameId site, const Thread* thread, bool inferred, Nanos time) {
    Entry*& entry = by_id_[std::uint64_t{raw(stack)} << 1U | (inferred ? 1U : 0U)];
    if (entry == nullptr) entry = &entries_[{catalog_.labels(stack), inferred}];
    if (entry->party.stack == StackId::none)
      entry->party = {stack, path_from(stack, site), entry->party.time, inferred};
    entry->party.time += time;
    const auto order = thread == nullptr ? std::pair(0, 0U) : std::pair(thread->shown_tid(), thread->index);
    entry->threads.try_emplace(order, describe(catalog_, thread, nobody_, 0_ns)).first->second.time += time;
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
    std::map<std::pair<std::int32_t, std::uint32_t>, ThreadTime> threads;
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

  const Catalog& catalog_;
  std::string_view nobody_;
  std::map<std::pair<std::vector<std::string>, bool>, Entry> entries_;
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

void name_row(const Catalog& catalog, const Group& group, View view, LockRow& row) {
  const Group::Waiter& any = group.waiters.begin()->first;
  if (view == View::thread) row.thread = describe(catalog, any.thread, idle_task, row.total);
  if (view == View::holder) {
    const bool known = !group.holders.empty();
    row.thread = describe(catalog, known ? group.holders.begin()->first.thread : nullptr,
                          known ? interrupt : "[unknown]", row.total);
  }
  if (row.thread) {
    row.name = row.thread->comm;
  } else if (view == View::caller) {
    row.name = catalog.label(any.origin->site);
  } else {
    row.name = view == View::kind ? kind_name(*row.kind) : row.locks.front().name;
  }
}

LockRow make_row(const Catalog& catalog, const Group& group, View view) {
  LockRow row = group.figures;
  row.kind = common_value(group, [](const Origin& origin) { return origin.lock.kind; });
  row.access =
      common_value(group, [](const Origin& origin) { return origin.access; }).value_or(LockAccess::plain);
  row.runtime = common_value(group, [](const Origin& origin) { return origin.runtime; }).value_or("");
  name_locks(group, row);
  name_row(catalog, group, view, row);

  Parties waiters(catalog, idle_task);
  for (const auto& [waiter, time] : group.waiters)
    waiters.add(waiter.origin->stack, waiter.origin->site, waiter.thread, false, time);
  row.waiters = waiters.take();
  Parties holders(catalog, interrupt);
  for (const auto& [holder, time] : group.holders)
    holders.add(holder.stack, holder.site, holder.thread, holder.inferred, time);
  row.holders = holders.take();
  return row;
}

}  // namespace

std::vector<LockRow> make_rows(const Catalog& catalog, const LockTotals& tally) {
  std::vector<LockRow> rows;
  std::vector<std::tuple<std::int64_t, std::int64_t, std::size_t>> order;
  for (const Group& group : tally.groups()) {
    const LockRow& row = rows.emplace_back(make_row(catalog, group, tally.settings().view));
    order.emplace_back(-row.figure(tally.settings().sort).value_or(-1), -row.total.count(), rows.size() - 1);
  }
  std::sort(order.begin(), order.end());
  std::vector<LockRow> sorted;
  sorted.reserve(rows.size());
  for (const auto& place : order) sorted.push_back(std::move(rows[std::get<2>(place)]));
  return sorted;
}

}  // namespace tsuite::lock
