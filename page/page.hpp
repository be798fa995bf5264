// One self-contained HTML page, put together from the values of reports.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/render/comparison/comparison.hpp"
#include "common/render/profile/profile.hpp"
#include "common/render/report/report.hpp"

namespace tsuite::page {

/// A tab of the page. Its id is the first part of its link.
struct View {
  std::string_view id;
  std::string_view title;
};

inline constexpr View changes_view{"changes", "Changes"};
inline constexpr View locks_view{"locks", "Locks"};
inline constexpr View delay_view{"delay", "Delay"};
inline constexpr View disks_view{"disks", "Disks"};
inline constexpr View calls_view{"calls", "System calls"};
inline constexpr View interrupts_view{"interrupts", "Interrupts"};
inline constexpr View slow_calls_flame{"slow-calls", "Slow calls"};
inline constexpr View off_cpu_flame{"off-cpu", "Off-CPU"};
inline constexpr View on_cpu_flame{"on-cpu", "On-CPU"};
inline constexpr View wall_flame{"wall", "Wall clock"};
inline constexpr View difference_flame{"difference", "Difference"};

/// What a report is made for, to give add_tables() its tables and add_flame() its profile.
inline const ReportStyle tables_style{.format = Format::table, .row_limit = 500};
inline const ReportStyle flame_style{.format = Format::svg};

/// The scripts in assets/ draw the data, and assets/data.js has its shape.
class Page {
 public:
  /// `command` is "why" or the like. `about` has a titled field for each fact of how the trace was made.
  Page(std::string command, Fields about) : command_(std::move(command)), about_(std::move(about)) {}

  /// A report's tables and notes. The views come in the order of their first adding.
  void add_tables(const View& view, const Report& report);
  void add_flame(const View& view, const Profile& profile);
  void add_comparison(const Comparison& comparison);
  /// The data of a view that has a script of its own.
  void set(std::string_view key, Json value) { data_.set(key, std::move(value)); }
  /// Doubts of the page's main report, which are also printed. Those of other tables are only on the page.
  void warn(const std::vector<Warning>& warnings) { append(printed_, warnings); }

  Report report() &&;

 private:
  std::string html(const TraceSummary& trace) const;

  std::string command_;
  Fields about_;
  Json data_ = Json::object();
  Json sheets_ = Json::array();
  Json flames_ = Json::array();
  std::vector<Warning> printed_;
  std::vector<Warning> doubts_;
};

}  // namespace tsuite::page
