#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/frames/names.hpp"
#include "common/timeline/folding.hpp"
#include "sched/blame/explanation.hpp"
#include "sched/latency/figures.hpp"
#include "sched/timehist/timehist.hpp"

namespace tsuite::sched {
namespace {

constexpr std::size_t time_width = 13;
constexpr std::size_t name_width = 24;
constexpr std::size_t line_width = 100;

/// "comm[tid/pid]". It is the name that gives way if that is too wide.
std::string task_name(const ThreadName& name, std::size_t width) {
  std::string comm = printable(name.comm.value_or("?"));
  const std::int32_t tid = name.tid.value_or(0);
  if (tid == 0) return comm;
  std::string ids = fmt::format("[{}/{}]", name.marked(tid), name.pid.value_or(0));
  if (name.pid.value_or(tid) == tid || display_width(comm) + ids.size() > width)
    ids = "[" + name.marked(tid) + "]";
  return shortened(comm, width - ids.size()) + ids;
}

/// Every stack ends in these, so they say nothing.
bool is_scheduler_frame(std::string_view label) {
  return has_trait(label, Frame::Space::kernel, trait::scheduler);
}

}  // namespace

TimehistRows::TimehistRows(const Timeline& timeline, const TimehistSettings& settings, Output& output)
    : timeline_(timeline),
      settings_(settings),
      output_(output),
      rows_(output, "events", fields_of({}).columns()) {}

void TimehistRows::on_wait(const Wait& wait) {
  if (last_run_ && last_run_->thread == wait.thread) write_unclaimed();
  LastWait& before = last_waits_[*wait.thread];
  before = {.wait = {wait.whole().length(), wait.open_begin}};
  if (wait.delayed) before.delay = {wait.queued.length(), is_open_ended(wait)};
}

void TimehistRows::on_gap(const Gap& gap) { last_waits_[*gap.thread] = {}; }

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
  if (run.thread != nullptr) entry.before = std::exchange(last_waits_[*run.thread], {});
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
  entry.other = name_or_idle(timeline_, handover.next);
  write(entry);
}

void TimehistRows::on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) {
  if (!settings_.wakeups || !(timeline_.shows(&wakee, waker.cpu) || timeline_.shows(waker.thread, waker.cpu)))
    return;
  write({.event = "wakeup",
         .time = time,
         .cpu = waker.cpu,
         .thread = &wakee,
         .other = waker.kind == Waker::Kind::interrupt ? ThreadName{.comm = "<interrupt>"}
                                                       : timeline_.name_of(waker.thread)});
}

void TimehistRows::on_migrate(Nanos time, const Thread& thread, Cpu from, Cpu to) {
  if (!settings_.migrations || !(timeline_.shows(&thread, from) || timeline_.shows(&thread, to))) return;
  write({.event = "migration", .time = time, .cpu = from, .thread = &thread, .to = to});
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

const Fields& TimehistRows::fields_of(const Entry& entry) {
  const bool table = output_.format() == Format::table;
  const ThreadName name = name_or_idle(timeline_, entry.thread);
  Fields& fields = row_.rewind();
  fields.add("event", entry.event)
      .add("time_ns", "TIME", Cell::timestamp(entry.time))
      .width(time_width)
      .add("cpu", "CPU", known_cpu(entry.cpu));
  if (table) {
    fields.table_only("TASK[TID/PID]", task_name(name, name_width)).width(name_width);
  } else {
    fields.thread(name);
  }
  fields.add("wait_ns", "WAIT TIME", entry.before.wait.cell())
      .add("delay_ns", "SCH DELAY", entry.before.delay.cell())
      .add("run_ns", "RUN TIME", entry.run.cell())
      .add("state", settings_.state ? (settings_.next ? "ST" : "STATE") : "",
           Cell::known(entry.state ? state_letters(*entry.state) : ""));
  if (table) {
    if (settings_.next) fields.table_only("NEXT", task_name(entry.other, settings_.state ? 18 : 22));
    fields.details(stack_lines(entry.stack));
    return fields;
  }
  std::optional<std::vector<std::string>> stack;
  if (entry.stack != StackId::none && settings_.max_stack > 0)
    stack = timeline_.catalog().labels(entry.stack);
  fields.add("other_tid", Cell::tid(entry.other))
      .add("other_comm", entry.other.comm)
      .add("to_cpu", known_cpu(entry.to))
      .csv_only("stack", stack ? Cell(join(*stack, ";")) : Cell())
      .json_only("stack", stack);
  return fields;
}

void TimehistRows::write(const Entry& entry) {
  if (written_ == output_.row_limit()) return;
  ++written_;
  if (output_.format() != Format::table || entry.event == "switch") return rows_.add(fields_of(entry));
  const ThreadName name = timeline_.name_of(entry.thread);
  const std::string cpu = Cell(known_cpu(entry.cpu)).display();
  const bool wakeup = entry.event == "wakeup";
  const std::string deed =
      wakeup ? "awakened: " + task_name(name, 40) : fmt::format("migrated: cpu {} => {}", cpu, entry.to);
  rows_.add(Fields().details(
      {fmt::format("{:>{}}  {:>3}  {}  {}", format_timestamp(entry.time), time_width, cpu,
                   padded(task_name(wakeup ? entry.other : name, name_width), name_width), deed)}));
}

void TimehistRows::on_fold(const Folding& folding) {
  if (last_run_ && folding.takes(last_run_->thread)) write_unclaimed();
  folding.forget(last_waits_);
}

}  // namespace tsuite::sched
