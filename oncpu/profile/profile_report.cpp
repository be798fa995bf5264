#include "oncpu/profile/profile_report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"
#include "oncpu/profile/fields.hpp"

namespace tsuite::oncpu {
namespace {

auto hot_spot_fields(const Samples& samples, Grouping grouping) {
  return [&samples, grouping = std::move(grouping)](const HotSpot& row) {
    ProfileFields fields;
    fields.add("Self", "", Cell::share(row.self.share));
    if (samples.has_callers) fields.add("Children", "", Cell::share(row.children.value_or(Amount{}).share));
    if (samples.time) fields.add("Self time", "", Cell::duration(row.self.time));
    fields.add("Samples", "", Cell::count(row.self.samples));
    fields.add_identity(row, grouping).add_amount("self", row.self).add_amount("children", row.children);
    return fields;
  };
}

std::string row_noun(const Grouping& grouping) {
  return grouping.has(SortKey::symbol) ? "functions" : "rows";
}

Json samples_json(const Samples& samples) {
  const bool named = samples.counter != NameId::none;
  return Json::object()
      .set("counter", named ? Json(samples.catalog->name(samples.counter)) : Json())
      .set("samples", samples.total.samples)
      .set("events", samples.total.events)
      .set("total_ns", samples.time)
      .set("idle_samples", samples.idle_samples);
}

/// Only a fork indents, so that long chains of calls fit the line.
std::vector<std::string> tree_margins(const std::vector<CallNode>& tree) {
  constexpr std::size_t deepest = 16;
  std::vector<std::string> margins;
  std::vector<std::string_view> bars;  // what each ancestor adds to the margin
  for (const CallNode& node : tree) {
    bars.resize(node.depth);
    std::string margin;
    std::size_t indents = 0;
    for (const std::string_view bar : bars) {
      if (!bar.empty() && ++indents <= deepest) margin += bar;
    }
    const bool indented = node.depth == 1 || (node.depth > 1 && !(node.first && node.last));
    margins.push_back(margin + (!indented ? "" : node.last ? "└─ " : "├─ "));
    bars.emplace_back(!indented ? "" : node.last ? "   " : "│  ");
  }
  return margins;
}

ProfileFields node_fields(const CallNode& node, const std::string& margin, const Samples& samples,
                          Direction direction) {
  ProfileFields fields;
  const bool down = direction == Direction::callees;
  fields.add(down ? "Children" : "Self", "", Cell::share(node.total.share));
  if (down) fields.add("Self", "", node.self.samples == 0 ? Cell::text("") : Cell::share(node.self.share));
  if (samples.time) fields.add("Time", "", Cell::duration(node.total.time));
  const std::string name = margin + node.function.name + (node.function.kernel ? " [k]" : "");
  fields.add(down ? "Calls" : "Function and its callers", "", Cell::text(name), Column::Align::left);
  fields.add("", "depth", Cell::count(node.depth)).add("", "name", Cell::text(node.function.name));
  fields.add("", "module", node.function.path.empty() ? Cell() : Cell::text(node.function.module()));
  fields.add("", "space", node.is_label ? Cell() : Cell::text(node.function.kernel ? "kernel" : "user"));
  return fields.add_amount("total", node.total).add_amount("self", node.self);
}

Cell signed_duration(Nanos change) {
  if (change == 0_ns) return Cell::text("0");
  return Cell::text((change < 0_ns ? "-" : "+") + format_duration(Nanos(std::abs(change.count()))));
}

auto change_fields(const Grouping& grouping, bool timed) {
  return [&grouping, timed](const Change& change) {
    ProfileFields fields;
    fields.add("Before", "", Cell::share(change.before.share))
        .add("After", "", Cell::share(change.after.self.share));
    fields.add("Points", "", Cell::text(fmt::format("{:+.1f}", change.share() * 100)));
    if (timed) {
      fields.add("Time after", "", Cell::duration(change.after.self.time));
      fields.add("Change", "", signed_duration(change.time().value_or(0_ns)));
    }
    fields.add_identity(change.after, grouping);
    fields.add_amount("baseline", change.before).add_amount("self", change.after.self);
    fields.add_amount("children", change.after.children);
    return fields.add("", "delta_ns", Cell::duration(change.time()))
        .add("", "delta_share", Cell::share(change.share()));
  };
}

}  // namespace

Table hot_spot_table(const Samples& samples, const std::vector<HotSpot>& rows, const Grouping& grouping) {
  Table table = fields_table(rows, hot_spot_fields(samples, grouping));
  table.title = describe_samples(samples);
  table.row_noun = row_noun(grouping);
  return table;
}

std::vector<Warning> sample_warnings(const Samples& samples) {
  HashMap<StackId, SampleSum> stacks;
  for (const SampledStack& sampled : samples.stacks) stacks[sampled.stack] += sampled.counts;
  StackCoverage coverage(*samples.catalog);
  for (const auto& [stack, counts] : stacks) {
    coverage.add(stack,
                 samples.amount(counts).time.value_or(Nanos(static_cast<std::int64_t>(counts.samples))));
  }
  std::vector<Warning> warnings = coverage.warnings();
  // A profile that took no call stacks has none to cut short.
  std::erase_if(warnings,
                [&](const Warning& w) { return !samples.has_callers && w.name == "truncated_stacks"; });
  if (samples.total.samples == 0) {
    warnings.push_back(doubt("no_samples"));
  }
  if (!samples.other_counters.empty()) {
    warnings.push_back(doubt("other_counters", join(samples.other_counters, ", ")));
  }
  return warnings;
}

Report flat_report(const Samples& samples, const ProfileView& layout) {
  Report report{.json = samples_json(samples), .warnings = sample_warnings(samples)};
  const std::vector<HotSpot> rows = hot_spots(samples, layout.grouping, layout.ranking);
  if (layout.format != Format::json) {
    report.tables.push_back(hot_spot_table(samples, rows, layout.grouping));
  } else if (Json array = json_of(rows, hot_spot_fields(samples, layout.grouping), layout.row_limit);
             layout.grouping.has(SortKey::symbol)) {
    report.json.set("functions", std::move(array));
  } else {
    const auto functions = hot_spots(samples, {}, layout.ranking);
    report.json.set("functions", json_of(functions, hot_spot_fields(samples, {}), layout.row_limit));
    report.json.set("groups", std::move(array));
  }
  if (samples.idle_samples > 0) {
    report.notes.push_back(
        fmt::format("Left out: {} of idle CPUs.", counted(samples.idle_samples, "sample")));
  }
  return report;
}

Report tree_report(const Samples& samples, const std::vector<CallNode>& tree, Direction direction,
                   const ProfileView& layout) {
  Report report = flat_report(samples, layout);
  Table table{.title = describe_samples(samples),
              .columns = node_fields({}, "", samples, direction).columns()};
  if (layout.row_limit) table.row_noun = "lines";
  Json nodes = Json::array();
  const std::vector<std::string> margins = tree_margins(tree);
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const ProfileFields fields = node_fields(tree[i], margins[i], samples, direction);
    table.rows.push_back(fields.row());
    if (i < layout.row_limit.value_or(tree.size())) nodes.push(fields.json());
  }
  report.tables = {std::move(table)};
  report.json.set("tree", std::move(nodes));
  if (samples.total.samples > 0 && !samples.has_callers) {
    report.warnings.push_back(doubt("no_call_stacks"));
  }
  return report;
}

Report comparison_report(const Samples& before, const Samples& after, const ProfileView& layout) {
  const bool timed = before.time && after.time;
  const std::vector<Change> changes = compare(before, after, layout.grouping);
  Report report = flat_report(after, layout);
  Table table = fields_table(changes, change_fields(layout.grouping, timed));
  table.title = "Self, before and after";
  table.row_noun = row_noun(layout.grouping);
  report.tables = {std::move(table)};
  report.notes = {"Before: " + describe_samples(before), "After:  " + describe_samples(after)};
  report.json.set("baseline", samples_json(before));
  const bool by_symbol = layout.grouping.has(SortKey::symbol);
  report.json.set(by_symbol ? "functions" : "groups",
                  json_of(changes, change_fields(layout.grouping, timed), layout.row_limit));

  const std::string_view old_counter = before.catalog->name(before.counter);
  const std::string_view new_counter = after.catalog->name(after.counter);
  if (before.total.samples == 0) {
    report.warnings.push_back(doubt("empty_baseline"));
  } else if (after.total.samples > 0 && old_counter != new_counter) {
    report.warnings.push_back(doubt("unlike_counters", old_counter, new_counter));
  }
  return report;
}

}  // namespace tsuite::oncpu
