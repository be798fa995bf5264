// A mergeable distribution of durations.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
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
    if (count_ == 0 || value < min_) min_ = value;
    if (value > max_) max_ = value;
    ++count_;
    total_ += value;
    const std::size_t slot = bucket_of(value) - first_bucket_;
    if (slot < buckets_.size()) {
      ++buckets_[slot];
    } else {
      store(value);
    }
  }
  void merge(const Histogram& other);
  /// Asks for the memory that add() will write, while the values are few.
  void prefetch() const { __builtin_prefetch(few_.data() + few_.size()); }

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

  static std::size_t bucket_of(Nanos value) {
    const auto number = static_cast<std::uint64_t>(value.count());
    const unsigned shift =
        63U - static_cast<unsigned>(std::countl_zero(number | (1U << fine_bits))) - fine_bits;
    return (std::size_t{shift} << fine_bits) + (number >> shift);
  }
  static Nanos bucket_floor(std::size_t bucket);
  void store(Nanos value);
  void count_in(std::size_t bucket, std::uint64_t count);
  void spill();

  std::uint64_t count_ = 0;
  Nanos total_;
  Nanos min_;
  Nanos max_;
  std::size_t first_bucket_ = 0;
  std::vector<std::uint64_t> buckets_;
  std::vector<Nanos> few_;  // Used only while `buckets_` is empty.
};

}  // namespace tsuite
