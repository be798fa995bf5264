#include "sched/latency/latency.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "common/base/prefetch.hpp"
#include "common/event/doubt_table.hpp"
#include "common/timeline/folding.hpp"
#include "sched/blame/hidden_quota.hpp"

namespace tsuite::sched {
namespace {

/// Smaller comes first.
std::int64_t rank(const Figures& figures, SortKey key) {
  const auto longest_first = [](std::optional<Nanos> time) { return time ? -time->count() : 1; };
  switch (key) {
    case SortKey::delay: return longest_first(figures.delay());
    case SortKey::wakeup: return longest_first(figures.wakeup_delay);
    case SortKey::preempt: return longest_first(figures.preempt_delay);
    case SortKey::mean: return longest_first(figures.delays.mean());
    case SortKey::p50: return longest_first(figures.delays.percentile(50));
    case SortKey::p99: return longest_first(figures.delays.percentile(99));
    case SortKey::max: return longest_first(figures.delays.max());
    case SortKey::runtime: return longest_first(figures.runtime);
    case SortKey::switches: return -static_cast<std::int64_t>(figures.switches);
    case SortKey::migrations: return -static_cast<std::int64_t>(figures.migrations);
    case SortKey::id:
    case SortKey::name: break;
  }
  return 0;
}

void sort_rows(std::vector<LatencyRow>& rows, std::vector<SortKey> order) {
  order.insert(order.end(), {SortKey::delay, SortKey::runtime, SortKey::id, SortKey::name});
  // A percentile is too dear to find at each comparison.
  std::vector<std::int64_t> ranks;
  for (const LatencyRow& row : rows) {
    for (const SortKey key : order)
      ranks.push_back(key == SortKey::id ? row.name.tid.value_or(row.cpu) : rank(row.figures, key));
  }
  std::vector<std::size_t> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  std::stable_sort(places.begin(), places.end(), [&](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (order[i] == SortKey::name && rows[a].name.comm != rows[b].name.comm)
        return rows[a].name.comm < rows[b].name.comm;
      const std::int64_t first = ranks[a * order.size() + i];
      const std::int64_t second = ranks[b * order.size() + i];
      if (first != second) return first < second;
    }
    return false;
  });
  std::vector<LatencyRow> sorted;
  sorted.reserve(rows.size());
  for (const std::size_t place : places) sorted.push_back(std::move(rows[place]));
  rows = std::move(sorted);
}

/// The threads that were mostly put off their CPU only for it to idle.
std::uint64_t count_idle_victims(const std::vector<LatencyRow>& rows) {
  return static_cast<std::uint64_t>(std::count_if(rows.begin(), rows.end(), [](const LatencyRow& row) {
    if (!row.blame || row.blame->by_thread.empty()) return false;
    const Culprit& top = row.blame->by_thread.front();
    const Nanos half = row.figures.delay() / 2;
    return top.cause == Share::Cause::idle && top.time > std::max(half, 50_ms) &&
           row.figures.preempt_delay > half;
  }));
}

}  // namespace

LatencyAnalysis::LatencyAnalysis(const Timeline& timeline, LatencySettings settings)
    : timeline_(timeline), settings_(std::move(settings)), every_cpu_(timeline.scope().cpus.empty()) {
  if (settings_.blame || settings_.outliers > 0) blame_ = std::make_unique<Blame>(timeline);
  if (settings_.outliers > 0)
    outliers_ = std::make_unique<Outliers>(timeline, *blame_, settings_.outliers, settings_.over);
}

template <typename Interval>
void LatencyAnalysis::count(const Interval& interval) {
  if (interval.thread == nullptr || !(every_cpu_ || timeline_.shows(interval.cpu))) return;
  figures_[*interval.thread].add(interval);
  if (settings_.grouping == Grouping::cpu) figures_by_cpu_[*interval.thread][interval.cpu].add(interval);
}

void LatencyAnalysis::on_run(const Run& run) {
  count(run);
  if (blame_) blame_->on_run(run);
}

void LatencyAnalysis::on_wait(const Wait& wait) {
  count(wait);
  if (blame_) blame_->on_wait(wait);
}

void LatencyAnalysis::on_gap(const Gap& gap) {
  if (timeline_.shows(gap.cpu)) figures_[*gap.thread].unknown += gap.span.length();
}

void LatencyAnalysis::on_handover(const Handover& handover) {
  if (blame_) blame_->on_handover(handover);
}

void LatencyAnalysis::on_event(const Event& event, const Thread* thread) {
  if (blame_) blame_->on_event(event, thread);
}

void LatencyAnalysis::on_window_end(Span window) {
  window_ = window;
  if (blame_) blame_->on_window_end(window);
}

void LatencyAnalysis::prefetch(std::span<const Thread* const> arriving,
                               std::span<const Thread* const> leaving) const {
  for (const Thread* thread : arriving) {
    if (const Figures* figures = figures_.find(*thread)) prefetch_whole(figures);
  }
  for (const Thread* thread : leaving) {
    if (const Figures* figures = figures_.find(*thread)) prefetch_line(figures);
  }
}

void LatencyAnalysis::spare(std::vector<const Thread*>& threads) const {
  if (outliers_) outliers_->spare(threads);
}

void LatencyAnalysis::on_fold(const Folding& folding) {
  for (const Thread* thread : folding.threads()) {
    const HashMap<Cpu, Figures>* figures = figures_by_cpu_.find(*thread);
    if (figures == nullptr || !thread->selected || thread->folded != 0) continue;
    for (const auto& item : *figures) folded_by_cpu_[item.first] += item.second.active() ? 1U : 0U;
  }
  folding.merge(figures_, [](Figures& sum, const Figures& part) { sum.merge(part); });
  folding.merge(figures_by_cpu_, [](HashMap<Cpu, Figures>& sums, const HashMap<Cpu, Figures>& parts) {
    for (const auto& [cpu, part] : parts) sums[cpu].merge(part);
  });
  if (blame_) blame_->on_fold(folding);
  if (outliers_) outliers_->fold(folding);
}

void LatencyAnalysis::clear() {
  figures_.clear();
  figures_by_cpu_.clear();
  folded_by_cpu_.clear();
  if (blame_) blame_->clear();
  if (outliers_) outliers_->clear();
}

std::vector<const Thread*> LatencyAnalysis::reported_threads() const {
  std::vector<const Thread*> threads = timeline_.threads();
  const bool narrowed = std::any_of(threads.begin(), threads.end(),
                                    [](const Thread* thread) {
                                      return !thread->selected && thread->role != ThreadInfo::Role::tracer;
                                    }) ||
                        !timeline_.scope().target.everything();
  std::erase_if(threads, [&](const Thread* thread) {
    const Figures* figures = figures_.find(*thread);
    return !thread->selected || figures == nullptr ||
           !(figures->active() || (narrowed && figures->wall() > 0_ns));
  });
  return threads;
}

/// Those that the first sort key does not put beyond the rows to be shown. Doubts need the rest of some
/// reports.
std::vector<const Thread*> LatencyAnalysis::contenders(const std::vector<const Thread*>& threads) const {
  const std::size_t rows = settings_.rows.value_or(threads.size());
  if (rows >= threads.size() || settings_.blame || settings_.grouping != Grouping::thread) return threads;
  const SortKey key = settings_.order.empty() ? SortKey::delay : settings_.order.front();
  std::vector<std::int64_t> ranks;
  ranks.reserve(threads.size());
  for (const Thread* thread : threads) ranks.push_back(rank(*figures_.find(*thread), key));
  std::vector<std::int64_t> least = ranks;
  std::ranges::nth_element(least, least.begin() + static_cast<std::ptrdiff_t>(rows));
  std::vector<const Thread*> kept;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    if (ranks[index] <= least[rows]) kept.push_back(threads[index]);
  }
  return kept;
}

LatencyRow LatencyAnalysis::row_of(ThreadName name, const std::vector<const Thread*>& threads,
                                   const Leaders& leaders) const {
  LatencyRow row{.name = std::move(name), .threads = 0};
  for (const Thread* thread : threads) {
    row.threads += thread->stands_for();
    row.figures.merge(*figures_.find(*thread));
  }
  if (settings_.blame) {
    row.blame = explain(threads.size() == 1 ? blame_->split(*threads.front()) : blame_->split(threads),
                        timeline_, leaders);
  }
  return row;
}

std::vector<LatencyRow> LatencyAnalysis::group_rows(const std::vector<const Thread*>& threads,
                                                    const Leaders& leaders) const {
  const auto shared_name = [&](const Thread& thread) {
    return settings_.grouping == Grouping::comm ? thread.comm : thread.cgroup;
  };
  const bool by_process = settings_.grouping == Grouping::process;
  std::map<std::uint32_t, std::vector<const Thread*>> groups;
  for (const Thread* thread : threads) {
    groups[by_process ? leaders.of(*thread).index : raw(shared_name(*thread))].push_back(thread);
  }
  std::vector<LatencyRow> rows;
  for (const auto& group : groups) {
    const Thread& first = *group.second.front();
    ThreadName name;
    if (by_process) {
      name = timeline_.name_of(&leaders.of(first));
      if (name.pid) {
        name.tid = name.pid;
        name.folded = 0;
      }
    } else if (shared_name(first) != NameId::none) {
      name.comm = timeline_.catalog().name(shared_name(first));
    }
    rows.push_back(row_of(std::move(name), group.second, leaders));
  }
  return rows;
}

std::vector<LatencyRow> LatencyAnalysis::cpu_rows(const std::vector<const Thread*>& threads) const {
  std::map<Cpu, LatencyRow> cpus;
  for (const Thread* thread : threads) {
    const HashMap<Cpu, Figures>* figures = figures_by_cpu_.find(*thread);
    if (figures == nullptr) continue;
    for (const auto& item : *figures) {
      if (!item.second.active()) continue;
      LatencyRow& row =
          cpus.try_emplace(item.first, LatencyRow{.cpu = item.first, .threads = 0}).first->second;
      row.threads += thread->folded == 0 ? 1 : 0;
      row.figures.merge(item.second);
    }
  }
  std::vector<LatencyRow> rows;
  rows.reserve(cpus.size());
  for (auto& [cpu, row] : cpus) {
    if (const auto folded = folded_by_cpu_.find(cpu); folded != folded_by_cpu_.end())
      row.threads += folded->second;
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<Warning> LatencyAnalysis::doubts(const LatencyReport& report) const {
  std::vector<Warning> warnings;
  if (!report.has_wakeups) warnings.push_back(doubt("no_wakeups:sched"));
  if (settings_.grouping == Grouping::process) {
    const auto count = std::count_if(report.threads.begin(), report.threads.end(), [](const LatencyRow& row) {
      return !row.name.pid && row.name.folded == 0;
    });
    count_doubt(warnings, "unknown_process", static_cast<std::uint64_t>(count));
  }
  if (!timeline_.info().features.has(Feature::cgroups)) {
    count_doubt(warnings, "maybe_throttled", count_idle_victims(report.threads));
  }
  const auto hidden = std::ranges::count_if(
      report.threads, [](const LatencyRow& row) { return row.blame && met_hidden_quota(*row.blame); });
  count_doubt(warnings, "maybe_throttled:hidden", static_cast<std::uint64_t>(hidden));
  return warnings;
}

LatencyReport LatencyAnalysis::result() const {
  LatencyReport report{.window = window_,
                       .grouping = settings_.grouping,
                       .has_wakeups = timeline_.info().features.has(Feature::wakeups),
                       .has_blame = settings_.blame};
  const Leaders leaders(timeline_);
  const std::vector<const Thread*> threads = reported_threads();
  for (const Thread* thread : threads) report.total.merge(*figures_.find(*thread));
  const std::vector<const Thread*> listed = contenders(threads);
  report.threads_left_out = threads.size() - listed.size();
  report.threads.reserve(listed.size());
  for (const Thread* thread : listed)
    report.threads.push_back(row_of(timeline_.name_of(thread), {thread}, leaders));
  if (settings_.grouping == Grouping::cpu) {
    report.groups = cpu_rows(threads);
  } else if (settings_.grouping != Grouping::thread) {
    report.groups = group_rows(threads, leaders);
  }
  sort_rows(report.threads, settings_.order);
  sort_rows(report.groups, settings_.order);
  if (outliers_) report.outliers = outliers_->result(leaders);
  report.warnings = doubts(report);
  return report;
}

}  // namespace tsuite::sched
