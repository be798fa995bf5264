#include "common/render/svg/flame_palette.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tsuite {
namespace {

constexpr unsigned shades = 4;
constexpr unsigned kinds = 8;
constexpr FlameColour unchanged = kinds * shades + shades;

constexpr std::array<std::string_view, kinds* shades + 2 * shades + 1> palette = {
    "#8fbcf2", "#9dc5f5", "#abcef7", "#b8d6f9",  // user
    "#f8bd72", "#f9c684", "#facf95", "#fbd7a5",  // kernel
    "#7dd3c8", "#8edad0", "#9fe0d7", "#afe6de",  // waker_user
    "#c3abf0", "#cbb6f3", "#d3c1f5", "#dacbf7",  // waker_kernel
    "#f58a8a", "#f58a8a", "#f58a8a", "#f58a8a",  // run_queue
    "#b9c3d0", "#b9c3d0", "#c4cdd8", "#c4cdd8",  // thread
    "#e0ddd5", "#e0ddd5", "#e0ddd5", "#e0ddd5",  // label
    "#93d67c", "#93d67c", "#93d67c", "#93d67c",  // on_cpu
    "#6ba6ee", "#8fbcf2", "#b3d1f6", "#d3e4f9",  // shrank
    "#e4e6ea",                                   // unchanged
    "#fadad6", "#f8bdb6", "#f59d94", "#f17c72",  // grew
};

constexpr std::array<std::string_view, kinds> meanings = {
    "user", "kernel", "waker, user", "waker, kernel", "run queue", "thread", "remark", "on CPU"};

}  // namespace

std::span<const std::string_view> flame_palette() { return palette; }

FlameColour frame_colour(const ProfileFrame& frame) {
  unsigned hash = 0;
  for (const char letter : frame.name) hash = (hash * 31 + static_cast<unsigned char>(letter)) % 65'521;
  return static_cast<FlameColour>(raw(frame.kind) * shades + hash % shades);
}

LegendEntry kind_legend(ProfileFrame::Kind kind) {
  return {static_cast<FlameColour>(raw(kind) * shades + 1), meanings.at(raw(kind))};
}

FlameColour change_colour(std::int64_t before, std::int64_t after) {
  if (before == after) return unchanged;
  const double change =
      static_cast<double>(std::abs(after - before)) / static_cast<double>(std::max(before, after));
  constexpr std::array<double, shades> steps = {0.02, 0.15, 0.4, 0.8};
  const auto depth = std::upper_bound(steps.begin(), steps.end(), change) - steps.begin();
  return static_cast<FlameColour>(unchanged + (after > before ? depth : -depth));
}

std::vector<LegendEntry> change_legend() {
  return {{unchanged - shades, "shrank most"},
          {unchanged - 2, "shrank"},
          {unchanged, "within 2%"},
          {unchanged + 2, "grew"},
          {unchanged + shades, "grew most"}};
}

}  // namespace tsuite
