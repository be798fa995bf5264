#include "oncpu/profile/profile_report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"

namespace tsuite::oncpu {
namespace {

/// Of a probe, in a second and in all. At 20 us each, they take 2% of a CPU.
constexpr std::uint32_t notable_calls = 1000;

/// A column for each key of the grouping.
Fields identity_fields(const HotSpot& row, const Grouping& grouping) {
  const bool by_symbol = grouping.has(SortKey::symbol);
  Fields fields;
  for (const SortKey key : grouping.keys) {
    switch (key) {
      case SortKey::comm: fields.add("comm", "Command", row.origin.thread.comm); break;
      case SortKey::pid: fields.add("pid", "PID", Cell::pid(row.origin.thread)); break;
      case SortKey::tid: fields.add("tid", "TID", Cell::tid(row.origin.thread)); break;
      case SortKey::cpu: fields.add("cpu", "CPU", row.origin.cpu); break;
      case SortKey::dso:
        fields.add(by_symbol ? "" : "module", "Module", Cell::known(row.function.module()));
        if (!by_symbol) fields.add("path", Cell::known(row.function.path));
        break;
      case SortKey::symbol:
        fields.table_only("Function", marked_name(row.function)).merge(function_fields(row.function));
        break;
    }
  }
  return fields;
}

void list_hot_spots(Report& report, const Samples& samples, const Grouping& grouping, Ranking ranking) {
  report.list(listing_of(grouping, describe_samples(samples)), hot_spots(samples, grouping, ranking),
              [&](const HotSpot& row) { return hot_spot_fields(row, samples, grouping); });
}

void note_idle_samples(Report& report, const Samples& samples) {
  if (samples.idle_samples == 0) return;
  report.notes.push_back(fmt::format("Left out: {} of idle CPUs.", counted(samples.idle_samples, "sample")));
  if (samples.unnamed_idle_samples == 0) return;
  report.notes.back() += fmt::format(" Without kernel symbols, interrupt work in {} of them cannot be told.",
                                     samples.unnamed_idle_samples);
}

Fields samples_fields(const Samples& samples) {
  return Fields()
      .add("counter", samples.counter == NameId::none ? Cell() : samples.catalog->name(samples.counter))
      .add("samples", samples.total.samples)
      .add("events", samples.total.events)
      .add("total_ns", samples.time)
      .add("idle_samples", samples.idle_samples)
      .add("summed_argument", samples.summed_argument != 0 ? Cell(samples.summed_argument) : Cell());
}

struct TreeRow {
  CallNode node;
  std::string margin;
};

/// Only a fork indents, so that long chains of calls fit the line.
std::vector<TreeRow> tree_rows(const std::vector<CallNode>& tree) {
  constexpr std::size_t deepest = 16;
  std::vector<TreeRow> rows;
  std::vector<std::string_view> bars;  // what each ancestor adds to the margin
  for (const CallNode& node : tree) {
    bars.resize(node.depth);
    std::string margin;
    std::size_t indents = 0;
    for (const std::string_view bar : bars) {
      if (!bar.empty() && ++indents <= deepest) margin += bar;
    }
    const bool indented = node.depth == 1 || (node.depth > 1 && !(node.first && node.last));
    rows.push_back({node, margin + (!indented ? "" : node.last ? "└─ " : "├─ ")});
    bars.emplace_back(!indented ? "" : node.last ? "   " : "│  ");
  }
  return rows;
}

Fields tree_fields(const TreeRow& row, const Samples& samples, Direction direction) {
  const CallNode& node = row.node;
  const bool down = direction == Direction::callees;
  Fields fields;
  fields.table_only(down ? "Children" : "Self", Cell::share(node.total.share));
  if (down)
    fields.table_only("Self", node.self.samples == 0 ? Cell().shown_as("") : Cell::share(node.self.share));
  if (samples.time) fields.table_only("Time", node.total.time);
  if (samples.summed_argument != 0) fields.table_only("Sum", node.total.events);
  if (samples.are_calls()) fields.table_only("Count", node.total.samples);
  fields.table_only(down ? "Calls" : "Function and its callers",
                    row.margin + node.function.name + (node.function.kernel ? " [k]" : ""));
  fields.add("depth", node.depth)
      .add("name", node.function.name)
      .add("module", Cell::known(node.function.module()));
  fields.add("space", node.is_label ? Cell() : node.function.kernel ? "kernel" : "user");
  fields.merge(amount_fields("total", node.total)).merge(amount_fields("self", node.self));
  if (samples.summed_argument != 0)
    fields.add("total_sum", node.total.events).add("self_sum", node.self.events);
  return fields;
}

std::string signed_duration(Nanos change) {
  if (change == 0_ns) return "0";
  return (change < 0_ns ? "-" : "+") + format_duration(Nanos(std::abs(change.count())));
}

Fields change_fields(const Change& change, const Grouping& grouping, bool timed) {
  Fields fields;
  fields.table_only("Before", Cell::share(change.before.share));
  fields.table_only("After", Cell::share(change.after.self.share));
  fields.table_only("Points", Cell().shown_as(fmt::format("{:+.1f}", change.share() * 100)));
  if (timed) {
    fields.table_only("Time after", change.after.self.time);
    fields.table_only("Change", Cell().shown_as(signed_duration(change.time().value_or(0_ns))));
  }
  return fields.merge(identity_fields(change.after, grouping))
      .merge(amount_fields("baseline", change.before))
      .merge(amount_fields("self", change.after.self))
      .merge(amount_fields("children", change.after.children))
      .add("delta_ns", change.time())
      .add("delta_share", Cell::share(change.share()));
}

}  // namespace

Fields amount_fields(const std::string& prefix, const std::optional<Amount>& amount) {
  return Fields()
      .add(prefix + "_ns", amount ? amount->time : Cell())
      .add(prefix + "_share", amount ? Cell::share(amount->share) : Cell())
      .add(prefix + "_samples", amount ? amount->samples : Cell());
}

Fields function_fields(const Function& function) {
  return Fields()
      .add("name", function.name)
      .add("module", Cell::known(function.module()))
      .add("path", Cell::known(function.path))
      .add("space", function.kernel ? "kernel" : "user");
}

Listing listing_of(const Grouping& grouping, std::string title) {
  const bool by_symbol = grouping.has(SortKey::symbol);
  return {by_symbol ? "functions" : "groups", std::move(title), by_symbol ? "functions" : "rows"};
}

Fields hot_spot_fields(const HotSpot& row, const Samples& samples, const Grouping& grouping) {
  Fields fields;
  fields.table_only("Self", Cell::share(row.self.share));
  if (samples.has_callers) fields.table_only("Children", Cell::share(row.children.value_or(Amount{}).share));
  if (samples.time) fields.table_only("Self time", row.self.time);
  if (samples.summed_argument != 0 || (!samples.time && samples.total.events != samples.total.samples))
    fields.table_only(samples.summed_argument != 0 ? "Sum" : "Events", row.self.events);
  fields.table_only(samples.are_calls() ? "Calls" : "Samples", row.self.samples)
      .merge(identity_fields(row, grouping));
  fields.merge(amount_fields("self", row.self)).merge(amount_fields("children", row.children));
  if (samples.summed_argument != 0) {
    fields.add("self_sum", row.self.events).add("children_sum", row.children ? row.children->events : Cell());
  }
  return fields;
}

std::string marked_name(const Function& function) {
  return (function.kernel ? "[k] " : "[.] ") + function.name;
}

std::string describe_samples(const Samples& samples) {
  std::string text = counted(samples.total.samples, samples.are_calls() ? "call" : "sample");
  if (samples.counter != NameId::none) text += fmt::format(" of {}", samples.catalog->name(samples.counter));
  if (samples.side != Side::both) text += samples.side == Side::kernel ? " in the kernel" : " in user space";
  if (samples.total.samples == 0) return text;
  if (samples.time) return text + fmt::format(", {} on the CPU", format_duration(*samples.time));
  if (samples.summed_argument != 0)
    return text +
           fmt::format(", whose argument {} adds up to {}", samples.summed_argument, samples.total.events);
  if (samples.lacks_periods() || samples.are_calls()) return text;
  return text + ", standing for " + counted(samples.total.events, "event");
}

std::vector<Warning> sample_warnings(const Samples& samples) {
  HashMap<StackId, SampleSum> stacks;
  for (const SampledStack& sampled : samples.stacks) stacks[sampled.stack] += sampled.counts;
  StackCoverage coverage(*samples.catalog);
  for (const auto& [stack, counts] : stacks) {
    coverage.add(stack,
                 samples.amount(counts).time.value_or(Nanos(static_cast<std::int64_t>(counts.events))));
  }
  std::vector<Warning> warnings = coverage.warnings();
  // A profile that took no call stacks has none to cut short.
  std::erase_if(warnings,
                [&](const Warning& w) { return !samples.has_callers && w.name == "truncated_stacks"; });
  if (samples.total.samples == 0 && !samples.are_calls()) warnings.push_back(doubt("no_samples"));
  const std::string_view counter = samples.catalog->name(samples.counter);
  if (samples.time_capped) warnings.push_back(doubt("capped_cpu_time", counter));
  const double rate = ratio(1_s, samples.window) * static_cast<double>(samples.total.samples);
  if (samples.are_calls() && rate >= notable_calls && samples.total.samples >= notable_calls)
    warnings.push_back(doubt("probe_rate", counter, std::llround(rate)));
  if (samples.core_asked) warnings.push_back(doubt("all_cores", counter));
  if (!samples.other_counters.empty()) {
    warnings.push_back(doubt("other_counters", join(samples.other_counters, ", ")));
  }
  return warnings;
}

Report begin_report(const Samples& samples, const ProfileView& view) {
  Report report{
      .style = view.style, .json = samples_fields(samples).json(), .warnings = sample_warnings(samples)};
  if (view.style.format != Format::json) return report;
  if (!view.grouping.has(SortKey::symbol)) list_hot_spots(report, samples, {}, view.ranking);
  list_hot_spots(report, samples, view.grouping, view.ranking);
  return report;
}

Report flat_report(const Samples& samples, const ProfileView& view) {
  Report report = begin_report(samples, view);
  if (view.style.format != Format::json) list_hot_spots(report, samples, view.grouping, view.ranking);
  note_idle_samples(report, samples);
  return report;
}

Report tree_report(const Samples& samples, const std::vector<CallNode>& tree, Direction direction,
                   const ProfileView& view) {
  Report report = begin_report(samples, view);
  // Only -E cuts a tree short: a terminal does not.
  report.list({"tree", describe_samples(samples), view.style.row_limit ? "lines" : ""}, tree_rows(tree),
              [&](const TreeRow& row) { return tree_fields(row, samples, direction); });
  note_idle_samples(report, samples);
  if (samples.total.samples > 0 && !samples.has_callers) report.warnings.push_back(doubt("no_call_stacks"));
  return report;
}

Report comparison_report(const Samples& before, const Samples& after, const ProfileView& view) {
  Report report = begin_report(after, view);
  report.list(
      listing_of(view.grouping, "Self, before and after"), compare(before, after, view.grouping),
      [&](const Change& change) { return change_fields(change, view.grouping, before.time && after.time); });
  report.notes = {"Before: " + describe_samples(before), "After:  " + describe_samples(after)};
  report.json.set("baseline", samples_fields(before).json());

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
