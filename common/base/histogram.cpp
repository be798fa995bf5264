#include "common/base/histogram.hpp"

#include <algorithm>
#include <cmath>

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
  if (bucketed()) return;
  for (const std::uint64_t value : numbers_) visit(Nanos(static_cast<std::int64_t>(value)));
}

void Histogram::store(Nanos value) {
  if (bucketed() || first_count_ + numbers_.size() >= most_kept_exactly) return count_in(bucket_of(value), 1);
  numbers_.push_back(static_cast<std::uint64_t>(value.count()));
}

void Histogram::begin_buckets(std::size_t bucket) {
  std::vector<Nanos> kept;
  for_each_kept([&](Nanos value) { kept.push_back(value); });
  first_bucket_ = static_cast<std::uint32_t>(bucket);
  first_count_ = 0;
  numbers_ = std::vector<std::uint64_t>();
  for (const Nanos value : kept) count_in(bucket_of(value), 1);
}

void Histogram::count_in(std::size_t bucket, std::uint64_t count) {
  if (!bucketed()) begin_buckets(bucket);
  if (bucket < first_bucket_) {
    numbers_.insert(numbers_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = static_cast<std::uint32_t>(bucket);
  }
  if (bucket - first_bucket_ >= numbers_.size()) numbers_.resize(bucket - first_bucket_ + 1);
  numbers_[bucket - first_bucket_] += count;
}

void Histogram::merge(const Histogram& other) {
  if (other.count_ == 0) return;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  count_ += other.count_;
  total_ += other.total_;
  other.for_each_kept([&](Nanos value) { place(value); });
  for (std::size_t slot = 0; slot < other.buckets().size(); ++slot) {
    count_in(other.first_bucket_ + slot, other.buckets()[slot]);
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
  if (!bucketed()) {
    std::vector<Nanos> sorted;
    sorted.reserve(count_);
    for_each_kept([&](Nanos value) { sorted.push_back(value); });
    std::sort(sorted.begin(), sorted.end());
    return sorted[rank - 1];
  }
  std::size_t slot = 0;
  for (std::uint64_t seen = buckets()[0]; seen < rank; seen += buckets()[slot]) ++slot;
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
  for (std::size_t slot = 0; slot < buckets().size(); ++slot) {
    bars[power_of(bucket_floor(first_bucket_ + slot)) - first].count += buckets()[slot];
  }
  return bars;
}

}  // namespace tsuite
