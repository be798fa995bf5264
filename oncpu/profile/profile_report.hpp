// The reports of `cpu report`. Each view starts from the flat profile, so its JSON always has `functions`.
#pragma once

#include "common/render/report/report.hpp"
#include "oncpu/profile/annotation.hpp"
#include "oncpu/profile/call_tree.hpp"
#include "oncpu/profile/heat_map.hpp"
#include "oncpu/profile/hot_spots.hpp"

namespace tsuite::oncpu {

struct ProfileView {
  ReportStyle style;  // with only the row limit that -E gives
  Grouping grouping;
  Ranking ranking = Ranking::self;
};

/// What makes the profile less than it seems.
std::vector<Warning> sample_warnings(const Samples& samples);

Report flat_report(const Samples& samples, const ProfileView& view);
Report tree_report(const Samples& samples, const std::vector<CallNode>& tree, Direction direction,
                   const ProfileView& view);
Report comparison_report(const Samples& before, const Samples& after, const ProfileView& view);
Report heat_map_report(const Samples& samples, const HeatMap& map, const ProfileView& view);
Report annotation_report(const Samples& samples, const std::vector<Annotation>& annotations,
                         const ProfileView& view);

// What the views share.
/// The doubts, and in JSON the flat profile.
Report begin_report(const Samples& samples, const ProfileView& view);
/// The flat profile's list, and a row of it.
Listing listing_of(const Grouping& grouping, std::string title);
Fields hot_spot_fields(const HotSpot& row, const Samples& samples, const Grouping& grouping);
/// `PREFIX_ns`, `PREFIX_share` and `PREFIX_samples`; not known if there is no amount.
Fields amount_fields(const std::string& prefix, const std::optional<Amount>& amount);
/// `name`, `module`, `path` and `space`.
Fields function_fields(const Function& function);
/// "[k] schedule" or "[.] main".
std::string marked_name(const Function& function);
/// "396 samples of cpu-clock, 4.00 s on the CPU".
std::string describe_samples(const Samples& samples);

}  // namespace tsuite::oncpu
