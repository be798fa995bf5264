// Turns the analysis's tables into its result, once the threads' last names are known.
#include <algorithm>
#include <map>

#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"
#include "why/analysis/analysis.hpp"

namespace tsuite::why {
namespace {

std::vector<Warning> missing_features(const TraceInfo& info) {
  std::vector<Warning> warnings;
  const auto has = [&](Feature feature, DoubtKey otherwise) {
    if (!info.features.has(feature)) warnings.push_back(doubt(otherwise));
    return info.features.has(feature);
  };
  const bool wakeups = has(Feature::wakeups, "no_wakeups:why");
  // The rest would be of no use without stacks or wakeups.
  if (has(Feature::switch_stacks, "no_switch_stacks")) {
    if (wakeups) has(Feature::waker_stacks, "no_waker_stacks:why");
    has(Feature::calls, "no_calls");
  }
  has(Feature::block_io, "no_block_io");
  if (!warnings.empty() && info.format != "live")
    warnings.back().message += "; `tsuite record` captures everything";
  return warnings;
}

}  // namespace

class ResultBuilder {
 public:
  ResultBuilder(const WhyAnalysis& analysis, const sched::Blame& blame)
      : analysis_(analysis), blame_(blame), catalog_(analysis.timeline_.catalog()) {}

  WhyResult build() {
    result_.window = analysis_.timeline_.window();
    result_.has_wakeups = analysis_.timeline_.info().features.has(Feature::wakeups);
    result_.places = analysis_.places_.all();
    result_.warnings = missing_features(analysis_.timeline_.info());
    std::map<std::uint32_t, std::vector<Cause>> waits = waits_by_thread(analysis_.tree_);
    for (const Thread* thread : analysis_.timeline_.threads()) {
      const WhyAnalysis::Totals* totals = analysis_.totals_.find(*thread);
      if (!thread->selected || totals == nullptr || totals->account.wall() == 0_ns) continue;
      Account& account = result_.threads.emplace_back(totals->account);
      account.who = who(thread, NameId::none);
      account.waits = std::move(waits[thread->index]);
      if (!totals->longest) continue;
      account.stall = totals->longest->stall;
      for (auto& [index, only] : waits_by_thread(totals->longest->tree)) {
        account.stall->wait = std::move(only.front());
      }
    }
    rank_threads();
    check_stacks();
    return std::move(result_);
  }

 private:
  static void sort_by_time(std::vector<Cause>& causes) {
    std::sort(causes.begin(), causes.end(), [](const Cause& a, const Cause& b) {
      const auto rank = [](const Cause& cause) {
        return std::tuple(0_ns - cause.time, cause.first, cause.place,
                          cause.who != nullptr ? cause.who->tid : std::nullopt);
      };
      return rank(a) < rank(b);
    });
  }

  // Children come after their parents, so a pass backwards finds each node's causes complete.
  std::map<std::uint32_t, std::vector<Cause>> waits_by_thread(const CauseTree& tree) {
    const std::vector<CauseTree::Node>& nodes = tree.nodes();
    std::vector<std::vector<Cause>> causes(nodes.size());
    std::map<std::uint32_t, std::vector<Cause>> waits;
    for (std::size_t id = nodes.size() - 1; id != CauseTree::root; --id) {
      const CauseTree::Node& node = nodes[id];
      const bool is_wait = node.parent == CauseTree::root;
      if (is_wait && !node.thread->selected) continue;
      (is_wait ? waits[node.thread->index] : causes[node.parent])
          .push_back(cause_of(node, std::move(causes[id])));
    }
    for (auto& [index, list] : waits) sort_by_time(list);
    return waits;
  }

  Cause cause_of(const CauseTree::Node& node, std::vector<Cause> causes) {
    Cause cause{.who = who(node.thread, node.comm),
                .place = &result_.places[raw(node.place)],
                .time = node.time,
                .first = node.first,
                .count = node.count,
                .causes = std::move(causes)};
    if (node.thread != nullptr) cause.devices = analysis_.disks_.devices(*node.thread, node.place);
    // Not followed: waits from before the thread matched the target, and the last few in a storm.
    Nanos rest = cause.time;
    for (const Cause& part : cause.causes) rest -= part.time;
    if (is_blocked(cause.place->doing) && rest > 0_ns) {
      cause.causes.push_back({.place = &result_.places[raw(Blank::cut)], .time = rest, .first = node.first});
    }
    sort_by_time(cause.causes);
    return cause;
  }

  std::optional<std::string> name(NameId id) const {
    return id == NameId::none ? std::nullopt : std::optional(std::string(catalog_.name(id)));
  }

  const Who* who(const Thread* thread, NameId comm) {
    if (thread == nullptr && comm == NameId::none) return nullptr;
    const Who*& known = people_[{thread != nullptr ? thread->index + 1 : 0, comm}];
    if (known != nullptr) return known;
    Who& person = result_.people.emplace_back();
    person.comm = name(thread != nullptr ? thread->comm : comm);
    if (thread == nullptr) return known = &person;
    person.tid = thread->shown_tid();
    person.pid = thread->shown_pid();
    for (const sched::Share& share : blame_.split(*thread).shares) {
      const Thread* other = share.thread;
      person.delays.push_back({.cause = share.cause,
                               .tid = other != nullptr ? std::optional(other->shown_tid()) : std::nullopt,
                               .name = name(other != nullptr ? other->comm : share.cgroup),
                               .cpu = share.cpu,
                               .time = share.time});
    }
    return known = &person;
  }

  // Missing frames and names matter here only if they cost call sites.
  void check_stacks() {
    std::map<StackId, Nanos> times;
    Nanos blocked;
    Nanos without_site;
    for (const Account& account : result_.threads) {
      blocked += account.blocked;
      for (const Cause& wait : account.waits) {
        times[wait.place->stack] += wait.time;
        if (wait.place->site.in_kernel || wait.place->site.nameless) without_site += wait.time;
      }
    }
    if (ratio(without_site, blocked) < 0.02) return;
    times.erase(StackId::none);
    StackCoverage coverage(catalog_);
    for (const auto& [stack, time] : times) coverage.add(stack, time);
    for (Warning& warning : coverage.warnings()) result_.warnings.push_back(std::move(warning));
  }

  void rank_threads() {
    std::vector<std::tuple<bool, Nanos, std::size_t>> order;
    Nanos busy;
    for (const Account& account : result_.threads) {
      order.emplace_back(account.idle(), 0_ns - account.busy(), order.size());
      if (!account.idle()) busy += account.busy();
    }
    std::sort(order.begin(), order.end());
    std::vector<Account> ranked;
    ranked.reserve(order.size());
    for (const auto& entry : order) ranked.push_back(std::move(result_.threads[std::get<2>(entry)]));
    result_.threads = std::move(ranked);
    result_.sets_idle_aside = ratio(busy, result_.window.length()) >= 0.05;
  }

  const WhyAnalysis& analysis_;
  const sched::Blame& blame_;
  const Catalog& catalog_;
  WhyResult result_;
  std::map<std::pair<std::uint32_t, NameId>, const Who*> people_;
};

WhyResult WhyAnalysis::result(const sched::Blame& blame) const { return ResultBuilder(*this, blame).build(); }

}  // namespace tsuite::why
