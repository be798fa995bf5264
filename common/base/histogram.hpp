// A mergeable distribution of durations.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite {

/// Count, total, minimum and maximum are exact. Each power of two is cut into 32 buckets, so a percentile
/// is within 1.6% of the true one. A few values are kept as they are, which keeps short threads small.
class Histogram {
 public:
  /// The values in [low, high).
  struct Bar {
    Nanos low;
    Nanos high;
    std::uint64_t count = 0;
  };

  /// `value` must not be negative.
  void add(Nanos value) {
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    ++count_;
    total_ += value;
    place(value);
  }
  void merge(const Histogram& other);

  std::uint64_t count() const { return count_; }
  Nanos total() const { return total_; }
  /// These four are nothing when there are no values.
  std::optional<Nanos> min() const;
  std::optional<Nanos> max() const;
  std::optional<Nanos> mean() const;
  /// The nearest-rank percentile: `percentile(99)`.
  std::optional<Nanos> percentile(double percent) const;
  /// One bar for each power of two, from the smallest value to the largest.
  std::vector<Bar> bars() const;

 private:
  static constexpr unsigned fine_bits = 5;
  static constexpr std::uint32_t no_bucket = ~0U;

  static std::size_t bucket_of(Nanos value) {
    const auto number = static_cast<std::uint64_t>(value.count());
    const unsigned shift =
        63U - static_cast<unsigned>(std::countl_zero(number | (1U << fine_bits))) - fine_bits;
    return (std::size_t{shift} << fine_bits) + (number >> shift);
  }
  static Nanos bucket_floor(std::size_t bucket);
  void place(Nanos value) {
    const std::size_t slot = bucket_of(value) - first_bucket_;
    if (slot < numbers_.size()) {
      ++numbers_[slot];
    } else if (!bucketed() && first_count_ < first_.size() && std::in_range<std::uint32_t>(value.count())) {
      first_[first_count_++] = static_cast<std::uint32_t>(value.count());
    } else {
      store(value);
    }
  }
  bool bucketed() const { return first_bucket_ != no_bucket; }
  std::span<const std::uint64_t> buckets() const {
    return std::span(numbers_).first(bucketed() ? numbers_.size() : 0);
  }
  void store(Nanos value);
  void count_in(std::size_t bucket, std::uint64_t count);
  void begin_buckets(std::size_t bucket);
  template <typename Visit>
  void for_each_kept(Visit visit) const;

  std::uint64_t count_ = 0;
  Nanos total_;
  Nanos min_{std::numeric_limits<std::int64_t>::max()};
  Nanos max_;
  std::uint32_t first_bucket_ = no_bucket;
  std::uint32_t first_count_ = 0;
  // The count in each bucket; before there are any, the values that `first_` has no room for.
  std::vector<std::uint64_t> numbers_;
  std::array<std::uint32_t, 28> first_{};  // Most threads of a big machine need no more.
};

}  // namespace tsuite
