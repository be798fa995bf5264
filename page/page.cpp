#include "page/page.hpp"

#include <fmt/core.h>

#include <set>

#include "common/base/text.hpp"
#include "common/render/svg/flame_layout.hpp"
#include "page/assets/assets.hpp"

namespace tsuite::page {
namespace {

/// Of the text in one table. Rows past it are counted and left out.
constexpr std::size_t table_budget = 150'000;
constexpr std::size_t longest_text = 2'000;

/// The page can neither load nor send anything.
constexpr std::string_view skeleton = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tsuite {}</title>
<style>
{}</style></head><body>
<noscript>This report is drawn by the scripts inside it, so it needs JavaScript.</noscript>
<script type="application/json" id="data">{}</script>
<script>
{}</script>
</body></html>
)";

std::string shown(std::string_view text) { return shortened(printable(text), longest_text); }

/// Each cell is its text, and the value that it sorts by.
Json row_json(const Table& table, const std::vector<Cell>& cells, std::size_t& bytes) {
  Json row = Json::array();
  for (std::size_t at = 0; at < std::min(cells.size(), table.columns.size()); ++at) {
    if (table.columns[at].title.empty()) continue;
    const std::string text = shortened(cells[at].display(), longest_text);
    bytes += text.size();
    row.push(std::move(Json::array().push(text).push(cells[at].is_text() ? Json() : cells[at].json())));
  }
  return row;
}

Json table_json(const Table& table) {
  Json columns = Json::array();
  for (const Column& column : table.columns) {
    if (column.title.empty()) continue;
    columns.push(Json::object()
                     .set("title", column.title)
                     .set("key", column.key)
                     .set("text", column.align == Column::Align::left));
  }
  Json rows = Json::array();
  std::size_t bytes = 0;
  std::size_t made = 0;
  for (; made < table.rows.size() && bytes < table_budget; ++made) {
    std::vector<std::string> details;
    for (const std::string& line : table.rows[made].details)
      bytes += details.emplace_back(shown(line)).size();
    rows.push(
        Json::object().set("cells", row_json(table, table.rows[made].cells, bytes)).set("details", details));
  }
  return Json::object()
      .set("title", shown(table.title))
      .set("columns", std::move(columns))
      .set("rows", std::move(rows))
      .set("totals", row_json(table, table.totals, bytes))
      .set("left_out", table.rows.size() - made + table.rows_not_made);
}

Json view_json(const View& view) { return Json::object().set("id", view.id).set("title", view.title); }

Json doubts_json(const std::vector<Warning>& warnings) {
  Json doubts = Json::array();
  std::set<std::string> seen;
  for (const Warning& warning : warnings) {
    if (!seen.insert(warning.text()).second) continue;
    doubts.push(Json::object()
                    .set("name", warning.name)
                    .set("text", shown(warning.text()))
                    .set("minor", warning.minor));
  }
  return doubts;
}

Json about_json(Fields about, const TraceSummary& trace) {
  about.table_only("Events", trace.events);
  if (trace.cost) about.table_only("Cost to tsuite", trace.cost->text());
  const std::vector<Column> columns = about.columns();
  const Row row = about.row();
  Json facts = Json::object();
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (!columns[at].title.empty() && row.cells[at].is_known())
      facts.set(columns[at].title, shortened(row.cells[at].display(), longest_text));
  }
  return facts;
}

/// With no "<" in it, nothing can end the element that holds the data, or begin a comment there.
std::string inert(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (const char letter : json)
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return text;
}

std::string concatenated(std::initializer_list<std::string_view> files) {
  std::string text;
  for (const std::string_view file : files) text += file;
  return text;
}

}  // namespace

void Page::add_tables(const View& view, const Report& report) {
  Json tables = Json::array();
  for (const Table& table : report.tables) tables.push(table_json(table));
  std::vector<std::string> notes;
  notes.reserve(report.notes.size());
  for (const std::string& note : report.notes) notes.push_back(shown(note));
  sheets_.push(view_json(view)
                   .set("tables", std::move(tables))
                   .set("notes", notes)
                   .set("doubts", doubts_json(report.warnings)));
  append(doubts_, report.warnings);
}

void Page::add_flame(const View& view, const Profile& profile) {
  const CallTree& tree = profile.tree();
  const FlameFrames selected = select_flame_frames(tree, {});
  HashMap<CallTree::Index, std::int64_t> numbers;
  Json names = Json::array();
  Json kinds = Json::array();
  Json frames = Json::array();
  for (const FlameFrame& frame : selected.kept) {
    const auto [number, fresh] = numbers.try_emplace(frame.frame, numbers.size());
    if (fresh) {
      names.push(shown(tree.frames()[frame.frame].name));
      kinds.push(raw(tree.frames()[frame.frame].kind));
    }
    frames.push(frame.depth).push(number->second).push(frame.total).push(frame.before);
  }
  flames_.push(view_json(view)
                   .set("heading", shown(profile.title()))
                   .set("unit", shown(profile.folded_unit()))
                   .set("compare", profile.is_comparison())
                   .set("notes", profile.notes())
                   .set("left_out", selected.over_budget)
                   .set("names", std::move(names))
                   .set("kinds", std::move(kinds))
                   .set("frames", std::move(frames)));
}

void Page::add_comparison(const Comparison& comparison) {
  add_tables(changes_view, comparison_report(comparison, tables_style));
  add_flame(difference_flame, comparison.difference);
  warn(comparison.warnings);
}

Report Page::report() && {
  Report report{.warnings = printed_};
  report.document = [page = std::move(*this)](const TraceSummary& trace) { return page.html(trace); };
  return report;
}

std::string Page::html(const TraceSummary& trace) const {
  using namespace assets;
  std::vector<Warning> doubts = trace.warnings;
  const std::string data = Json(data_)
                               .set("command", command_)
                               .set("start_ns", trace.window.empty() ? 0_ns : trace.window.begin)
                               .set("duration_ns", std::max(trace.window.length(), 0_ns))
                               .set("about", about_json(about_, trace))
                               .set("doubts", doubts_json(append(doubts, doubts_)))
                               .set("sheets", sheets_)
                               .set("flames", flames_)
                               .dump();
  // A script may use those before it as it loads, and any other later.
  return fmt::format(
      skeleton, command_, concatenated({theme_css, layout_css, views_css}), inert(data),
      concatenated({data_js, dom_js, chains_js, findings_js, threads_js, graph_js, lanes_js, lane_painter_js,
                    picked_js, timeline_js, flame_tree_js, flame_js, tables_js, about_js, shell_js}));
}

}  // namespace tsuite::page
