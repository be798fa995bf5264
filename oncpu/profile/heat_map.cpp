#include "oncpu/profile/heat_map.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/timeline/folding.hpp"

namespace tsuite::oncpu {
namespace {

/// There are at most this many bins to a column, so columns of 1, 2, 5 or 10 bins are always on offer.
constexpr std::int64_t bins_per_column = 10;

SampleSum sum(const std::vector<SampleSum>& cells, std::size_t begin, std::size_t end) {
  SampleSum total;
  for (std::size_t column = begin; column < end; ++column) total += cells[column];
  return total;
}

/// The run of columns that lies furthest above the row's mean, if chance does not explain it.
std::optional<Burst> find_burst(const std::vector<SampleSum>& cells, const HeatMap& map,
                                const Samples& samples) {
  const auto total = static_cast<double>(sum(cells, 0, cells.size()).samples);
  const double mean = total / static_cast<double>(cells.size());
  double best = 0;
  double excess = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  for (std::size_t column = 0, start = 0; column < cells.size(); ++column) {
    if (excess <= 0) excess = 0, start = column;
    excess += static_cast<double>(cells[column].samples) - mean;
    if (excess > best) best = excess, begin = start, end = column + 1;
  }
  // At least three times the rate outside it, and four standard deviations above what the mean predicts.
  const SampleSum inside = sum(cells, begin, end);
  const auto length = static_cast<double>(end - begin);
  const double rest = static_cast<double>(cells.size()) - length;
  const auto count = static_cast<double>(inside.samples);
  if (inside.samples < 5 || count * rest < 3 * (total - count) * length) return std::nullopt;
  if (best < 4 * std::sqrt(mean * length)) return std::nullopt;
  return Burst{{map.edge(begin), map.edge(end)}, samples.amount(inside)};
}

}  // namespace

void HeatCollector::on_event(const Event& event, const Thread* thread) {
  const CpuSample* sample = scope_.sample_of(event);
  if (sample == nullptr || scope_.activity_of(event) != SampleScope::Activity::work) return;
  constexpr auto most_bins = static_cast<std::int64_t>(HeatMap::most_columns) * bins_per_column;
  while ((event.time - timeline_.window().begin) / most_bins >= bin_width_) widen_bins();
  const auto function = functions_.index_of(leaf_of(timeline_.catalog(), event.stack));
  counts_[{event.time.count() / bin_width_.count(), SampleScope::owner_of(event, thread), function,
           sample->counter}] += counts_of(*sample);
}

void HeatCollector::widen_bins() {
  HashMap<Key, SampleSum> wider;
  for (const auto& [key, counts] : counts_) {
    wider[{key.bin / bins_per_column, key.owner, key.function, key.counter}] += counts;
  }
  counts_ = std::move(wider);
  bin_width_ = bin_width_ * bins_per_column;
}

HeatMap HeatCollector::empty_map(const Samples& samples) const {
  const Span window = timeline_.window();
  // A column narrower than the time between samples would show only the sampling.
  const Nanos interval = samples.time.value_or(0_ns) / static_cast<std::int64_t>(samples.total.samples);
  for (Nanos decade = bin_width_;; decade = decade * 10) {
    for (const int factor : {1, 2, 5}) {
      const Nanos step = decade * factor;
      const std::int64_t first = window.begin.count() / step.count();
      const std::int64_t last = std::max(window.end - 1_ns, window.begin).count() / step.count();
      const auto columns = static_cast<std::size_t>(last - first + 1);
      if (columns <= HeatMap::most_columns && step >= std::min(interval, window.length())) {
        return {.begin = step * first, .step = step, .columns = columns};
      }
    }
  }
}

HeatMap HeatCollector::result(const Samples& samples, std::size_t hottest) const {
  if (samples.total.samples == 0) return {};
  HeatMap map = empty_map(samples);
  std::map<FunctionTable::Index, std::vector<SampleSum>> grid;
  for (const auto& [key, counts] : counts_) {
    if (key.counter != samples.counter || !scope_.is_reported(key.owner)) continue;
    const auto column =
        static_cast<std::size_t>((bin_width_ * key.bin - map.begin).count() / map.step.count());
    auto& cells = grid.try_emplace(key.function, map.columns).first->second;
    cells[std::min(column, map.columns - 1)] += counts;  // A file's window ends with its last sample.
  }

  std::vector<std::pair<SampleSum, FunctionTable::Index>> ranked;
  ranked.reserve(grid.size());
  for (const auto& [function, cells] : grid) ranked.emplace_back(sum(cells, 0, cells.size()), function);
  std::sort(ranked.begin(), ranked.end(), [this](const auto& a, const auto& b) {
    if (a.first.events != b.first.events) return a.first.events > b.first.events;
    return functions_[a.second] < functions_[b.second];
  });
  for (const auto& [total, function] : ranked) {
    if (map.rows.size() >= 2 * hottest) break;
    const std::vector<SampleSum>& cells = grid[function];
    HeatRow row{functions_[function], samples.amount(total), {}, find_burst(cells, map, samples)};
    if (map.rows.size() >= hottest && !row.burst) continue;
    for (const SampleSum& cell : cells) row.cells.push_back(samples.amount(cell));
    map.rows.push_back(std::move(row));
  }
  return map;
}

void HeatCollector::on_fold(const Folding& folding) {
  rekey(counts_, [&](Key& key) { key.owner.fold(folding); });
}

}  // namespace tsuite::oncpu
