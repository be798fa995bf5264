#include "syscalls/latency.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::syscalls {
namespace {

using ByName = std::map<std::string_view, Totals>;

template <typename Row>
void sort_by_time(std::vector<Row>& rows) {
  sort_largest_first(
      rows, [](const Row& row) { return std::pair(row.totals.latency.total(), row.totals.partial_time); });
}

std::vector<CallRow> rows_of(const ByName& sums) {
  std::vector<CallRow> rows;
  rows.reserve(sums.size());
  for (const auto& [name, totals] : sums) rows.push_back({std::string(name), totals});
  sort_by_time(rows);
  return rows;
}

}  // namespace

void Totals::add(const SystemCall& call) {
  if (call.extent == SystemCall::Extent::partial) {
    ++partial_calls;
    partial_time += call.span.length();
    return;
  }
  ++calls;
  if (call.error() != 0) ++errors[call.error()];
  if (call.extent == SystemCall::Extent::untimed) return;
  latency.add(call.span.length());
  off_cpu += call.off_cpu;
  restarts += call.restarts;
}

void Totals::merge(const Totals& other) {
  calls += other.calls;
  latency.merge(other.latency);
  off_cpu += other.off_cpu;
  for (const auto& [error, count] : other.errors) errors[error] += count;
  restarts += other.restarts;
  partial_calls += other.partial_calls;
  partial_time += other.partial_time;
}

void LatencySums::add(const SystemCall& call) {
  sums_[{call.thread, call.name, call.file ? std::optional(call.file->name) : std::nullopt}].add(call);
}

LatencyResult LatencySums::result() const {
  const Catalog& catalog = timeline_.catalog();
  ByName all;
  // By the thread's index or by the file's name, whichever the grouping is.
  std::map<std::pair<std::uint32_t, std::string_view>, std::pair<Group, ByName>> groups;
  for (const auto& [key, totals] : sums_) {
    if (!key.thread->selected) continue;
    const std::string_view name = usual_syscall_name(catalog.name(key.call));
    all[name].merge(totals);
    const bool by_thread = grouping_ == Grouping::thread;
    if (!by_thread && (grouping_ != Grouping::file || !key.file)) continue;
    const std::string_view file = by_thread ? "" : catalog.name(*key.file);
    auto& [group, calls] = groups[{by_thread ? key.thread->index : 0, file}];
    if (by_thread) group.thread = timeline_.name_of(key.thread);
    if (!file.empty()) group.file = file;
    group.totals.merge(totals);
    calls[name].merge(totals);
  }
  LatencyResult result{grouping_, timeline_.info().features.has(Feature::switches), rows_of(all)};
  for (auto& [key, sums] : groups)
    result.groups.emplace_back(std::move(sums.first)).calls = rows_of(sums.second);
  sort_by_time(result.groups);
  return result;
}

void LatencySums::on_fold(const Folding& folding) {
  rekey(
      sums_, [&](Key& key) { folding.redirect(key.thread); },
      [](Totals& sum, const Totals& part) { sum.merge(part); });
}

}  // namespace tsuite::syscalls
