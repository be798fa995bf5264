#include <fmt/core.h>
#include "cli/command.hpp"

#include "cli/doctor/diagnosis.hpp"
#include "cli/shared_options.hpp"
#include "common/base/strings.hpp"

namespace tsuite::cli::doctor_command {

namespace {

constexpr std::size_t detail_column = 32;

std::string_view status_name(Check::Status status) {
  if (status == Check::Status::ok) return "ok";
  return status == Check::Status::limited ? "limited" : "fails";
}

/// Wrapped rather than cut, as a table would do: a fix must be whole.
void add_wrapped(std::string line, std::string_view text, std::size_t width,
                 std::vector<std::string>& lines) {
  line.resize(detail_column - 1, ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (line.size() >= detail_column && line.size() + 1 + word.size() > width) {
      lines.push_back(std::exchange(line, std::string(detail_column + 1, ' ')));
    }
    line.append(" ").append(word);
  }
  lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
}

Json add_section(const char* title, const std::vector<Check>& checks, std::size_t width,
                 std::vector<std::string>& lines) {
  Json rows = Json::array();
  lines.emplace_back(title);
  for (const Check& check : checks) {
    add_wrapped(fmt::format("  {:<21}{}", check.subject, status_name(check.status)), check.detail, width,
                lines);
    if (!check.fix.empty()) add_wrapped("", "fix: " + check.fix, width, lines);
    rows.push(Json::object()
                  .set("name", check.subject)
                  .set("status", status_name(check.status))
                  .set("detail", Cell::known(check.detail).json())
                  .set("fix", Cell::known(check.fix).json()));
  }
  return rows;
}

Report render_diagnosis(const Diagnosis& diagnosis, std::size_t width) {
  Report report;
  report.json.set("checks", add_section("This machine", diagnosis.checks, width, report.notes));
  report.notes.emplace_back();
  report.json.set("commands", add_section("Commands", diagnosis.commands, width, report.notes));
  return report;
}

void declare(Options& options) {
  options.value("output,o", "FILE", "write to this file; its ending picks the format");
  options.value("format", "NAME", "table, json (default: table)");
}

int run(const Arguments& arguments) {
  Output output(output_settings(arguments, {Format::table, Format::json}));
  const Diagnosis diagnosis = diagnose(probe_machine());
  const Report report = render_diagnosis(diagnosis, output.style().width);
  output.write((output.format() == Format::json ? report.json.dump(true) : join(report.notes, "\n")) + "\n");
  output.flush();
  return diagnosis.any_command_fails() ? 1 : 0;
}

const Registration registration({
    .name = "doctor",
    .summary = "Say which commands will work here, and the fix for each that will not",
    .usage = "[OPTIONS]",
    .description =
        "Checks privilege, the kernel's settings, tracefs, tracepoints and limits, and changes nothing.\n"
        "Run it as you would run the other commands. The exit status is 1 if any of them cannot work.",
    .examples = "sudo tsuite doctor\n"
                "tsuite doctor --format json  # what works without root",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::doctor_command
