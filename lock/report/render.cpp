#include "lock/report/render.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "common/base/ranges.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "common/render/report/abbreviation.hpp"
#include "tasks/render.hpp"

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

constexpr std::size_t most_lines = 3;   // of each sort, under a row
constexpr double least_share = 0.05;    // of any line but the first
constexpr std::size_t text_width = 85;  // after the label and the share

std::string line(std::string_view label, Nanos time, const LockRow& row, std::string_view text) {
  return fmt::format("  {:<6}{:>4.0f}%  {}", label, 100 * (row.total == 0_ns ? 1 : ratio(time, row.total)),
                     text);
}

bool is_minor(std::size_t index, Nanos time, const LockRow& row) {
  return index == most_lines || (index > 0 && ratio(time, row.total) < least_share);
}

void add_threads(std::vector<ThreadShare>& threads, const std::vector<ThreadShare>& more) {
  const auto id_of = [](const ThreadShare& thread) {
    const ThreadName& name = thread.name;
    return std::tuple(name.tid, name.host_ids, name.folded, name.folded != 0 ? name.comm : std::nullopt);
  };
  std::map<decltype(id_of({})), std::size_t> places;
  for (std::size_t i = 0; i < threads.size(); ++i) places[id_of(threads[i])] = i;
  for (const ThreadShare& thread : more) {
    const auto [place, is_new] = places.try_emplace(id_of(thread), threads.size());
    if (is_new) {
      threads.push_back(thread);
    } else {
      threads[place->second].time += thread.time;
    }
  }
}

/// One party for each calling function, with the path of its longest stack.
std::vector<Party> by_caller(const std::vector<Party>& parties) {
  std::vector<Party> merged;
  std::map<std::tuple<std::string, bool, bool>, std::size_t> places;
  for (const Party& party : parties) {
    const auto [place, is_new] = places.try_emplace(
        {party.path.empty() ? "" : party.path.front(), party.inferred, party.holding}, merged.size());
    if (is_new) {
      merged.push_back(party);
      continue;
    }
    Party& into = merged[place->second];
    into.time += party.time;
    add_threads(into.threads, party.threads);
    // Only the callers that all of its stacks share are true of the whole.
    into.path.erase(
        std::mismatch(into.path.begin(), into.path.end(), party.path.begin(), party.path.end()).first,
        into.path.end());
  }
  sort_longest_first(merged);
  return merged;
}

/// "worker (907)", "worker x8", or "worker (907) +2".
std::string who(const std::vector<ThreadShare>& threads) {
  const ThreadShare& top =
      *std::max_element(threads.begin(), threads.end(),
                        [](const ThreadShare& a, const ThreadShare& b) { return a.time < b.time; });
  // Of folded threads it is not known how many were here.
  const bool countable =
      std::ranges::none_of(threads, [](const ThreadShare& thread) { return thread.name.folded != 0; });
  if (threads.size() == 1 && countable) return top.name.label();
  const bool alike = std::all_of(threads.begin(), threads.end(), [&](const ThreadShare& thread) {
    return thread.name.comm == top.name.comm;
  });
  if (!countable) return top.name.comm.value_or("") + (alike ? " threads" : " and others");
  return alike ? fmt::format("{} x{}", top.name.comm.value_or(""), threads.size())
               : fmt::format("{} +{}", top.name.label(), threads.size() - 1);
}

std::string who_and_where(const Party& party) {
  const std::string_view mark = party.inferred ? " (inferred)" : (party.holding ? " (still holding)" : "");
  std::string text = who(party.threads);
  for (std::size_t i = 0; i < party.path.size(); ++i) {
    const std::string longer = text + (i == 0 ? " in " : " < ") + party.path[i];
    if (i > 0 && longer.size() + mark.size() > text_width) break;
    text = longer;
  }
  return abbreviated(printable(text), text_width - mark.size()).append(mark);
}

void add_parties(std::vector<std::string>& lines, std::string_view label, const std::vector<Party>& parties,
                 const LockRow& row, const Catalog* stacks_from) {
  for (std::size_t i = 0; i < parties.size() && !is_minor(i, parties[i].time, row); ++i) {
    lines.push_back(line(label, parties[i].time, row, who_and_where(parties[i])));
    if (stacks_from == nullptr) continue;
    const std::vector<std::string> labels = stacks_from->labels(parties[i].stack);
    for (auto frame = labels.rbegin(); frame != labels.rend(); ++frame)
      lines.push_back(std::string(17, ' ') + *frame);
  }
}

/// The lines under a row: who waited where, and who made them wait.
std::vector<std::string> detail_lines(const LockRow& row, View view, const Catalog& catalog,
                                      bool whole_stacks, Nanos all_rows) {
  std::vector<std::string> lines;
  if (row.leeway.matters(row.total, all_rows)) lines.push_back(row.leeway.text(row.total));
  if (view != View::lock && view != View::name) {
    for (std::size_t i = 0; i < row.locks.size() && !is_minor(i, row.locks[i].time, row); ++i) {
      lines.push_back(line("lock", row.locks[i].time, row, row.locks[i].name));
    }
  }
  const Catalog* stacks_from = whole_stacks ? &catalog : nullptr;
  add_parties(lines, "waiter", whole_stacks ? row.waiters : by_caller(row.waiters), row, stacks_from);
  add_parties(lines, row.idle ? "waker" : "holder", whole_stacks ? row.holders : by_caller(row.holders), row,
              stacks_from);
  return lines;
}

Cell figure_cell(const LockRow& row, Field field, bool delays) {
  if (field == Field::wait_queued && !delays) return {};
  const std::optional<std::int64_t> figure = row.figure(field);
  if (!figure || field == Field::contended || field == Field::acquired) return figure;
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
  label += row.thread ? row.thread->label() : row.name;
  if ((view == View::name || view == View::lock) && row.lock_count > 1)
    label += fmt::format(" x{}", row.lock_count);
  if (row.idle && !(row.kind && is_idle(*row.kind))) label += " (idle)";
  return label;
}

Cell caller_of(const Party& party) { return party.path.empty() ? Cell() : Cell(party.path.front()); }

Json parties_json(const std::vector<Party>& parties, const Catalog& catalog, Side side) {
  return json_list(parties, [&](const Party& party) {
    Fields fields;
    fields.json_only("stack", catalog.labels(party.stack)).add("ns", party.time);
    if (side == Side::holders) fields.add("inferred", party.inferred);
    if (side == Side::waiters)
      fields.add("estimated_ns", party.leeway.less).add("maybe_more_ns", party.leeway.more);
    if (party.holding) fields.add("holding", true);
    const auto share_fields = [](const ThreadShare& thread) {
      return thread_fields(thread.name).add("ns", thread.time);
    };
    fields.add("caller", caller_of(party)).json_only("threads", json_list(party.threads, share_fields));
    return fields;
  });
}

/// Declares a row for the table, CSV and JSON.
class RowFields {
 public:
  RowFields(const LockResult& result, const Catalog& catalog, const ReportOptions& options, Format format,
            const LockRow& sum)
      : result_(result),
        catalog_(catalog),
        options_(options),
        format_(format),
        all_rows_(sum.total),
        figures_(options.fields) {
    using enum Field;
    if (format == Format::json) {
      figures_ = {contended, acquired, wait_total, wait_spin, wait_queued,
                  avg_wait,  wait_p99, wait_max,   wait_min};
    } else if (figures_.empty()) {
      figures_ = {contended, wait_total, wait_spin, avg_wait, wait_p99, wait_max};
      if (format == Format::table && sum.spinning == 0_ns) std::erase(figures_, wait_spin);
    }
  }

  Fields operator()(const LockRow& row) const {
    Fields fields = columns(row, row_label(row, result_.view), kind_label(row));
    if (format_ == Format::table)
      fields.details(detail_lines(row, result_.view, catalog_, options_.whole_stacks, all_rows_));
    if (format_ == Format::json) fields.merge(json_members(row));
    return fields;
  }
  Fields totals(const LockRow& sum) const { return columns(sum, "total", ""); }

 private:
  Fields columns(const LockRow& row, const std::string& label, const std::string& kind) const {
    Fields fields;
    fields.table_only(view_headings[raw(result_.view)].title, label)
        .add("name", row.name)
        .add("", result_.view == View::kind ? "" : "kind", kind)
        .csv_as("kind");
    for (const Field field : figures_) {
      const Heading& heading = field_headings[raw(field)];
      fields.add(heading.key, heading.title, figure_cell(row, field, result_.delays));
    }
    fields.add("address", Cell::address(row.address))
        .csv_only("tid", Cell::tid(row.thread.value_or(ThreadName{})))
        .csv_only("caller", row.waiters.empty() ? Cell() : caller_of(row.waiters.front()))
        .csv_only("holder_caller", row.holders.empty() ? Cell() : caller_of(row.holders.front()))
        .add("idle", row.idle)
        .add("estimated", row.estimated > 0_ns);
    return fields;
  }

  Fields json_members(const LockRow& row) const {
    constexpr std::array<std::string_view, 3> access_names = {"", "read", "write"};
    Fields fields = row.thread ? thread_fields(*row.thread) : Fields();
    fields.add("kind", Cell::known(row.kind ? kind_name(*row.kind) : ""))
        .add("access", Cell::known(access_names[raw(row.access)]))
        .add("runtime", Cell::known(row.runtime))
        .add("lock_count", row.lock_count)
        .add("failed", row.failed)
        .add("open_ended", row.open_ended)
        .add("wait_sleep_ns", row.total - row.spinning)
        .add("wait_p50_ns", row.waits.percentile(50))
        .add("estimated_ns", row.estimated)
        .add("maybe_more_ns", row.leeway.more)
        .json_only("waiters", parties_json(row.waiters, catalog_, Side::waiters))
        .json_only("holders", parties_json(row.holders, catalog_, Side::holders));
    if (options_.histograms) fields.json_only("histogram", histogram_json(row.waits));
    return fields;
  }

  const LockResult& result_;
  const Catalog& catalog_;
  const ReportOptions& options_;
  Format format_;
  Nanos all_rows_;
  std::vector<Field> figures_;
};

/// It took under a thousandth of one thread's time, and never a millisecond at once.
bool is_trivial(const LockRow& row, Nanos window) {
  return row.total < window / 1000 && row.longest().value_or(row.total) < 1_ms;
}

LockRow sum_of(const std::vector<LockRow>& rows) {
  LockRow sum;
  for (const LockRow& row : rows) sum.add(row);
  sum.estimated -= sum.sampled;
  return sum;
}

std::string trivial_note(const std::vector<LockRow>& trivial, const LockResult& result) {
  const LockRow sum = sum_of(trivial);
  const bool all = trivial.size() == result.rows.size();
  return fmt::format("{} {} of {} in all, in {} (-E {} shows all).",
                     all ? "Nothing is contended enough to matter:" : "Too small to matter:",
                     counted(sum.waits.count() + sum.open_ended, "wait"), format_duration(sum.total),
                     counted(trivial.size(), all ? "row" : "more row"), result.rows.size());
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
  const std::string unsure = format_share(ratio(sum.estimated + result.unread, sum.total + result.unread));
  const bool shows_user_locks =
      std::ranges::any_of(result.rows, [](const LockRow& row) { return !row.kind || !is_kernel(*row.kind); });
  if (result.unread_matters && (shows_user_locks || sum.estimated > 0_ns)) {
    notes.push_back(
        fmt::format("{}Stacks are estimated or missing for {} of what may be lock waits: {} has none.",
                    sum.estimated > 0_ns ? "~ " : "", unsure, format_duration(result.unread)));
  } else if (sum.estimated > 0_ns) {
    notes.push_back(fmt::format(
        "~ Stacks were sampled: for {} of the wait, the call site, or the user lock, is an estimate.",
        unsure));
  }
  if (sum.sampled > 0_ns)
    notes.emplace_back(
        "~ Goroutines were sampled: their waits are estimates with no counts. Go records no holder.");
  if (!result.lists_idle &&
      !std::ranges::all_of(result.tasks.waits, [](const auto& one) { return is_lock(one.reason); }))
    notes.emplace_back("Goroutines also waited for channels, timers or the network; --idle lists where.");
  const auto lacks_java_names = [](const LockRow& row) {
    return row.kind == LockKind::monitor &&
           row.waiters.front().path == std::vector{std::string(nameless_jit_code)};
  };
  if (std::any_of(result.rows.begin(), result.rows.end(), lacks_java_names)) {
    notes.emplace_back("For Java methods' names, trace the JVM with -p and --call-graph dwarf.");
  }
  return notes;
}

}  // namespace

Report lock_report(const LockResult& result, const Catalog& catalog, const ReportOptions& options,
                   const ReportStyle& style) {
  Report report{.style = style, .warnings = result.warnings};
  const LockRow sum = sum_of(result.rows);
  // The table says this in a footnote.
  if (sum.estimated > 0_ns && style.format != Format::table) {
    report.warnings.push_back(doubt("estimated_stacks:lock", format_share(ratio(sum.estimated, sum.total))));
  }
  if (holds_stacks(style.format)) {
    report.document = lock_profile(result, catalog, options.side, style).document();
    return report;
  }

  const RowFields describe(result, catalog, options, style.format, sum);
  Listing listing{.key = "locks", .row_noun = view_headings[raw(result.view)].key};
  if (result.rows.size() > 1) listing.totals = describe.totals(sum);
  report.json.set("by", view_names()[raw(result.view)]);
  std::vector<LockRow> notable;
  std::vector<LockRow> trivial;
  if (options.sums_trivial && style.format == Format::table) {
    for (const LockRow& row : result.rows)
      (is_trivial(row, result.window) ? trivial : notable).push_back(row);
  }
  if (trivial.empty() || !notable.empty())
    report.list(std::move(listing), trivial.empty() ? result.rows : notable, describe);
  const Fields idle = Fields()
                          .add("waits", result.idle.waits)
                          .add("threads", result.idle.threads)
                          .add("total_ns", result.idle.time);
  report.json.set("idle", result.user_locks ? idle.json() : Json());
  if (!trivial.empty()) report.notes.push_back(trivial_note(trivial, result));
  append(report.notes, notes_on(result, sum));
  if (style.format == Format::json)
    report.json.set("tasks", tasks::tasks_json(result.tasks, tasks::plain_namer(catalog), style.row_limit));
  if (style.format == Format::table && result.lists_idle)
    append(report.tables,
           tasks::site_tables(result.tasks, style.row_limit.value_or(result.tasks.waits.size())));
  if (options.histograms && style.format == Format::table) {
    for (const LockRow& row : top_rows(result, options.most_histograms)) {
      if (row.waits.count() != 0)
        report.tables.push_back(histogram_table(row_label(row, result.view), row.waits));
    }
  }
  return report;
}

}  // namespace tsuite::lock
