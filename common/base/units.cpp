#include "common/base/units.hpp"

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"

namespace tsuite {
namespace {

/// Inside a time namespace the clock is shifted from the one that stamps the kernel's events.
Nanos namespace_offset() {
  const std::string text = read_file("/proc/self/timens_offsets").value_or("");
  const std::vector<std::string_view> words = split(std::string_view(text).substr(0, text.find('\n')), ' ');
  if (words.size() != 3) return 0_ns;
  return 1_s * parse_integer<std::int64_t>(words[1]).value_or(0) +
         Nanos(parse_integer<std::int64_t>(words[2]).value_or(0));
}

}  // namespace

Nanos nanos_of(const timespec& time) {
  constexpr std::int64_t limit = 4'000'000'000;
  return 1_s * std::clamp<std::int64_t>(time.tv_sec, -limit, limit) + Nanos(time.tv_nsec);
}

Nanos read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return nanos_of(now);
}

Nanos monotonic_now() {
  static const Nanos offset = namespace_offset();
  return read_clock(CLOCK_MONOTONIC) - offset;
}

}  // namespace tsuite
