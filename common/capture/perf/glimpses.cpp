#include "common/capture/perf/glimpses.hpp"

#include <algorithm>
#include <utility>

#include "common/capture/random_gap.hpp"

namespace tsuite {
namespace {

constexpr Nanos shortest_count = 100_ms;
/// So opening takes at most 0.2% of a CPU.
constexpr std::int64_t openings_in_a_glimpse = 64;
constexpr Nanos longest_glimpse = 4_s;

}  // namespace

void Glimpses::count(Nanos now, std::uint64_t bytes) {
  if (counted_since_ == 0_ns) counted_since_ = now;
  bytes_ += bytes;
  if (now - counted_since_ < shortest_count) return;
  const double rate =
      static_cast<double>(std::exchange(bytes_, 0)) / (now - std::exchange(counted_since_, now)).seconds();
  busy_ = rate > (busy_ ? busy_rate / 2 : busy_rate);
}

Nanos Glimpses::length() const {
  return std::clamp(opening_ * openings_in_a_glimpse, shortest, longest_glimpse);
}

// A glimpse comes first and last, so that there are samples to stand for the time without.
Glimpses::Phase Glimpses::review(Nanos now) {
  const bool opens = phase_ == Phase::steady ? busy_ : phase_ == Phase::closed && (now >= due_ || !busy_);
  if (opens) {
    phase_ = Phase::open;
    due_ = now + length();
  } else if (phase_ == Phase::open && now >= due_) {
    phase_ = busy_ ? Phase::closed : Phase::steady;
    const Nanos usual = length() * closed_for_each_open;
    due_ = now + random_gap(usual / 2, usual * 3 / 2, now);
  }
  return phase_;
}

}  // namespace tsuite
