#include <fmt/core.h>

#include "cli/doctor/diagnosis.hpp"
#include "common/base/strings.hpp"

namespace tsuite::cli {
namespace {

constexpr std::size_t detail_column = 32;

std::string_view status_name(Finding::Status status) {
  if (status == Finding::Status::ok) return "ok";
  return status == Finding::Status::limited ? "limited" : "fails";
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

Json add_section(const char* title, const std::vector<Finding>& findings, std::size_t width,
                 std::vector<std::string>& lines) {
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json rows = Json::array();
  lines.emplace_back(title);
  for (const Finding& finding : findings) {
    add_wrapped(fmt::format("  {:<21}{}", finding.subject, status_name(finding.status)), finding.detail,
                width, lines);
    if (!finding.fix.empty()) add_wrapped("", "fix: " + finding.fix, width, lines);
    rows.push(Json::object()
                  .set("name", finding.subject)
                  .set("status", status_name(finding.status))
                  .set("detail", text_or_null(finding.detail))
                  .set("fix", text_or_null(finding.fix)));
  }
  return rows;
}

}  // namespace

Report render_diagnosis(const Diagnosis& diagnosis, std::size_t width) {
  Report report;
  report.json.set("checks", add_section("This machine", diagnosis.checks, width, report.notes));
  report.notes.emplace_back();
  report.json.set("commands", add_section("Commands", diagnosis.commands, width, report.notes));
  return report;
}

}  // namespace tsuite::cli
