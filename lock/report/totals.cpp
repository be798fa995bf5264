#include "lock/report/totals.hpp"

#include <algorithm>
#include <utility>

#include "common/base/strings.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::lock {
namespace {

/// A name also stands for the locks inside that symbol, and for those of that name at any call site.
bool is_lock(const std::string& wanted, const Origin& origin) {
  const std::string_view digits = std::string_view(wanted).substr(wanted.starts_with("0x") ? 2 : 0);
  if (origin.address && parse_integer<std::uint64_t>(digits, 16) == origin.address) return true;
  const std::string_view name = origin.name;
  const std::string_view stem = name.substr(0, std::min(name.find("+0x"), name.find(" in ")));
  return wanted == name || wanted == stem || glob_matches(wanted, name) || glob_matches(wanted, stem);
}

template <typename Entry, typename Test>
bool passes(const std::vector<Entry>& filter, Test test) {
  return filter.empty() || std::any_of(filter.begin(), filter.end(), test);
}

LockKey key_of(const Thread* thread) {
  return {.place = thread == nullptr ? 0 : std::uint64_t{thread->index} + 1};
}

}  // namespace

bool LockTotals::admits(const Origin& origin) const {
  const auto is_kind = [&](const KindFilter& filter) {
    return filter.kind == origin.lock.kind &&
           (filter.access == LockAccess::plain || filter.access == origin.access);
  };
  const auto is_on_stack = [&](const std::string& part) {
    const auto frames = timeline_.catalog().stack(origin.stack).frames;
    return std::any_of(frames.begin(), frames.end(), [&](FrameId frame) {
      return timeline_.catalog().label(frame).find(part) != std::string::npos;
    });
  };
  return passes(settings_.kinds, is_kind) && passes(settings_.functions, is_on_stack) &&
         passes(settings_.locks, [&](const std::string& wanted) { return is_lock(wanted, origin); });
}

const LockTotals::Verdict& LockTotals::verdict_on(const Origin& origin) {
  const auto identity = reinterpret_cast<std::uintptr_t>(&origin);
  if (const auto found = verdicts_.find(identity); found != verdicts_.end()) return found->second;
  LockKey group{.kind = origin.lock.kind};
  if (settings_.view == View::lock) {
    group = origin.lock;
  } else if (settings_.view == View::name) {
    group.place = names_.of(origin.name);
  } else if (settings_.view == View::caller) {
    group.space = raw(origin.access);
    group.place = names_.of(timeline_.catalog().label(origin.site));
  }
  return verdicts_[identity] = {admits(origin), group};
}

bool LockTotals::filtered_out() const {
  return !verdicts_.empty() && std::none_of(verdicts_.begin(), verdicts_.end(),
                                            [](const auto& item) { return item.second.admitted; });
}

/// Whether it is the stack that puts such a wait into its row.
bool LockTotals::is_placed_by_stack(const Origin& origin) const {
  return !is_kernel(origin.lock.kind) || !origin.address || settings_.view == View::caller ||
         settings_.view == View::name || !settings_.functions.empty();
}

void LockTotals::add_unsure(const Wait& wait, bool in_kernel) {
  if (in_kernel) return unsure_.add_kernel(wait.whole().length());
  unsure_.add_user(wait.thread->pid, wait.whole().length());
}

Leeway LockTotals::leeway_of(const Group& group) const {
  Leeway leeway;
  Nanos stackless;
  bool kernel = false;
  std::optional<Tid> process;  // of its user locks; `none` for several
  const bool one_process = settings_.view == View::lock || settings_.view == View::thread;
  for (const auto& [waiter, time] : group.waiters) {
    const Origin& origin = *waiter.origin;
    if (!is_placed_by_stack(origin) || origin.tasks) continue;
    if (waiter.borrowed) leeway.less += time;
    if (is_kernel(origin.lock.kind)) {
      kernel = true;
      if (!waiter.borrowed && origin.stack == StackId::none) stackless += time;
    } else {
      process =
          one_process && process.value_or(origin.process) == origin.process ? origin.process : Tid::none;
    }
  }
  const Nanos unsure = (kernel ? unsure_.kernel() : 0_ns) + (process ? unsure_.user(*process) : 0_ns);
  leeway.more = std::max(0_ns, unsure - leeway.less - stackless);
  return leeway;
}

void LockTotals::add(const Contention& contention) {
  const Origin& origin = *contention.origin;
  const bool traced = is_kernel(origin.lock.kind) && origin.address;
  if (traced && (contention.borrowed || origin.stack == StackId::none) && is_placed_by_stack(origin))
    unsure_.add_kernel(contention.time);
  const Verdict& verdict = verdict_on(origin);
  if (!verdict.admitted) return;
  if (contention.idle) {
    ++idle_waits_;
    idle_time_ += contention.time;
    idle_threads_[contention.thread->index] = true;
    if (!settings_.idle) return;
  }
  if (settings_.view == View::holder) {
    add_by_holder(contention);
  } else if (settings_.view == View::thread && origin.tasks) {
    add_to({.space = origin.lock.space}, contention);
  } else {
    add_to(settings_.view == View::thread ? key_of(contention.thread) : verdict.group, contention);
  }
}

/// Each holder's share counts as a wait of its own.
void LockTotals::add_by_holder(const Contention& contention) {
  if (contention.shares.empty()) add_to({.by_address = false}, contention);
  std::vector<Share> shares(contention.shares.begin(), contention.shares.end());
  for (auto first = shares.begin(); first != shares.end();) {
    const Thread* holder = first->holder.thread;
    const auto last = std::stable_partition(
        first, shares.end(), [&](const Share& share) { return share.holder.thread == holder; });
    Contention part = contention;
    part.shares = {first, last};
    part.time = 0_ns;
    for (const Share& share : part.shares) part.time += share.time;
    part.spinning = fraction_of(contention.spinning, ratio(part.time, contention.time));
    part.queued = fraction_of(contention.queued, ratio(part.time, contention.time));
    add_to(key_of(holder), part);
    first = last;
  }
}

void LockTotals::add_to(const LockKey& key, const Contention& contention) {
  Group& group = group_of({key, contention.idle});
  LockRow& row = group.figures;
  row.idle = contention.idle;
  if (contention.origin->tasks) {
    row.sampled += contention.time;
  } else if (contention.open) {
    ++row.open_ended;
    row.longest_open = std::max(row.longest_open, contention.time);
  } else {
    row.waits.add(contention.time);
    if (contention.failed) ++row.failed;
  }
  row.total += contention.time;
  row.spinning += contention.spinning;
  row.queued += contention.queued;
  if (contention.estimated) row.estimated += contention.time;
  group.waiters[{contention.origin, contention.thread, contention.borrowed}] += contention.time;
  for (const Share& share : contention.shares) group.holders[share.holder] += share.time;
}

Group& LockTotals::group_of(const Key& key) {
  Group*& group = groups_by_key_[key];
  if (group != nullptr) return *group;
  if (vacancies_.empty()) vacancies_.push_back(&groups_.emplace_back());
  group = vacancies_.back();
  vacancies_.pop_back();
  return *group;
}

void Group::merge(const Group& other) {
  figures.idle = other.figures.idle;
  figures.add(other.figures);
  for (const auto& [waiter, time] : other.waiters) waiters[waiter] += time;
  for (const auto& [holder, time] : other.holders) holders[holder] += time;
}

void LockTotals::fold(const Folding& folding) {
  const bool by_thread = settings_.view == View::thread || settings_.view == View::holder;
  for (const Thread* thread : folding.threads()) {
    folded_idle_threads_ += idle_threads_.erase(thread->index);
    for (const bool idle : {false, true}) {
      const auto found = by_thread ? groups_by_key_.find({key_of(thread), idle}) : groups_by_key_.end();
      if (found == groups_by_key_.end()) continue;
      const Group part = std::exchange(*found->second, {});
      vacancies_.push_back(found->second);
      groups_by_key_.erase(found);
      group_of({key_of(&folding.heir_of(*thread)), idle}).merge(part);
    }
  }
  for (Group& group : groups_) {
    rekey(group.waiters, [&](Group::Waiter& waiter) { folding.redirect(waiter.thread); });
    rekey(group.holders, [&](Holder& holder) { folding.redirect(holder.thread); });
  }
}

}  // namespace tsuite::lock
