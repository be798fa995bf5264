// The options that `cpu report` and `cpu top` share.
#pragma once

#include <string_view>

#include "cli/options.hpp"
#include "common/capture/request.hpp"
#include "oncpu/profile/profile_report.hpp"

namespace tsuite::cli {

struct ProfileSettings {
  Sampling sampling;
  oncpu::SampleFilter filter;  // for the first counter
  std::vector<oncpu::SampleFilter> other_filters;
  oncpu::Grouping grouping;
  oncpu::Ranking ranking = oncpu::Ranking::self;
};

void declare_summed_argument(Options& options);
/// -F, -e, --sum-arg, --sort, --children, --kernel and --user.
void declare_profile_options(Options& options, std::string_view default_frequency);
ProfileSettings read_profile_settings(const Arguments& arguments);

}  // namespace tsuite::cli
