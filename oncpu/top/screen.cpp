#include "oncpu/top/screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::oncpu {
namespace {

/// For each sampled function, its main direct callers, each followed by its own commonest chain of callers.
std::map<Function, std::vector<std::string>> caller_lines(const Samples& samples) {
  constexpr std::size_t most_lines = 2;
  constexpr double least_share = 0.005;
  std::map<Function, std::vector<std::string>> lines;
  std::vector<std::string>* current = nullptr;
  bool following = false;
  for (const CallNode& node : call_tree(samples, Direction::callers, least_share)) {
    if (node.depth == 0) {
      current = &lines[node.function];
    } else if (node.depth == 1) {
      following = current->size() < most_lines;
      if (following)
        current->push_back(fmt::format("{:>13} from {}", format_share(node.total.share), node.function.name));
    } else {
      following = following && node.first;
      if (following) current->back() += " < " + node.function.name;
    }
  }
  return lines;
}

}  // namespace

Report interval_report(const Samples& samples, Span interval, const ProfileView& view, bool callers) {
  Report report = begin_report(samples, view);
  report.warnings.clear();
  report.json.set("begin_ns", interval.begin).set("end_ns", interval.end);
  if (view.style.format == Format::json) return report;

  std::string title =
      fmt::format("Last {}: {}", format_duration(interval.length()), describe_samples(samples));
  if (samples.time) title += fmt::format(" ({:.2f} CPUs)", ratio(*samples.time, interval.length()));
  std::map<Function, std::vector<std::string>> lines;
  if (callers) lines = caller_lines(samples);
  report.list(listing_of(view.grouping, title), hot_spots(samples, view.grouping, view.ranking),
              [&](const HotSpot& row) -> Fields {
                // Callers are not told apart by thread, so they go under the function's first row only.
                return Fields()
                    .add("end_ns", interval.end)
                    .merge(hot_spot_fields(row, samples, view.grouping))
                    .details(std::exchange(lines[row.function], {}));
              });
  return report;
}

std::vector<std::string> screen_lines(const Table& table, const std::string& status, Terminal::Size size,
                                      std::optional<std::size_t> row_limit, bool colour) {
  // Rows below the screen must not set the widths of the columns.
  Table visible{.title = table.title, .columns = table.columns};
  const std::size_t shown = std::min({table.rows.size(), size.rows, row_limit.value_or(size.rows)});
  visible.rows.assign(table.rows.begin(), table.rows.begin() + static_cast<std::ptrdiff_t>(shown));

  std::vector<std::string> lines;
  const std::string text = render_table(visible, {.width = size.columns});
  for (const std::string_view line : split(text, '\n')) lines.push_back(shortened(line, size.columns));
  if (colour && lines.size() > 1) lines[1] = fmt::format("\x1b[7m{}\x1b[m", padded(lines[1], size.columns));
  lines.resize(size.rows - 1);
  lines.push_back(shortened(printable(status), size.columns));
  return lines;
}

}  // namespace tsuite::oncpu
