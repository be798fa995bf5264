#include "why/path/render.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "why/analysis/hot_functions.hpp"
#include "why/path/critical_path.hpp"
#include "why/path/short_command.hpp"
#include "why/report/phrases.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t most_exact_steps = 10'000;
constexpr std::size_t most_legs_shown = 12;
constexpr std::size_t command_width = 45;
/// Shares of the path: for a leg to have a row, for smaller ones to have one together, and for a second line.
constexpr double least_leg = 0.001;
constexpr double least_mixture = 0.01;
constexpr double large_leg = 0.05;

using Actor = std::pair<const Thread*, NameId>;  // a thread, and its command

Actor actor_of(const PathStep& step) { return {step.thread, step.command}; }

/// Steps of one thread in one program; or, if `mixed`, short ones of several.
struct Leg {
  std::vector<const PathStep*> steps;
  Nanos time;
  bool mixed = false;

  Actor actor() const { return actor_of(*steps.front()); }
  void add(const Leg& other) {
    append(steps, other.steps);
    time += other.time;
  }
};

/// The time of a leg's steps by some key of theirs, largest first. The first step with a key stands for it.
template <typename KeyOf>
std::vector<std::pair<const PathStep*, Nanos>> sums_by(const Leg& leg, const KeyOf& key_of) {
  std::map<decltype(key_of(PathStep())), std::size_t> positions;
  std::vector<std::pair<const PathStep*, Nanos>> sums;
  for (const PathStep* step : leg.steps) {
    const auto [position, added] = positions.try_emplace(key_of(*step), sums.size());
    if (added) sums.emplace_back(step, 0_ns);
    sums[position->second].second += step->span.length();
  }
  sort_largest_first(sums, [](const auto& sum) { return sum.second; });
  return sums;
}

std::vector<Leg> legs_of(const std::vector<PathStep>& steps) {
  std::vector<Leg> legs;
  for (const PathStep& step : steps) {
    if (legs.empty() || legs.back().actor() != actor_of(step)) legs.emplace_back();
    legs.back().steps.push_back(&step);
    legs.back().time += step.span.length();
  }
  return legs;
}

/// Only the longest legs have rows; where those are not most of the path, only the large ones.
Nanos least_shown(const std::vector<Leg>& legs, Nanos whole) {
  std::vector<Nanos> times;
  times.reserve(legs.size());
  for (const Leg& leg : legs) times.push_back(leg.time);
  std::ranges::sort(times, std::greater());
  if (times.size() <= most_legs_shown) return 0_ns;
  Nanos sum;
  for (const Nanos time : first_of(times, most_legs_shown)) sum += time;
  return sum * 2 >= whole ? times[most_legs_shown] + 1_ns : whole / 20;
}

std::vector<Leg> rows_of(const std::vector<Leg>& legs, Nanos whole) {
  const Nanos least = least_shown(legs, whole);
  std::vector<Leg> rows;
  Leg small{.mixed = true};
  const auto close_small = [&] {
    if (ratio(small.time, whole) >= least_mixture) rows.push_back(small);
    small = {.mixed = true};
  };
  for (const Leg& leg : legs) {
    if (leg.time < least || ratio(leg.time, whole) < least_leg) {
      small.add(leg);
      continue;
    }
    close_small();
    if (rows.empty() || rows.back().mixed || rows.back().actor() != leg.actor()) rows.emplace_back();
    rows.back().add(leg);
  }
  close_small();
  return rows;
}

class PathWriter {
 public:
  explicit PathWriter(const PathLog& log)
      : log_(log), catalog_(log.timeline().catalog()), samples_(catalog_) {}

  Fields step_fields(const PathStep& step) {
    const Place& place = log_.places()[step.place];
    const std::vector<HotFunction> hottest = hottest_in({&step});
    const StackId stack = hottest.empty() ? place.stack : hottest.front().stack;
    return thread_fields(log_.timeline().name_of(step.thread))
        .add("command", Cell::known(catalog_.name(step.command)))
        .add("doing", activity_name(place.doing))
        .add("object", Cell::known(place.object))
        .json_only("stack", stack == StackId::none ? Json() : Json(catalog_.labels(stack)))
        .add("begin_ns", step.span.begin)
        .add("end_ns", step.span.end)
        .add("estimated", step.estimated);
  }

  Table table(const std::vector<PathStep>& steps) {
    const Span path{steps.front().span.begin, steps.back().span.end};
    const std::vector<Leg> rows = rows_of(legs_of(steps), path.length());
    Table table = table_of(rows, [&](const Leg& leg) { return row(leg, path); });
    table.title = fmt::format("Critical path of {}", format_duration(path.length()));
    Nanos left_out = path.length();
    for (const Leg& leg : rows) left_out -= leg.time;
    Row& footer = table.rows.back();
    if (left_out > 0_ns) {
      footer.details.push_back(
          fmt::format("Shorter steps take {} in all; --format json has them.", format_duration(left_out)));
    }
    if (std::ranges::any_of(steps, &PathStep::estimated))
      footer.details.emplace_back(
          "The trace has too many waits to keep, so this path passes over the shortest.");
    if (!log_.timeline().info().features.has(Feature::wakeups))
      footer.details.emplace_back("The trace has no wakeups, so this path cannot leave its last thread.");
    return table;
  }

 private:
  Fields row(const Leg& leg, Span path) {
    const auto actors = sums_by(leg, actor_of);
    const auto activities =
        sums_by(leg, [&](const PathStep& step) { return log_.places()[step.place].doing; });
    const PathStep& chief = *actors.front().first;
    const bool one_activity = ratio(activities.front().second, leg.time) >= 0.9;
    const std::string_view doing = activity_name(log_.places()[activities.front().first->place].doing);
    std::vector<std::string> details;
    if (actors.size() > 1) {
      details.push_back(in_turn(actors, leg.time));
    } else if (ratio(leg.time, path.length()) >= large_leg) {
      if (std::string parts = breakdown(leg); !parts.empty()) details.push_back(std::move(parts));
    }
    for (std::string& line : details) line = fmt::format("{:18}{}", "", line);
    Fields fields;
    fields.table_only("Start", leg.steps.front()->span.begin - path.begin)
        .table_only("Time", leg.time)
        .table_only("Thread", actors.size() > 1 ? "several" : label(chief))
        .table_only("Doing", one_activity
                                 ? std::string(doing)
                                 : fmt::format("{} {}", percent(activities.front().second, leg.time), doing))
        .table_only("Command", Cell::known(short_command(catalog_.name(chief.command), command_width)))
        .details(std::move(details));
    return fields;
  }

  std::string label(const PathStep& step) const { return log_.timeline().name_of(step.thread).label(); }

  /// "short steps: 60% client (7), 40% server (9)".
  std::string in_turn(const std::vector<std::pair<const PathStep*, Nanos>>& actors, Nanos whole) const {
    std::vector<std::string> parts;
    for (const auto& [step, time] : first_of(actors, 2))
      parts.push_back(fmt::format("{} {}", percent(time, whole), label(*step)));
    if (actors.size() > parts.size()) parts.push_back(fmt::format("{} more", actors.size() - parts.size()));
    return "short steps: " + join(parts, ", ");
  }

  /// "70% running, mostly in crunch; 30% disk in save". Empty if the row says it all.
  std::string breakdown(const Leg& leg) {
    std::vector<std::string> parts;
    bool says_more = false;
    for (const auto& [step, time] : sums_by(leg, [](const PathStep& one) { return one.place; })) {
      if (ratio(time, leg.time) < 0.1) break;
      const Place& place = log_.places()[step->place];
      std::string where;
      if (step->place == running_place) {
        where = hottest_phrase(leg);
      } else if (!place.site.in_kernel && !place.site.functions.empty()) {
        where = " in " + place.site.functions.front();
      }
      says_more = says_more || !where.empty() || !parts.empty();
      parts.push_back(fmt::format("{} {}{}", percent(time, leg.time), activity_name(place.doing), where));
    }
    return says_more ? join(parts, "; ") : "";
  }

  std::string hottest_phrase(const Leg& leg) {
    const std::vector<HotFunction> hottest = hottest_in(leg.steps);
    const std::uint64_t samples = telling_samples(hottest);
    if (samples == 0 || hottest.front().samples * 2 <= samples) return "";
    return ", mostly in " + hottest.front().name;
  }

  std::vector<HotFunction> hottest_in(const std::vector<const PathStep*>& steps) {
    SampleCounts counts;
    for (const PathStep* step : steps) {
      if (step->place != running_place || step->thread == nullptr) continue;
      const std::vector<PathLog::Sample>& all = log_.life_of(*step->thread).samples;
      auto sample = std::ranges::lower_bound(all, step->span.begin, {}, &PathLog::Sample::time);
      for (; sample != all.end() && sample->time < step->span.end; ++sample) ++counts[sample->stack];
    }
    return samples_.hottest(counts);
  }

  const PathLog& log_;
  const Catalog& catalog_;
  SampleReader samples_;
};

}  // namespace

void add_critical_path(Report& report, const PathLog& log, Format format) {
  const std::vector<PathStep> steps = critical_path(log);
  PathWriter writer(log);
  const auto describe = [&](const PathStep& step) { return writer.step_fields(step); };
  if (format == Format::json) {
    report.json.set("critical_path", json_list(coarsened(steps, most_exact_steps), describe));
  } else if (format == Format::csv) {
    report.tables = {table_of(coarsened(steps, most_exact_steps), describe)};
  } else if (!steps.empty()) {
    // The findings are the first table without a title.
    const auto findings = std::ranges::find(report.tables, "", &Table::title);
    report.tables.insert(findings == report.tables.end() ? findings : findings + 1, writer.table(steps));
  }
}

}  // namespace tsuite::why
