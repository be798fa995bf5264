// The colours of a flame graph.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/render/profile/profile.hpp"

namespace tsuite {

/// A colour is its place in flame_palette().
using FlameColour = std::uint8_t;

struct LegendEntry {
  FlameColour colour = 0;
  std::string_view meaning;
};

/// As "#rrggbb".
std::span<const std::string_view> flame_palette();

/// The kind picks the hue, and the name the shade, so a function looks the same in every graph.
FlameColour frame_colour(const ProfileFrame& frame);
LegendEntry kind_legend(ProfileFrame::Kind kind);

/// Red for what grew and blue for what shrank, deeper the more it did.
FlameColour change_colour(std::int64_t before, std::int64_t after);
std::vector<LegendEntry> change_legend();

}  // namespace tsuite
