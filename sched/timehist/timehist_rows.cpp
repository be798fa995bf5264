#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "sched/blame/explanation.hpp"
#include "sched/latency/figures.hpp"
#include "sched/timehist/timehist.hpp"

namespace tsuite::sched {
namespace {

constexpr std::size_t time_width = 13;
constexpr std::size_t name_width = 24;
constexpr std::size_t line_width = 100;

constexpr std::array<const char*, 14> record_keys = {"event",     "time_ns",    "cpu",      "tid",    "pid",
                                                     "comm",      "wait_ns",    "delay_ns", "run_ns", "state",
                                                     "other_tid", "other_comm", "to_cpu",   "stack"};

std::vector<Column> columns_for(const TimehistSettings& settings, Format format) {
  constexpr auto left = Column::Align::left;
  constexpr auto right = Column::Align::right;
  std::vector<Column> columns;
  if (format != Format::table) {
    for (const char* key : record_keys) columns.push_back({"", key});
    return columns;
  }
  columns = {{"TIME", "", right, time_width},
             {"CPU"},
             {"TASK[TID/PID]", "", left, name_width},
             {"WAIT TIME"},
             {"SCH DELAY"},
             {"RUN TIME"}};
  if (settings.state) columns.push_back({settings.next ? "ST" : "STATE", "", left});
  if (settings.next) columns.push_back({"NEXT", "", left});
  return columns;
}

/// Every stack ends in these, so they say nothing.
bool is_scheduler_frame(std::string_view label) {
  return label == "schedule" || label == "__schedule" || label.starts_with("preempt_schedule");
}

}  // namespace

TimehistRows::TimehistRows(const Timeline& timeline, const TimehistSettings& settings, Output& output)
    : timeline_(timeline),
      settings_(settings),
      output_(output),
      rows_(output, "events", columns_for(settings, output.format())) {}

void TimehistRows::on_wait(const Wait& wait) {
  if (last_run_ && last_run_->thread == wait.thread) write_unclaimed();
  Prelude& prelude = preludes_[*wait.thread];
  prelude = {.wait = {wait.whole().length(), wait.open_begin}};
  if (wait.delayed) prelude.delay = {wait.queued.length(), is_open_ended(wait)};
}

void TimehistRows::on_gap(const Gap& gap) { preludes_[*gap.thread] = {}; }

TimehistRows::Entry TimehistRows::entry_of(const Run& run) {
  Entry entry{.event = "switch",
              .time = run.span.end,
              .cpu = run.cpu,
              .thread = run.thread,
              .state = run.end_state,
              .stack = run.end_stack};
  if (!run.unknown)
    entry.run = {run.span.length(),
                 run.thread != nullptr ? !run.switched_in : run.span.begin == timeline_.window().begin};
  if (run.thread != nullptr) entry.prelude = std::exchange(preludes_[*run.thread], {});
  return entry;
}

void TimehistRows::on_run(const Run& run) {
  write_unclaimed();
  last_run_ = run;
}

void TimehistRows::on_window_end(Span /*window*/) { write_unclaimed(); }

/// A trace of switch records has Runs that end in a switch, but no Handovers.
void TimehistRows::write_unclaimed() {
  if (last_run_ && last_run_->end_state && timeline_.shows(last_run_->thread, last_run_->cpu))
    write(entry_of(*last_run_));
  last_run_.reset();
}

void TimehistRows::on_handover(const Handover& handover) {
  // After a hole, a thread may leave a CPU that it was not known to have.
  Run run{
      .thread = handover.prev, .span = {handover.time, handover.time}, .cpu = handover.cpu, .unknown = true};
  if (last_run_ && last_run_->thread == handover.prev && last_run_->cpu == handover.cpu) run = *last_run_;
  last_run_.reset();
  Entry entry = entry_of(run);
  if (!timeline_.shows(handover.cpu) ||
      !(handover.prev != nullptr ? handover.prev->selected : settings_.idle))
    return;
  if (handover.prev != nullptr) entry.state = handover.prev_state;
  entry.other = handover.next;
  entry.other_kind = "<idle>";
  write(entry);
}

void TimehistRows::on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) {
  if (!settings_.wakeups || !(timeline_.shows(&wakee, waker.cpu) || timeline_.shows(waker.thread, waker.cpu)))
    return;
  write({.event = "wakeup",
         .time = time,
         .cpu = waker.cpu,
         .thread = &wakee,
         .other = waker.thread,
         .other_kind = waker.kind == Waker::Kind::interrupt ? "<interrupt>" : ""});
}

void TimehistRows::on_migrate(Nanos time, const Thread& thread, Cpu from, Cpu to) {
  if (!settings_.migrations || !(timeline_.shows(&thread, from) || timeline_.shows(&thread, to))) return;
  write({.event = "migration", .time = time, .cpu = from, .thread = &thread, .to = to});
}

/// "comm[tid/pid]". It is the name that gives way if that is too wide.
std::string TimehistRows::task_name(const Thread* thread, std::string_view otherwise, std::size_t width) {
  if (thread == nullptr) return std::string(otherwise.empty() ? "?" : otherwise);
  const ThreadName name = timeline_.name_of(thread);
  const std::string comm = printable(name.comm.value_or("?"));
  std::string ids = fmt::format("[{}/{}]", name.marked(*name.tid), name.pid.value_or(0));
  if (name.pid.value_or(*name.tid) == name.tid || display_width(comm) + ids.size() > width)
    ids = "[" + name.marked(*name.tid) + "]";
  return shortened(comm, width - ids.size()) + ids;
}

/// Leaf first, as perf has it.
std::vector<std::string> TimehistRows::stack_lines(StackId stack) const {
  std::vector<std::string> lines;
  if (stack == StackId::none) return lines;
  std::vector<std::string> labels = timeline_.catalog().labels(stack);
  while (!labels.empty() && is_scheduler_frame(labels.back())) labels.pop_back();
  const std::string indent(time_width + 9, ' ');
  for (std::size_t i = 0; i < std::min(labels.size(), settings_.max_stack); ++i) {
    const std::string frame = (i == 0 ? "" : " <- ") + printable(labels[labels.size() - 1 - i]);
    if (lines.empty() || display_width(lines.back() + frame) > line_width) lines.push_back(indent);
    lines.back() += frame;
  }
  return lines;
}

Row TimehistRows::table_row(const Entry& entry) {
  if (entry.event != "switch") {
    const bool wakeup = entry.event == "wakeup";
    const std::string subject = wakeup ? task_name(entry.other, entry.other_kind, name_width)
                                       : task_name(entry.thread, "", name_width);
    const std::string deed =
        wakeup ? "awakened: " + task_name(entry.thread, "", 40)
               : fmt::format("migrated: cpu {} => {}", Cell::count(known_cpu(entry.cpu)).display(), entry.to);
    return {{},
            {fmt::format("{:>{}}  {:>3}  {}  {}", format_timestamp(entry.time), time_width,
                         Cell::count(known_cpu(entry.cpu)).display(), padded(subject, name_width), deed)}};
  }
  const auto cell = [](const Measure& measure) { return Cell::duration(measure.time, measure.at_least); };
  Row row{{Cell::timestamp(entry.time), Cell::count(known_cpu(entry.cpu)),
           Cell::text(task_name(entry.thread, "<idle>", name_width)), cell(entry.prelude.wait),
           cell(entry.prelude.delay), cell(entry.run)},
          stack_lines(entry.stack)};
  if (settings_.state) row.cells.push_back(entry.state ? Cell::text(state_letters(*entry.state)) : Cell());
  if (settings_.next)
    row.cells.push_back(Cell::text(task_name(entry.other, entry.other_kind, settings_.state ? 18 : 22)));
  return row;
}

/// The cells of `record_keys`, but for the stack.
std::vector<Cell> TimehistRows::record(const Entry& entry) const {
  const auto tid = [](const Thread* thread, std::string_view kind) {
    if (thread != nullptr) return Cell::count(thread->shown_tid());
    return kind == "<idle>" ? Cell::count(0) : Cell();
  };
  const auto comm = [&](const Thread* thread, std::string_view kind) {
    if (thread == nullptr) return kind.empty() ? Cell() : Cell::text(kind);
    return thread->comm != NameId::none ? Cell::text(timeline_.catalog().name(thread->comm)) : Cell();
  };
  return {Cell::text(entry.event),
          Cell::timestamp(entry.time),
          Cell::count(known_cpu(entry.cpu)),
          tid(entry.thread, "<idle>"),
          entry.thread != nullptr ? Cell::count(entry.thread->shown_pid()) : Cell(),
          comm(entry.thread, "<idle>"),
          Cell::duration(entry.prelude.wait.exact()),
          Cell::duration(entry.prelude.delay.exact()),
          Cell::duration(entry.run.exact()),
          entry.state ? Cell::text(state_letters(*entry.state)) : Cell(),
          tid(entry.other, entry.other_kind),
          comm(entry.other, entry.other_kind),
          Cell::count(known_cpu(entry.to))};
}

void TimehistRows::write(const Entry& entry) {
  if (written_ == output_.row_limit()) return;
  ++written_;
  if (output_.format() == Format::table) return rows_.add(table_row(entry));
  std::vector<Cell> cells = record(entry);
  std::optional<std::vector<std::string>> stack;
  if (entry.stack != StackId::none && settings_.max_stack > 0)
    stack = timeline_.catalog().labels(entry.stack);
  if (output_.format() == Format::csv) {
    cells.push_back(stack ? Cell::text(join(*stack, ";")) : Cell());
    return rows_.add(Row{std::move(cells)});
  }
  Json json = Json::object();
  for (std::size_t i = 0; i < cells.size(); ++i) json.set(record_keys.at(i), cells[i].json());
  rows_.add(json.set("stack", stack));
}

}  // namespace tsuite::sched
