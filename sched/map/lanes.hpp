// Histories of bounded size. They are exact while they fit; after that, short stretches merge.
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "common/timeline/intervals.hpp"

namespace tsuite::sched {

/// A stretch of one CPU. What is neither busy nor unknown is idle.
struct CpuStretch {
  struct Occupant {
    std::uint32_t thread = 0;  // its index
    Nanos time;
  };
  Span span;
  Nanos busy;
  Nanos unknown;
  std::array<Occupant, 3> top{};  // those that ran longest, first; unused places have no time

  void absorb(const CpuStretch& next);
};

/// A stretch of one thread. The rest of it is unknown.
struct ThreadStretch {
  Span span;
  Nanos running;
  Nanos runnable;
  Nanos blocked;

  void absorb(const ThreadStretch& next) {
    span.end = next.span.end;
    running += next.running;
    runnable += next.runnable;
    blocked += next.blocked;
  }
};

/// A row of stretches for each CPU or each thread.
template <typename Stretch>
class Lanes {
 public:
  explicit Lanes(std::size_t budget) : budget_(budget) {}

  /// The stretches of a lane come in order.
  void add(std::size_t lane, const Stretch& stretch) {
    if (stretch.span.empty()) return;
    if (lane >= lanes_.size()) lanes_.resize(lane + 1);
    std::vector<Stretch>& row = lanes_[lane];
    if (!row.empty() && stretch.span.begin < row.back().span.end) return;
    if (!row.empty() && fit_together(row.back(), stretch)) return row.back().absorb(stretch);
    row.push_back(stretch);
    if (++size_ > limit()) shrink_to(limit() * 3 / 4);
  }

  /// Coarsens until there are at most `size` stretches, or one for each lane.
  void shrink_to(std::size_t size) {
    while (size_ > std::max(size, lanes_.size())) {
      grain_ = std::max(1_us, std::min(grain_, Nanos::max() / 2) * 2);
      size_ = 0;
      for (std::vector<Stretch>& row : lanes_) size_ += coarsen(row);
    }
    for (std::vector<Stretch>& row : lanes_) row.shrink_to_fit();
  }

  void clear(std::size_t lane) {
    if (lane < lanes_.size()) size_ -= std::exchange(lanes_[lane], {}).size();
  }
  template <typename Change>
  void change_each(Change change) {
    for (std::vector<Stretch>& row : lanes_) std::ranges::for_each(row, change);
  }

  /// Only these lanes, numbered anew.
  Lanes select(const std::vector<std::size_t>& lanes) const {
    Lanes result(budget_);
    result.grain_ = grain_;
    for (const std::size_t lane : lanes) {
      result.lanes_.emplace_back((*this)[lane].begin(), (*this)[lane].end());
      result.size_ += result.lanes_.back().size();
    }
    return result;
  }

  std::span<const Stretch> operator[](std::size_t lane) const {
    return lane < lanes_.size() ? std::span<const Stretch>(lanes_[lane]) : std::span<const Stretch>();
  }
  std::size_t count() const { return lanes_.size(); }
  /// No merged stretch is longer than this; 0 while all are exact.
  Nanos grain() const { return grain_; }

 private:
  std::size_t limit() const { return budget_ + 8 * lanes_.size(); }
  bool fit_together(const Stretch& first, const Stretch& second) const {
    return second.span.end - first.span.begin <= grain_;
  }

  std::size_t coarsen(std::vector<Stretch>& row) const {
    std::size_t kept = 0;
    for (const Stretch& stretch : row) {
      if (kept > 0 && fit_together(row[kept - 1], stretch)) {
        row[kept - 1].absorb(stretch);
      } else {
        row[kept++] = stretch;
      }
    }
    row.resize(kept);
    return kept;
  }

  std::vector<std::vector<Stretch>> lanes_;
  std::size_t budget_;
  std::size_t size_ = 0;
  Nanos grain_;
};

/// How many threads waited for each CPU, over time. Delays may come in any order.
class QueueDepths {
 public:
  void add(Nanos origin, Cpu cpu, Span stay);
  /// The mean depth in each of `count` equal parts of the window.
  std::vector<double> means(Cpu cpu, Span window, std::size_t count) const;

 private:
  struct Bucket {
    std::int64_t step = 0;  // the change in the number of stays that last to a bucket's end
    double adjustment = 0;  // in nanoseconds, for those that begin or end inside this one
  };
  void widen();

  std::vector<std::vector<Bucket>> cpus_;
  Nanos origin_;
  unsigned shift_ = 0;  // a bucket is 2^shift nanoseconds
};

/// The `index`th of `count` equal parts.
Span part_of(Span window, std::size_t index, std::size_t count);

}  // namespace tsuite::sched
