#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "cli/inspect/event_name.hpp"
#include "cli/inspect/inventory.hpp"
#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/formats/counted_tracepoint.hpp"

namespace tsuite::cli {
namespace {

/// Events with the same key have the same name.
std::uint64_t key_of(const Event& event) {
  const std::uint64_t variety =
      std::visit(Overloaded{
                     [](const HalfSwitch& change) -> std::uint64_t { return raw(change.state); },
                     [](const Wakeup& wakeup) -> std::uint64_t { return raw(wakeup.phase); },
                     [](const Fork& fork) -> std::uint64_t { return raw(fork.kind); },
                     [](const BlockIo& io) -> std::uint64_t { return raw(io.phase); },
                     [](const CpuSample& sample) -> std::uint64_t { return raw(sample.counter); },
                     [](const SyscallEnter& call) -> std::uint64_t {
                       return raw(call.name) * 2ULL + (call.parameters == NameId::none ? 1 : 0);
                     },
                     [](const SyscallExit& call) -> std::uint64_t {
                       return raw(call.name) * 2ULL + (call.numbered ? 1 : 0);
                     },
                     [](const Interrupt& interrupt) -> std::uint64_t { return raw(interrupt.tracepoint); },
                     [](const Other& other) -> std::uint64_t { return raw(other.name); },
                     [](const auto&) -> std::uint64_t { return 0; },
                 },
                 event.payload);
  return variety << 8U | event.payload.index();
}

struct Use {
  std::string_view command;
  bool works = false;
  std::string_view lacking;  // what it needs or, if it works, what would let it say more
};

/// `tracepoints` is how many kinds the file has, if it has nothing but those that only `cpu report` can use.
std::vector<Use> uses_of(Features features, std::size_t tracepoints) {
  struct Need {
    bool met;
    std::string_view what;
  };
  const Need switches{features.has(Feature::switches), "sched_switch events"};
  const Need wakeups{features.has(Feature::wakeups), "sched_waking or sched_wakeup events"};
  const Need stacks{features.has(Feature::switch_stacks), "stacks at sched_switch"};
  const Need calls{features.has(Feature::calls), "futex calls, from tsuite record"};
  const Need locks{features.has(Feature::kernel_locks), "lock:contention_begin and _end events"};
  const Need block{features.has(Feature::block_io), "block_rq_issue and block_rq_complete events"};
  const Need samples{features.has(Feature::cpu_samples), "CPU samples"};
  const Need one_kind{tracepoints <= 1, "CPU samples, so -e must name a tracepoint"};

  const auto use = [](std::string_view command, Need need, std::initializer_list<Need> extras = {}) {
    if (!need.met) return Use{command, false, need.what};
    const Need* extra =
        std::find_if(extras.begin(), extras.end(), [](const Need& each) { return !each.met; });
    return Use{command, true, extra == extras.end() ? "" : extra->what};
  };
  return {
      use("sched latency", switches, {wakeups}),
      use("sched timehist", switches, {wakeups}),
      use("sched map", switches),
      use("export", switches),
      use("offcpu", switches.met ? stacks : Need{features.has(Feature::off_cpu_totals), switches.what},
          {wakeups}),
      use("why", switches, {wakeups, stacks}),
      use("lock report", {locks.met || calls.met, locks.what}, {locks, calls}),
      use("block latency", block),
      use("cpu report", {samples.met || tracepoints != 0, samples.what}, {one_kind}),
      use("syscall latency", {features.has(Feature::syscalls), "sys_enter and sys_exit events"},
          {switches, wakeups}),
      use("irq latency", {features.has(Feature::interrupts), "irq_handler, softirq or irq_vectors events"})};
}

std::string date_of(std::int64_t seconds) {
  const std::time_t time = seconds;
  std::tm parts{};
  std::array<char, 64> text{};
  if (seconds == 0 || gmtime_r(&time, &parts) == nullptr) return {};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

Table on_end(const Fields& fields) {
  Table table{.columns = {{"Trace", "", Column::Align::left}, {" ", "", Column::Align::left}}};
  const std::vector<Column> columns = fields.columns();
  const Row row = fields.row();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].title.empty() && row.cells[i].is_known())
      table.rows.push_back({{columns[i].title, row.cells[i]}});
  }
  return table;
}

Fields count_fields(const EventCount& kind) {
  return Fields()
      .add("name", "Event", kind.name)
      .add("count", "Count", kind.count)
      .add("with_stack", "With a stack", kind.with_stack);
}

Fields use_fields(const Use& use) {
  const std::string verdict =
      !use.works ? "no: it needs " : (use.lacking.empty() ? "yes" : "in part: it lacks ");
  return Fields()
      .add("command", "Report", use.command)
      .add("works", "Works", Cell(use.works).shown_as(verdict + std::string(use.lacking)))
      .align_left()
      .add("lacks", Cell::known(use.lacking));
}

}  // namespace

Fields trace_fields(const Timeline& timeline) {
  const TraceInfo& info = timeline.info();
  const TraceSummary summary = timeline.summary();
  const Span window = summary.window;
  const bool opened = window.begin != Nanos::max();
  std::uint64_t threads = 0;
  for (const Thread* thread : timeline.threads()) threads += thread->stands_for();
  const std::string lost = std::to_string(summary.lost_events);
  return Fields()
      .add("format", "Format", Cell::known(info.format))
      .add("recorded_at", "Recorded", Cell::known(date_of(info.wall_time)))
      .add("command_line", "Command", Cell::known(info.command_line))
      .add("target", "Target", Cell::known(join(info.target.as_options(), " ")))
      .add("hostname", "Host", Cell::known(info.hostname))
      .add("kernel", "Kernel", Cell::known(info.kernel))
      .add("architecture", "Architecture", Cell::known(info.architecture))
      .add("cpu_model", "CPU model", Cell::known(info.cpu_model))
      .table_only("CPUs", summary.cpus == 0 ? Cell() : Cell(summary.cpus))
      .table_only("Time", !opened ? Cell()
                                  : fmt::format("{}, from {} to {}", format_duration(window.length()),
                                                format_timestamp(window.begin), format_timestamp(window.end)))
      .add("begin_ns", opened ? Cell::timestamp(window.begin) : Cell())
      .add("end_ns", opened ? Cell::timestamp(window.end) : Cell())
      .add("thread_count", "Threads",
           Cell(threads).shown_as(
               fmt::format("{}{}", threads, info.pid_namespace ? ", seen from a PID namespace" : "")))
      .add("pid_namespace", info.pid_namespace)
      .table_only("Lost events",
                  !summary.lost_uncounted ? lost : (summary.lost_events == 0 ? "some" : lost + " or more"));
}

void Inventory::count(const Event& event) {
  const Span window = timeline_.window();
  if (!is_traced(event) || event.time < window.begin || event.time > window.end) return;
  if (!is_plain_tracepoint(event)) only_unread_tracepoints_ = false;
  EventCount& kind = kinds_[key_of(event)];
  if (kind.count++ == 0) kind.name = event_name(event, timeline_.catalog());
  if (event.stack != StackId::none) ++kind.with_stack;
}

Report Inventory::report(ReportStyle style) const {
  std::map<std::string, EventCount> by_name;
  EventCount total{"Total"};
  for (const auto& [key, kind] : kinds_) {
    for (EventCount* sum : {&by_name.try_emplace(kind.name, EventCount{kind.name}).first->second, &total}) {
      sum->count += kind.count;
      sum->with_stack += kind.with_stack;
    }
  }
  std::vector<EventCount> kinds;
  kinds.reserve(by_name.size());
  for (const auto& [name, kind] : by_name) kinds.push_back(kind);
  sort_largest_first(kinds, &EventCount::count);

  const Fields trace = trace_fields(timeline_);
  // JSON lists every event, whatever the limit.
  if (style.format == Format::json) style.row_limit.reset();
  Report report{.style = style, .tables = {on_end(trace)}, .json = trace.json()};
  report.list({.key = "events", .row_noun = "events", .totals = count_fields(total)}, kinds, count_fields);
  report.list({.key = "reports"},
              uses_of(timeline_.info().features, only_unread_tracepoints_ ? kinds.size() : 0), use_fields);
  return report;
}

}  // namespace tsuite::cli
