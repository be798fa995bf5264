#include "offcpu/stack_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "offcpu/stack_doubts.hpp"

namespace tsuite::offcpu {
namespace {

using Kind = ProfileFrame::Kind;

template <typename Item>
std::span<const Item> limited(const std::vector<Item>& items, std::optional<std::size_t> limit) {
  return std::span(items).first(std::min(items.size(), limit.value_or(items.size())));
}

std::vector<std::string> names_of(const std::vector<ProfileFrame>& frames,
                                  std::string_view kernel_mark = "") {
  std::vector<std::string> names;
  names.reserve(frames.size());
  for (const ProfileFrame& frame : frames) {
    names.push_back(frame.in_kernel() ? frame.name + std::string(kernel_mark) : frame.name);
  }
  return names;
}

/// The waker explains only the blocked part of a wait, so the other parts stand on the sleeper's own stack.
void add_to_profile(const StackRow& row, Profile& profile) {
  profile.add(row.all_frames(), (row.times.blocked + row.times.unknown).count());
  std::vector<ProfileFrame> frames = row.sleeper_frames();
  frames.emplace_back();
  const auto add_leaf = [&](std::string_view name, Kind kind, Nanos time) {
    frames.back() = {std::string(name), kind};
    profile.add(frames, time.count());
  };
  add_leaf(pseudo_frame::run_queue, Kind::run_queue, row.times.run_queue);
  add_leaf(pseudo_frame::preempted, Kind::run_queue, row.times.preempted);
  add_leaf(pseudo_frame::on_cpu, Kind::on_cpu, row.times.running);
}

class StackRenderer {
 public:
  StackRenderer(const Timeline& timeline, const StackTimes& times, const StackRows& rows,
                const StackReportSettings& settings)
      : timeline_(timeline), times_(times), rows_(rows.rows), settings_(settings) {
    for (const StackRow& row : rows_) all_ += row.times;
  }

  auto document() const {
    Profile profile(title(), Profile::Unit::nanoseconds);
    profile.set_measure(wall() ? "wall" : "off_cpu");
    const std::span<const StackRow> rows = limited(rows_, settings_.row_limit);
    for (const StackRow& row : rows) add_to_profile(row, profile);

    if (rows.size() < rows_.size()) {
      profile.add_note(fmt::format("only the longest {} of {} stacks are shown", rows.size(), rows_.size()));
    }
    return profile.document(settings_.format);
  }

  Table table() const {
    Table table{.title = title() + ", by stack (leaf first)", .columns = columns(), .row_noun = "stacks"};
    for (const StackRow& row : rows_) {
      table.rows.push_back(
          {cells(row), settings_.format == Format::table ? details(row) : std::vector<std::string>()});
    }
    table.totals = cells({.comm = "total", .times = all_});
    return table;
  }

  Json json() const {
    const StackQuality quality = measure_quality(timeline_.catalog(), times_);
    Json threads = Json::array();
    for (const ThreadTimes& thread : limited(times_.threads, settings_.row_limit))
      threads.push(thread_json(thread));
    Json stacks = Json::array();
    for (const StackRow& row : limited(rows_, settings_.row_limit)) stacks.push(stack_json(row));
    return Json::object()
        .set("off_cpu_ns", quality.off_cpu)
        .set("estimated_ns", quality.estimated)
        .set("no_stack_ns", quality.no_stack)
        .set("truncated_ns", quality.truncated)
        .set("inferred_ns", quality.inferred)
        .set("threads", std::move(threads))
        .set("stacks", std::move(stacks));
  }

 private:
  bool wall() const { return settings_.analysis.wall; }

  std::string title() const {
    const std::string subject = wall() ? "Wall-clock time" : "Off-CPU time";
    return settings_.title.value_or(settings_.analysis.wakers ? subject + " and wakers" : subject);
  }

  /// Without wakeups, the time on the run queue is hidden in the blocked time.
  std::optional<Nanos> run_queue(const Times& times) const {
    if (timeline_.info().features.has(Feature::wakeups) || times.run_queue > 0_ns) return times.run_queue;
    return std::nullopt;
  }

  std::vector<Column> columns() const {
    std::vector<Column> columns = {{"THREAD", "", Column::Align::left},
                                   {"", "comm"},
                                   {"", "tid"},
                                   {"TOTAL", "total_ns"},
                                   {"SHARE", ""},
                                   {"WAITS", "waits"},
                                   {"BLOCKED", "blocked_ns"},
                                   {"RUNQUEUE", "runqueue_ns"},
                                   {"PREEMPTED", "preempted_ns"}};
    if (wall()) columns.insert(columns.end(), {{"ON CPU", "running_ns"}, {"", "unknown_ns"}});
    columns.insert(columns.end(), {{"", "estimated_ns"}, {"", "stack"}});
    if (settings_.analysis.wakers) columns.insert(columns.end(), {{"", "waker"}, {"", "waker_stack"}});
    return columns;
  }

  std::vector<Cell> cells(const StackRow& row) const {
    const Times& times = row.times;
    std::vector<Cell> cells = {Cell::text(row.thread_name()),
                               Cell::text(row.comm),
                               Cell::count(row.tid),
                               Cell::duration(times.total()),
                               Cell::share(ratio(times.total(), all_.total())),
                               Cell::count(times.waits),
                               Cell::duration(times.blocked),
                               Cell::duration(run_queue(times)),
                               Cell::duration(times.preempted)};
    if (wall()) cells.insert(cells.end(), {Cell::duration(times.running), Cell::duration(times.unknown)});
    cells.insert(cells.end(), {Cell::duration(times.estimated), stack_cell(row.stack)});
    if (settings_.analysis.wakers) {
      cells.push_back(row.waker ? Cell::text(row.waker->name) : Cell());
      cells.push_back(row.waker ? stack_cell(row.waker->stack) : Cell());
    }
    return cells;
  }

  static Cell stack_cell(const std::vector<ProfileFrame>& frames) {
    std::vector<std::string> names = names_of(frames, "_[k]");
    for (std::string& name : names) std::replace(name.begin(), name.end(), ';', ':');
    return Cell::text(join(names, ";"));
  }

  static std::vector<std::string> details(const StackRow& row) {
    std::vector<std::string> lines;
    const auto add_leaf_first = [&](const std::vector<ProfileFrame>& frames) {
      const std::vector<std::string> names = names_of(frames, " [k]");
      for (auto name = names.rbegin(); name != names.rend(); ++name) lines.push_back("    " + *name);
    };
    add_leaf_first(row.stack);
    if (row.waker) {
      lines.push_back("  waker: " + row.waker->name);
      add_leaf_first(row.waker->stack);
    }
    lines.emplace_back();
    return lines;
  }

  Json times_json(const Times& times) const {
    return Json::object()
        .set("waits", times.waits)
        .set("off_cpu_ns", times.off_cpu())
        .set("blocked_ns", times.blocked)
        .set("runqueue_ns", run_queue(times))
        .set("preempted_ns", times.preempted)
        .set("estimated_ns", times.estimated);
  }

  Json thread_json(const ThreadTimes& entry) const {
    const Thread& thread = *entry.thread;
    Json json =
        Json::object()
            .set("tid", thread.shown_tid())
            .set("pid", thread.shown_pid())
            .set("comm", thread.comm == NameId::none ? Json() : Json(timeline_.catalog().name(thread.comm)));
    json.merge(times_json(entry.times))
        .set("running_ns", entry.times.running)
        .set("unknown_ns", entry.times.unknown);
    if (wall()) json.set("wall_ns", entry.times.total());
    return json;
  }

  Json stack_json(const StackRow& row) const {
    Json json = Json::object().set("comm", row.comm).set("tid", row.tid).set("ns", row.times.total());
    json.merge(times_json(row.times));
    if (wall()) json.set("running_ns", row.times.running).set("unknown_ns", row.times.unknown);
    json.set("stack", names_of(row.stack));
    if (settings_.analysis.wakers) {
      json.set("waker",
               row.waker
                   ? Json::object().set("comm", row.waker->name).set("stack", names_of(row.waker->stack))
                   : Json());
    }
    return json;
  }

  const Timeline& timeline_;
  const StackTimes& times_;
  const std::vector<StackRow>& rows_;
  const StackReportSettings& settings_;
  Times all_;
};

}  // namespace

Report report_stacks(const Timeline& timeline, const StackTimes& times, const StackReportSettings& settings) {
  const StackRows rows = name_stacks(timeline.catalog(), times, settings.frames);
  const StackRenderer renderer(timeline, times, rows, settings);
  Report report;
  report.warnings = stack_warnings(timeline, settings.analysis, settings.frames, times, rows);
  if (settings.format == Format::json) {
    report.json = renderer.json();
  } else if (settings.format == Format::table || settings.format == Format::csv) {
    report.tables.push_back(renderer.table());
  } else {
    report.document = renderer.document();
  }
  return report;
}

}  // namespace tsuite::offcpu
