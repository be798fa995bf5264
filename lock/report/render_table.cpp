#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.hpp"
#include "lock/report/details.hpp"
#include "lock/report/render.hpp"

namespace tsuite::lock {
namespace {

struct Heading {
  const char* title;
  const char* key;
};

// In the order of Field, and of View.
constexpr std::array<Heading, 9> field_headings = {{{"contended", "contended"},
                                                    {"acquired", "acquired"},
                                                    {"total wait", "wait_total_ns"},
                                                    {"spinning", "wait_spin_ns"},
                                                    {"queued", "wait_queued_ns"},
                                                    {"mean", "wait_mean_ns"},
                                                    {"p99", "wait_p99_ns"},
                                                    {"max", "wait_max_ns"},
                                                    {"min", "wait_min_ns"}}};
constexpr std::array<Heading, 6> view_headings = {{{"lock", "locks"},
                                                   {"caller", "callers"},
                                                   {"thread", "threads"},
                                                   {"holder", "holders"},
                                                   {"kind", "kinds"},
                                                   {"lock", "names"}}};

constexpr std::size_t usual_histograms = 5;

Cell figure_cell(const LockRow& row, Field field, bool delays) {
  if (field == Field::wait_queued && !delays) return {};
  const std::optional<std::int64_t> figure = row.figure(field);
  if (!figure || field == Field::contended || field == Field::acquired) return Cell::count(figure);
  const bool at_least =
      row.open_ended != 0 &&
      (field == Field::wait_total || (field == Field::wait_max && row.longest() == row.longest_open));
  return Cell::duration(Nanos(*figure), at_least);
}

std::string kind_label(const LockRow& row) {
  const char* access = row.access == LockAccess::plain ? "" : (row.access == LockAccess::read ? ":R" : ":W");
  return std::string(row.kind ? kind_name(*row.kind) : "several") + access;
}

std::string row_label(const LockRow& row, View view) {
  std::string label = row.estimated > 0_ns ? "~" : "";
  label += row.thread ? thread_label(*row.thread) : row.name;
  if (view == View::name && row.lock_count > 1) label += fmt::format(" x{}", row.lock_count);
  if (row.idle && !(row.kind && is_idle(*row.kind))) label += " (idle)";
  return label;
}

Cell caller_cell(const std::vector<Party>& parties) {
  return parties.empty() || parties.front().path.empty() ? Cell() : Cell::text(parties.front().path.front());
}

std::vector<Column> columns_for(View view, const std::vector<Field>& fields) {
  constexpr auto left = Column::Align::left;
  std::vector<Column> columns = {{view_headings[raw(view)].title, "", left}, {"", "name", left}};
  columns.push_back({view == View::kind ? "" : "kind", "kind", left});
  for (const Field field : fields)
    columns.push_back({field_headings[raw(field)].title, field_headings[raw(field)].key});
  for (const char* key : {"address", "tid", "caller", "holder_caller", "idle", "estimated"})
    columns.push_back({"", key});
  return columns;
}

std::vector<Cell> cells_for(const LockRow& row, View view, const std::vector<Field>& fields, bool delays) {
  std::vector<Cell> cells = {Cell::text(row_label(row, view)), Cell::text(row.name),
                             Cell::text(kind_label(row))};
  for (const Field field : fields) cells.push_back(figure_cell(row, field, delays));
  cells.insert(cells.end(),
               {row.address ? Cell::text(fmt::format("{:#x}", *row.address)) : Cell(),
                row.thread ? Cell::count(row.thread->tid) : Cell(), caller_cell(row.waiters),
                caller_cell(row.holders), Cell::count(row.idle), Cell::count(row.estimated > 0_ns)});
  return cells;
}

LockRow sum_of(const std::vector<LockRow>& rows) {
  LockRow sum{.name = "total"};
  for (const LockRow& row : rows) {
    sum.waits.merge(row.waits);
    sum.failed += row.failed;
    sum.open_ended += row.open_ended;
    sum.total += row.total;
    sum.longest_open = std::max(sum.longest_open, row.longest_open);
    sum.spinning += row.spinning;
    sum.queued += row.queued;
    sum.estimated += row.estimated;
  }
  return sum;
}

std::vector<std::string> notes_on(const LockResult& result, const LockRow& sum) {
  std::vector<std::string> notes;
  if (result.filtered_out) {
    notes.emplace_back("The filter matched nothing: run without -L, -Y and -S to see every lock.");
  } else if (result.rows.empty()) {
    notes.emplace_back("No contention to report.");
  }
  if (result.idle.waits != 0) {
    const bool listed =
        std::any_of(result.rows.begin(), result.rows.end(), [](const LockRow& row) { return row.idle; });
    notes.push_back(fmt::format("Idle, not contention: {} in {} by {}{}.", format_duration(result.idle.time),
                                counted(result.idle.waits, "wait"), counted(result.idle.threads, "thread"),
                                listed ? ", listed above" : "; --idle lists them"));
  }
  if (sum.open_ended != 0) {
    notes.push_back(
        fmt::format("> {} crossed an edge of the trace: in the total and max, but not in the count.",
                    counted(sum.open_ended, "wait")));
  }
  if (sum.estimated > 0_ns) {
    notes.push_back(fmt::format(
        "~ Stacks were sampled: for {} of the wait, the call site, or the user lock, is an estimate.",
        format_share(ratio(sum.estimated, sum.total))));
  }
  const auto lacks_java_names = [](const LockRow& row) {
    return row.kind == LockKind::monitor &&
           row.waiters.front().path == std::vector{std::string(nameless_jit_code)};
  };
  if (std::any_of(result.rows.begin(), result.rows.end(), lacks_java_names)) {
    notes.emplace_back(
        "For Java methods' names, use -XX:+PreserveFramePointer and run 'jcmd PID Compiler.perfmap' first.");
  }
  return notes;
}

}  // namespace

Report lock_tables(const LockResult& result, const Catalog& catalog, const LockView& layout) {
  const LockRow sum = sum_of(result.rows);
  const std::vector<Field> fields = !layout.fields.empty()
                                        ? layout.fields
                                        : std::vector{Field::contended, Field::wait_total, Field::wait_spin,
                                                      Field::avg_wait,  Field::wait_p99,   Field::wait_max};
  Table table{.columns = columns_for(result.view, fields), .row_noun = view_headings[raw(result.view)].key};
  for (Column& column : table.columns) {
    if (layout.fields.empty() && sum.spinning == 0_ns && column.key == "wait_spin_ns") column.title.clear();
  }
  for (const LockRow& row : result.rows) {
    table.rows.push_back({cells_for(row, result.view, fields, result.delays),
                          detail_lines(row, result.view, catalog, layout.whole_stacks)});
  }
  if (result.rows.size() > 1) {
    table.totals = cells_for(sum, View::lock, fields, result.delays);
    table.totals[0] = Cell::text(sum.name);
    table.totals[2] = Cell::text("");
  }
  Report report{.notes = notes_on(result, sum)};
  report.tables.push_back(std::move(table));
  if (layout.histograms) {
    for (const LockRow& row : top_rows(result, layout.row_limit.value_or(usual_histograms))) {
      if (row.waits.count() != 0)
        report.tables.push_back(histogram_table(row_label(row, result.view), row.waits));
    }
  }
  return report;
}

}  // namespace tsuite::lock
