// Time, and spans of it.
#pragma once

#include <compare>
#include <cstdint>
#include <ctime>
#include <limits>

namespace tsuite {

/// A duration, or a moment on the trace's clock.
class Nanos {
 public:
  constexpr Nanos() = default;
  constexpr explicit Nanos(std::int64_t count) : count_(count) {}

  /// Later than any timestamp, with room left to add to it.
  static constexpr Nanos max() { return Nanos(std::numeric_limits<std::int64_t>::max() / 2); }

  constexpr std::int64_t count() const { return count_; }
  constexpr double seconds() const { return static_cast<double>(count_) / 1e9; }

  constexpr auto operator<=>(const Nanos&) const = default;
  constexpr Nanos operator+(Nanos other) const { return Nanos(count_ + other.count_); }
  constexpr Nanos operator-(Nanos other) const { return Nanos(count_ - other.count_); }
  constexpr Nanos operator*(std::int64_t factor) const { return Nanos(count_ * factor); }
  constexpr Nanos operator/(std::int64_t divisor) const { return Nanos(count_ / divisor); }
  constexpr Nanos& operator+=(Nanos other) { return *this = *this + other; }
  constexpr Nanos& operator-=(Nanos other) { return *this = *this - other; }

 private:
  std::int64_t count_ = 0;
};

constexpr Nanos operator""_ns(unsigned long long n) { return Nanos(static_cast<std::int64_t>(n)); }
constexpr Nanos operator""_us(unsigned long long n) { return Nanos(static_cast<std::int64_t>(n)) * 1'000; }
constexpr Nanos operator""_ms(unsigned long long n) { return 1'000_us * static_cast<std::int64_t>(n); }
constexpr Nanos operator""_s(unsigned long long n) { return 1'000_ms * static_cast<std::int64_t>(n); }

/// Rounded toward zero.
constexpr Nanos fraction_of(Nanos time, double share) {
  return Nanos(static_cast<std::int64_t>(static_cast<double>(time.count()) * share));
}

/// `part / whole`, and 0 when there is no whole.
constexpr double ratio(Nanos part, Nanos whole) {
  return whole == 0_ns ? 0.0 : static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

/// The half-open stretch of time [begin, end).
struct Span {
  Nanos begin;
  Nanos end;

  constexpr Nanos length() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Nanos time) const { return begin <= time && time < end; }
  constexpr Nanos clamp(Nanos time) const { return time < begin ? begin : (time > end ? end : time); }
  /// The part inside `window`; of length 0 if there is none.
  constexpr Span within(Span window) const { return {window.clamp(begin), window.clamp(end)}; }
  constexpr bool operator==(const Span&) const = default;
};

/// Clamped, as a file's owner chooses its times.
Nanos nanos_of(const timespec& time);
/// The present reading of one of the system's clocks.
Nanos read_clock(clockid_t clock);
/// CLOCK_MONOTONIC, the clock of every live trace.
Nanos monotonic_now();

}  // namespace tsuite
