// The reports of `cpu report`. Each view starts from the flat profile, so its JSON always has `functions`.
#pragma once

#include "common/render/report/report.hpp"
#include "oncpu/profile/annotation.hpp"
#include "oncpu/profile/call_tree.hpp"
#include "oncpu/profile/comparison.hpp"
#include "oncpu/profile/heat_map.hpp"
#include "oncpu/profile/hot_spots.hpp"

namespace tsuite::oncpu {

struct ProfileView {
  Format format = Format::table;
  std::optional<std::size_t> row_limit;
  Grouping grouping;
  Ranking ranking = Ranking::self;
};

Table hot_spot_table(const Samples& samples, const std::vector<HotSpot>& rows, const Grouping& grouping);
/// What makes the profile less than it seems.
std::vector<Warning> sample_warnings(const Samples& samples);

Report flat_report(const Samples& samples, const ProfileView& layout);
Report tree_report(const Samples& samples, const std::vector<CallNode>& tree, Direction direction,
                   const ProfileView& layout);
Report comparison_report(const Samples& before, const Samples& after, const ProfileView& layout);
Report heat_map_report(const Samples& samples, const HeatMap& map, const ProfileView& layout);
Report annotation_report(const Samples& samples, const std::vector<Annotation>& annotations,
                         const ProfileView& layout);

}  // namespace tsuite::oncpu
