#include "monitor/wall_clock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

namespace tsuite::monitor {

Nanos wall_time_of(const Timeline& timeline, Nanos moment) {
  // Over days the two clocks part, so a live trace goes by how long ago the moment was.
  if (timeline.info().format == "live") return read_clock(CLOCK_REALTIME) - (monotonic_now() - moment);
  const Nanos began = nanos_of({.tv_sec = std::max<std::int64_t>(timeline.info().wall_time, 0)});
  return began + std::max(moment - timeline.extent().begin, 0_ns);
}

std::string utc_text(Nanos time) {
  const std::time_t seconds = time.count() / (1_s).count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     time.count() % (1_s).count() / (1_ms).count());
}

std::string compact_utc(Nanos time) {
  std::string text = utc_text(time);
  std::erase_if(text, [](char character) { return character == '-' || character == ':'; });
  return text;
}

}  // namespace tsuite::monitor
