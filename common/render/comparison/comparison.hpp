// Two runs side by side: what got better, what got worse and what is new.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/render/profile/profile.hpp"
#include "common/render/report/report.hpp"

namespace tsuite {

/// What a report measured in one run, under names that mean the same in another.
struct Tally {
  /// Entries with the same three texts add up.
  struct Entry {
    std::string name;  // of threads, or of a lock
    std::string kind;  // what the time went to
    std::string site;
    Nanos time;
    /// More of it is bad. Not so for sleep, of which a faster program has more.
    bool harmful = true;
    bool exact = false;  // it is measured without stacks
  };

  std::string subject;  // "Lock waits"
  Nanos duration;
  Profile profile;
  std::vector<Entry> entries;
  /// Time without a stack, which may belong to any entry of the same name, or to any at all.
  std::map<std::string, Nanos> unplaced;
  Nanos unplaced_anywhere;
  bool only_harmful = false;  // the others count only where the other run finds them harmful
  std::vector<Warning> warnings;
};

struct Change {
  /// In the order in which they are counted for the reader.
  enum class Verdict : std::uint8_t { better, gone, worse, added, less, more, unsure, same };
  Tally::Entry before;  // both have the texts
  Tally::Entry after;
  Verdict verdict = Verdict::same;
  bool slight = false;  // in both runs
};

struct Comparison {
  std::string subject;
  Nanos before;  // the lengths of the runs
  Nanos after;
  std::vector<Change> changes;  // the largest first
  Profile difference;
  std::vector<Warning> warnings;
};

/// Goes by the time for each second of trace. Throws Error if either has no length.
Comparison compare(const Tally& before, Tally after);

/// A table, the rows of CSV, `baseline` in JSON, or the difference as a flame graph.
Report comparison_report(const Comparison& comparison, const ReportStyle& style);
/// JSON gains the comparison. In other formats it takes the report's place.
Report with_comparison(Report report, const std::optional<Comparison>& comparison, const ReportStyle& style);

/// Makes `after` the difference from `before`, scaled to the same length of trace.
void subtract_baseline(Profile& after, Nanos after_length, const Profile& before, Nanos before_length);
/// "post_entry < serve", from a call site's functions, innermost first.
std::string site_text(const std::vector<std::string>& functions);
Nanos per_second(Nanos time, Nanos duration);
/// "-40%" or "x12"; not known if there was nothing before.
Cell change_cell(std::optional<Nanos> before, std::optional<Nanos> after);

}  // namespace tsuite
