#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "oncpu/profile/profile_report.hpp"

namespace tsuite::oncpu {
namespace {

/// The share and the samples, blank for an instruction that has none; and the line, under `line_title`.
Fields position_fields(const Amount& self, const std::optional<SourceLine>& place, const char* line_title) {
  const bool known = place && place->line != 0;
  const Cell none = Cell().shown_as("");
  return Fields()
      .table_only("Share", self.samples == 0 ? none : Cell::share(self.share))
      .table_only("Samples", self.samples == 0 ? none : self.samples)
      .table_only(line_title, known ? fmt::format("{}:{}", base_name(place->file), place->line) : "")
      .add("file", known ? place->file : Cell())
      .add("line", known ? place->line : Cell());
}

auto line_fields(const Annotation& annotation) {
  const bool inlines = std::any_of(annotation.lines.begin(), annotation.lines.end(),
                                   [](const AnnotatedLine& line) { return line.inlined_at.has_value(); });
  return [inlines](const AnnotatedLine& line) -> Fields {
    return position_fields(line.self, line.place, "Line")
        .add("inlined_at", inlines ? "Inlined at" : "", line.inlined_at)
        .add("inlined_function", line.inlined_at ? line.place.function : Cell())
        .add("source", "Source", line.text)
        .merge(amount_fields("self", line.self));
  };
}

Fields instruction_fields(const AnnotatedInstruction& instruction, bool line_column = false) {
  return position_fields(instruction.self, instruction.place, line_column ? "Line" : "")
      .add("offset", Cell::address(instruction.offset))
      .table_only("Offset", Cell().shown_as(fmt::format("{:#x}", instruction.offset)))
      .add("instruction", "Instruction", instruction.text)
      .merge(amount_fields("self", instruction.self));
}

/// Only the neighbourhood of each sample, since a function can be thousands of instructions long.
Table instruction_table(const Annotation& annotation) {
  constexpr std::size_t context = 4;
  const auto& all = annotation.instructions;
  std::vector<bool> shown(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].self.samples == 0) continue;
    for (std::size_t near = i - std::min(i, context); near <= i + context && near < all.size(); ++near)
      shown[near] = true;
  }
  const bool line_column = !annotation.lines.empty();
  Table table{.title = "By instruction", .columns = instruction_fields({}, line_column).columns()};
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!shown[i]) continue;
    if (i > 0 && !shown[i - 1] && !table.rows.empty()) table.rows.back().details = {"  ..."};
    table.rows.push_back(instruction_fields(all[i], line_column).row());
  }
  return table;
}

void add_tables(const Annotation& annotation, Report& report) {
  const std::string heading =
      fmt::format("{} in {}: {}, {} of the profile", annotation.function.name,
                  annotation.function.path.empty() ? "[unknown]" : annotation.function.module(),
                  counted(annotation.self.samples, "sample"), format_share(annotation.self.share));
  const std::size_t first = report.tables.size();
  if (!annotation.lines.empty()) report.tables.push_back(table_of(annotation.lines, line_fields(annotation)));
  report.tables.push_back(instruction_table(annotation));
  report.tables[first].title = heading;
}

/// The sampled instructions of all the functions.
Table csv_table(const std::vector<Annotation>& annotations) {
  Table table;
  for (const Annotation& annotation : annotations) {
    for (const AnnotatedInstruction& instruction : annotation.instructions) {
      if (instruction.self.samples == 0) continue;
      const Fields fields = instruction_fields(instruction).merge(function_fields(annotation.function));
      table.columns = fields.columns();
      table.rows.push_back(fields.row());
    }
  }
  return table;
}

Fields annotation_fields(const Annotation& annotation) {
  const auto describe = [](const AnnotatedInstruction& one) { return instruction_fields(one); };
  return function_fields(annotation.function)
      .merge(amount_fields("self", annotation.self))
      .json_only("lines",
                 annotation.lines.empty() ? Json() : json_list(annotation.lines, line_fields(annotation)))
      .json_only("instructions", json_list(annotation.instructions, describe));
}

}  // namespace

Report annotation_report(const Samples& samples, const std::vector<Annotation>& annotations,
                         const ProfileView& view) {
  Report report = begin_report(samples, view);
  report.list({.key = "annotations", .in_table = false, .in_csv = false}, annotations, annotation_fields);
  if (view.style.format == Format::csv) report.tables = {csv_table(annotations)};
  for (const Annotation& annotation : annotations) {
    if (view.style.format == Format::table) add_tables(annotation, report);
    for (const std::string& obstacle : annotation.obstacles) {
      report.warnings.push_back(doubt("annotation", annotation.function.name, obstacle));
    }
  }
  return report;
}

}  // namespace tsuite::oncpu
