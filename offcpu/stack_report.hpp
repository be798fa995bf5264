// The report of `tsuite offcpu`, in each of its formats.
#pragma once

#include <optional>
#include <string>

#include "common/render/report/report.hpp"
#include "offcpu/stack_rows.hpp"
#include "offcpu/stack_times.hpp"

namespace tsuite::offcpu {

struct StackReportSettings {
  StackSettings analysis;
  FrameSettings frames;
  ReportStyle style{.format = Format::folded};
  std::optional<std::string> title;
};

Report report_stacks(const Timeline& timeline, const StackTimes& times, const StackReportSettings& settings);
/// Its parts, for a page or a comparison.
Profile stacks_profile(const Timeline& timeline, const StackTimes& times,
                       const StackReportSettings& settings);
std::vector<Warning> stack_warnings(const Timeline& timeline, const StackTimes& times,
                                    const StackReportSettings& settings);

}  // namespace tsuite::offcpu
