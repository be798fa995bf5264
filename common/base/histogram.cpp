#include "common/base/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace tsuite {
namespace {

constexpr std::size_t most_kept_exactly = 128;

}  // namespace

Nanos Histogram::bucket_floor(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> fine_bits, 1) - 1;
  return Nanos(static_cast<std::int64_t>((bucket - (shift << fine_bits)) << shift));
}

template <typename Visit>
void Histogram::for_each_kept(Visit visit) const {
  for (const std::uint32_t value : std::span(first_).first(first_count_)) visit(Nanos(value));
  for (const Nanos value : more_) visit(value);
}

void Histogram::store(Nanos value) {
  if (buckets_.empty() && first_count_ + more_.size() < most_kept_exactly) return more_.push_back(value);
  spill();
  count_in(bucket_of(value), 1);
}

void Histogram::spill() {
  for_each_kept([&](Nanos value) { count_in(bucket_of(value), 1); });
  first_count_ = 0;
  more_ = std::vector<Nanos>();
}

void Histogram::count_in(std::size_t bucket, std::uint64_t count) {
  if (buckets_.empty()) first_bucket_ = static_cast<std::uint32_t>(bucket);
  if (bucket < first_bucket_) {
    buckets_.insert(buckets_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = static_cast<std::uint32_t>(bucket);
  }
  if (bucket - first_bucket_ >= buckets_.size()) buckets_.resize(bucket - first_bucket_ + 1);
  buckets_[bucket - first_bucket_] += count;
}

void Histogram::merge(const Histogram& other) {
  if (other.count_ == 0) return;
  min_ = count_ == 0 ? other.min_ : std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  count_ += other.count_;
  total_ += other.total_;
  other.for_each_kept([&](Nanos value) { place(value); });
  if (!other.buckets_.empty()) spill();
  for (std::size_t slot = 0; slot < other.buckets_.size(); ++slot) {
    count_in(other.first_bucket_ + slot, other.buckets_[slot]);
  }
}

std::optional<Nanos> Histogram::min() const { return count_ == 0 ? std::nullopt : std::optional(min_); }

std::optional<Nanos> Histogram::max() const { return count_ == 0 ? std::nullopt : std::optional(max_); }

std::optional<Nanos> Histogram::mean() const {
  if (count_ == 0) return std::nullopt;
  return total_ / static_cast<std::int64_t>(count_);
}

std::optional<Nanos> Histogram::percentile(double percent) const {
  if (count_ == 0) return std::nullopt;
  const auto rank = std::clamp<std::uint64_t>(
      static_cast<std::uint64_t>(std::ceil(percent * static_cast<double>(count_) / 100)), 1, count_);
  if (rank == count_) return max_;
  if (buckets_.empty()) {
    std::vector<Nanos> sorted;
    sorted.reserve(count_);
    for_each_kept([&](Nanos value) { sorted.push_back(value); });
    std::sort(sorted.begin(), sorted.end());
    return sorted[rank - 1];
  }
  std::size_t slot = 0;
  for (std::uint64_t seen = buckets_[0]; seen < rank; seen += buckets_[slot]) ++slot;
  const Nanos low = bucket_floor(first_bucket_ + slot);
  return std::clamp(low + (bucket_floor(first_bucket_ + slot + 1) - low) / 2, min_, max_);
}

std::vector<Histogram::Bar> Histogram::bars() const {
  std::vector<Bar> bars;
  if (count_ == 0) return bars;
  const auto power_of = [](Nanos value) {
    return static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(value.count())));
  };
  const std::size_t first = power_of(min_);
  for (std::size_t power = first; power <= power_of(max_); ++power) {
    const Nanos high(std::int64_t{1} << std::min<std::size_t>(power, 62));
    bars.push_back({high / 2, high, 0});
  }
  for_each_kept([&](Nanos value) { ++bars[power_of(value) - first].count; });
  for (std::size_t slot = 0; slot < buckets_.size(); ++slot) {
    bars[power_of(bucket_floor(first_bucket_ + slot)) - first].count += buckets_[slot];
  }
  return bars;
}

}  // namespace tsuite
