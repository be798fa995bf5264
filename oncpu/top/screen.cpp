#include "oncpu/top/screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/error.hpp"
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

/// The branch of the tree of callers that begins at a function.
std::vector<CallNode> callers_of(const Samples& samples, const Function& function) {
  std::vector<CallNode> branch;
  bool inside = false;
  for (const CallNode& node : call_tree(samples, Direction::callers, 0)) {
    if (node.depth == 0) inside = node.function == function;
    if (inside) branch.push_back(node);
  }
  return branch;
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

std::string row_name(const HotSpot& row) {
  const ThreadName& thread = row.origin.thread;
  return fmt::format("{} {} {} {} {}", thread.label(), thread.pid.value_or(0),
                     row.origin.cpu.value_or(no_cpu), row.function.path, row.function.name);
}

Report function_page(const Samples& samples, const HotSpot& row, SourceLines& sources) {
  if (row.function.name.empty()) return {.notes = {"Only a function has a page: add symbol to --sort."}};
  const ProfileView view;
  Report page;
  const std::vector<CallNode> callers = callers_of(samples, row.function);
  if (!samples.has_callers) {
    page.tables.push_back({.title = "For the callers of a function, start with -g."});
  } else if (!callers.empty()) {
    page.tables = tree_report(samples, callers, Direction::callers, view).tables;
    page.tables.front().title = "Callers of " + row.function.name;
  }
  if (row.self.samples == 0) {
    page.notes = {row.function.name + " has no samples of its own."};
    return page;
  }
  try {
    std::vector<Annotation> annotations = annotate(samples, row.function.name, sources);
    std::erase_if(annotations, [&](const Annotation& one) { return one.function != row.function; });
    Report code = annotation_report(samples, annotations, view);
    append(page.tables, code.tables);
    page.warnings = std::move(code.warnings);
  } catch (const Error& error) {
    page.notes = {error.what()};
  }
  return page;
}

}  // namespace tsuite::oncpu
