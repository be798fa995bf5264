#include "common/render/comparison/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "common/base/error.hpp"
#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

using Verdict = Change::Verdict;

/// Of the larger figure. Two runs of one program commonly differ by less.
constexpr double least_change = 0.2;
/// A row is slight below this much in each second, or this part of the larger run's total.
constexpr Nanos least_rate = 1_ms;
constexpr std::int64_t least_part_of_all = 200;
/// The innermost function may only wrap the wait, and callers further out change with any refactoring.
constexpr std::size_t site_depth = 2;
/// Past this, a reader should know that the totals tell another story than the rates.
constexpr double unlike_lengths = 1.2;

constexpr std::array<std::string_view, raw(Verdict::same) + 1> verdict_names = {
    "better", "gone", "worse", "new", "less", "more", "unsure", "same"};

std::vector<Change> pair_up(const Tally& before, const Tally& after) {
  std::vector<Change> changes;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> places;
  for (const auto& [tally, side] : {std::pair(&after, &Change::after), std::pair(&before, &Change::before)}) {
    for (const Tally::Entry& entry : tally->entries) {
      const auto [place, fresh] = places.try_emplace({entry.name, entry.kind, entry.site}, changes.size());
      const Tally::Entry blank{entry.name, entry.kind, entry.site, {}, false, entry.exact};
      if (fresh) changes.push_back({blank, blank});
      Tally::Entry& sum = changes[place->second].*side;
      sum.time += entry.time;
      sum.harmful = sum.harmful || entry.harmful;
    }
  }
  std::erase_if(changes, [&](const Change& change) {
    return change.before.time + change.after.time == 0_ns ||
           (after.only_harmful && !change.before.harmful && !change.after.harmful);
  });
  return changes;
}

Nanos harmful_rate(const Tally& tally) {
  Nanos total;
  for (const Tally::Entry& entry : tally.entries) total += entry.harmful ? entry.time : 0_ns;
  return per_second(total, tally.duration);
}

/// A row in one run, for each second.
struct Rate {
  Rate(const Tally::Entry& entry, const Tally& tally) : value(per_second(entry.time, tally.duration)) {
    const auto own = tally.unplaced.find(entry.name);
    const Nanos unplaced = tally.unplaced_anywhere + (own != tally.unplaced.end() ? own->second : 0_ns);
    doubt = entry.exact ? 0_ns : per_second(unplaced, tally.duration);
  }

  Nanos value;
  Nanos doubt;  // how much more it may be
};

Verdict judge(const Rate& was, const Rate& now, bool harmful, Nanos least) {
  const bool grew = now.value > was.value;
  const Rate& low = grew ? was : now;
  const Rate& high = grew ? now : was;
  const Nanos change = high.value - low.value;
  if (change < least || ratio(change, high.value) < least_change) return Verdict::same;
  if (ratio(change - low.doubt, high.value) < least_change) return Verdict::unsure;
  if (!harmful) return grew ? Verdict::more : Verdict::less;
  if (low.value == 0_ns) return grew ? Verdict::added : Verdict::gone;
  return grew ? Verdict::worse : Verdict::better;
}

std::string headline(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (std::uint8_t verdict = 0; verdict < raw(Verdict::same); ++verdict) {
    const auto count = std::ranges::count(comparison.changes, Verdict{verdict}, &Change::verdict);
    if (count != 0) counts.push_back(fmt::format("{} {}", count, verdict_names[verdict]));
  }
  return fmt::format("{}, in the baseline ({}) and now ({}): {}", comparison.subject,
                     format_duration(comparison.before), format_duration(comparison.after),
                     counts.empty() ? "no notable change" : join(counts, ", "));
}

Fields change_fields(const Change& change, const Comparison& comparison) {
  const Nanos was = per_second(change.before.time, comparison.before);
  const Nanos now = per_second(change.after.time, comparison.after);
  const Tally::Entry& entry = change.after;
  Fields fields;
  fields.add("verdict", "VERDICT", verdict_names[raw(change.verdict)])
      .add("name", "NAME", entry.name)
      .add("kind", "WAIT", entry.kind)
      .add("site", Cell::known(entry.site))
      .add("baseline_per_second_ns", "BEFORE/S", was)
      .add("per_second_ns", "NOW/S", now)
      .table_only("CHANGE", change_cell(was, now))
      .add("baseline_ns", "BEFORE", change.before.time)
      .add("ns", "NOW", entry.time);
  if (!entry.site.empty()) fields.details({"         in " + entry.site});
  return fields;
}

std::vector<std::string> notes_on(const Comparison& comparison, std::size_t slight) {
  const auto has = [&](Verdict verdict) {
    return std::ranges::count(comparison.changes, verdict, &Change::verdict) != 0;
  };
  std::vector<std::string> notes;
  if (slight != 0) notes.push_back(fmt::format("Left out: {}, slight in both runs.", counted(slight, "row")));
  if (has(Verdict::less) || has(Verdict::more))
    notes.emplace_back("less, more: this wait may be idleness, so neither is good or bad in itself.");
  if (has(Verdict::unsure)) notes.emplace_back("unsure: time without a stack could account for the change.");
  const auto [shorter, longer] = std::minmax(comparison.before, comparison.after);
  if (ratio(longer, shorter) > unlike_lengths) {
    notes.emplace_back(
        "The runs differ in length, and verdicts go by the time in each second. If both did the same amount "
        "of work, compare the totals in the last two columns.");
  }
  return notes;
}

}  // namespace

std::string site_text(const std::vector<std::string>& functions) {
  const std::span<const std::string> innermost = first_of(functions, site_depth);
  return join({innermost.begin(), innermost.end()}, " < ");
}

Nanos per_second(Nanos time, Nanos duration) {
  return Nanos(std::lround(std::min(ratio(time, duration), 1e9) * 1e9));
}

Cell change_cell(std::optional<Nanos> before, std::optional<Nanos> after) {
  if (!before || !after || *before == 0_ns) return {};
  const double factor = ratio(*after, *before);
  return Cell::share(factor).shown_as(factor >= 10 ? fmt::format("x{:.0f}", factor)
                                                   : fmt::format("{:+.0f}%", (factor - 1) * 100));
}

void subtract_baseline(Profile& after, Nanos after_length, const Profile& before, Nanos before_length) {
  if (before_length <= 0_ns || after_length <= 0_ns) {
    throw Error(fmt::format("{} covers no time, so it cannot be scaled",
                            before_length <= 0_ns ? "the baseline" : "the trace"),
                "compare folded stacks with tsuite flame --diff");
  }
  after.compare_with(before, ratio(after_length, before_length));
  after.add_note(fmt::format("the baseline of {} is scaled to this run's {}", format_duration(before_length),
                             format_duration(after_length)));
}

Comparison compare(const Tally& before, Tally after) {
  subtract_baseline(after.profile, after.duration, before.profile, before.duration);
  Comparison comparison{after.subject, before.duration, after.duration, pair_up(before, after),
                        after.profile};
  const Nanos least =
      std::max(least_rate, std::max(harmful_rate(before), harmful_rate(after)) / least_part_of_all);
  for (Change& change : comparison.changes) {
    const Rate was(change.before, before);
    const Rate now(change.after, after);
    change.verdict = judge(was, now, change.before.harmful || change.after.harmful, least);
    change.slight = std::max(was.value, now.value) < least;
  }
  // What is surely good or bad comes first, and what did not change comes last, by its size.
  sort_largest_first(comparison.changes, [&](const Change& change) {
    const Nanos was = per_second(change.before.time, before.duration);
    const Nanos now = per_second(change.after.time, after.duration);
    const bool changed = change.verdict != Verdict::same;
    return std::tuple(change.verdict <= Verdict::added, changed,
                      std::max(was, now) - (changed ? std::min(was, now) : 0_ns));
  });
  return comparison;
}

Report comparison_report(const Comparison& comparison, const ReportStyle& style) {
  Report report{.style = style, .warnings = comparison.warnings};
  if (style.format == Format::svg) {
    report.document = comparison.difference.document();
    return report;
  }
  std::vector<Change> rows = comparison.changes;
  if (style.format == Format::table)
    report.notes = notes_on(comparison, std::erase_if(rows, std::mem_fn(&Change::slight)));
  report.json.set("duration_ns", comparison.before);
  report.list({.key = "rows", .title = headline(comparison), .row_noun = "rows"}, rows,
              [&](const Change& change) { return change_fields(change, comparison); });
  report.json = Json::object().set("baseline", std::move(report.json));
  return report;
}

Report with_comparison(Report report, const std::optional<Comparison>& comparison, const ReportStyle& style) {
  if (!comparison) return report;
  Report both = comparison_report(*comparison, style);
  both.json = std::move(report.json.merge(std::move(both.json)));
  both.warnings = append(report.warnings, both.warnings);
  return both;
}

}  // namespace tsuite
