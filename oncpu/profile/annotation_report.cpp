#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "oncpu/profile/fields.hpp"
#include "oncpu/profile/profile_report.hpp"

namespace tsuite::oncpu {
namespace {

constexpr auto left = Column::Align::left;

Cell text_or_unknown(const std::optional<std::string>& text) { return text ? Cell::text(*text) : Cell(); }

/// The share and the samples, blank for an instruction that has none.
ProfileFields heat_fields(const Amount& self) {
  ProfileFields fields;
  fields.add("Share", "", self.samples == 0 ? Cell::text("") : Cell::share(self.share));
  return fields.add("Samples", "", self.samples == 0 ? Cell::text("") : Cell::count(self.samples));
}

void add_place(ProfileFields& fields, const std::optional<SourceLine>& place, bool in_table) {
  const bool known = place && place->line != 0;
  const std::string shown = known ? fmt::format("{}:{}", base_name(place->file), place->line) : "";
  fields.add(in_table ? "Line" : "", "", Cell::text(shown), left);
  fields.add("", "file", known ? Cell::text(place->file) : Cell());
  fields.add("", "line", known ? Cell::count(place->line) : Cell());
}

auto line_fields(const Annotation& annotation) {
  const bool inlines = std::any_of(annotation.lines.begin(), annotation.lines.end(),
                                   [](const AnnotatedLine& line) { return line.inlined_at.has_value(); });
  return [inlines](const AnnotatedLine& line) {
    ProfileFields fields = heat_fields(line.self);
    add_place(fields, line.place, true);
    fields.add(inlines ? "Inlined at" : "", "inlined_at", Cell::count(line.inlined_at));
    fields.add("", "inlined_function", line.inlined_at ? Cell::text(line.place.function) : Cell());
    return fields.add("Source", "source", text_or_unknown(line.text), left).add_amount("self", line.self);
  };
}

auto instruction_fields(const Annotation& annotation) {
  return [&annotation](const AnnotatedInstruction& instruction) {
    ProfileFields fields = heat_fields(instruction.self);
    add_place(fields, instruction.place, !annotation.lines.empty());
    fields.add("Offset", "offset", Cell::text(fmt::format("{:#x}", instruction.offset)));
    fields.add("Instruction", "instruction", text_or_unknown(instruction.text), left);
    return fields.add_amount("self", instruction.self);
  };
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
  const auto describe = instruction_fields(annotation);
  Table table{.title = "By instruction", .columns = describe({}).columns()};
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!shown[i]) continue;
    if (i > 0 && !shown[i - 1] && !table.rows.empty()) table.rows.back().details = {"  ..."};
    table.rows.push_back(describe(all[i]).row());
  }
  return table;
}

void add_tables(const Annotation& annotation, Report& report) {
  const std::string heading =
      fmt::format("{} in {}: {}, {} of the profile", annotation.function.name,
                  annotation.function.path.empty() ? "[unknown]" : annotation.function.module(),
                  counted(annotation.self.samples, "sample"), format_share(annotation.self.share));
  const std::size_t first = report.tables.size();
  if (!annotation.lines.empty())
    report.tables.push_back(fields_table(annotation.lines, line_fields(annotation)));
  report.tables.push_back(instruction_table(annotation));
  report.tables[first].title = heading;
}

/// The sampled instructions of all the functions.
Table csv_table(const std::vector<Annotation>& annotations) {
  Table table;
  for (const Annotation& annotation : annotations) {
    for (const AnnotatedInstruction& instruction : annotation.instructions) {
      if (instruction.self.samples == 0) continue;
      ProfileFields fields = instruction_fields(annotation)(instruction).add_function(annotation.function);
      table.columns = fields.columns();
      table.rows.push_back(fields.row());
    }
  }
  return table;
}

Json annotation_json(const Annotation& annotation) {
  return ProfileFields()
      .add_function(annotation.function)
      .add_amount("self", annotation.self)
      .json()
      .set("lines", annotation.lines.empty() ? Json() : json_of(annotation.lines, line_fields(annotation)))
      .set("instructions", json_of(annotation.instructions, instruction_fields(annotation)));
}

}  // namespace

Report annotation_report(const Samples& samples, const std::vector<Annotation>& annotations,
                         const ProfileView& layout) {
  Report report = flat_report(samples, layout);
  report.tables.clear();
  report.notes.clear();
  Json array = Json::array();
  for (const Annotation& annotation : annotations) {
    add_tables(annotation, report);
    array.push(annotation_json(annotation));
    for (const std::string& obstacle : annotation.obstacles) {
      report.warnings.push_back(doubt("annotation", annotation.function.name, obstacle));
    }
  }
  if (layout.format == Format::csv) report.tables = {csv_table(annotations)};
  report.json.set("annotations", std::move(array));
  return report;
}

}  // namespace tsuite::oncpu
