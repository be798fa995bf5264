#include "common/base/units.hpp"

#include <ctime>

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

Nanos monotonic_now() {
  static const Nanos offset = namespace_offset();
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1_s * now.tv_sec + Nanos(now.tv_nsec) - offset;
}

}  // namespace tsuite
