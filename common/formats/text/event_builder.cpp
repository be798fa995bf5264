#include "common/formats/text/event_builder.hpp"

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/formats/file_source.hpp"

namespace tsuite::text {
namespace {

using Kind = Tracepoint::Kind;

const Tracepoint& tracepoint_in(const EventLine& line) { return find_tracepoint(line.short_name()); }

bool is_sample(const EventLine& line) {
  return line.from_perf && line.has_colon && tracepoint_in(line).kind == Kind::other &&
         !EventSpelling(line.event).is_tracepoint();
}

}  // namespace

EventBuilder::EventBuilder(const ReadOptions& options, TraceInfo& info, Catalog& catalog)
    : symbolizer({.kallsyms = options.kallsyms, .symfs = options.symfs}, catalog),
      bodies(catalog),
      stack_lines(symbolizer, catalog),
      options_(options),
      info_(info),
      catalog_(catalog) {}

void EventBuilder::survey(const EventLine& line) {
  if (line.event == "PERF_RECORD_SWITCH") has_task_switch_records_ = true;
  if (is_sample(line)) counters_.declare(line.event);
  if (!line.has_time) return;
  const Tracepoint& tracepoint = tracepoint_in(line);
  Event event;
  if (tracepoint.kind != Kind::context_switch || !bodies.parse(tracepoint, line.body, event)) return;
  has_switch_events_ = true;
  if (!line.from_perf || event.tid == Tid::idle || line.tid == Tid::none) return;
  ids_differ_ += line.tid != event.tid ? 1 : -1;
  info_.pid_namespace = ids_differ_ > 0;
}

EventBuilder::CpuState& EventBuilder::cpu_state(Cpu cpu) {
  const std::size_t slot = cpu == no_cpu ? 0 : cpu + 1U;
  if (slot >= cpus_.size()) cpus_.resize(slot + 1);
  return cpus_[slot];
}

/// perf shows -1 for a thread that has been released, and in a PID namespace the ids of that namespace.
Tid EventBuilder::thread_of(const EventLine& line) {
  if (line.tid != Tid::none && !info_.pid_namespace) return line.tid;
  const Tid running = line.cpu == no_cpu ? Tid::none : cpu_state(line.cpu).running;
  const auto bound = host_ids_.find(line.tid);
  return running != Tid::none || bound == host_ids_.end() ? running : bound->second;
}

bool EventBuilder::add_event(const EventLine& line) {
  end_stack();
  Event event{.time = Nanos(static_cast<std::int64_t>(line.time)), .cpu = line.cpu, .context = line.context};
  if (line.made_up_time && line.event != off_cpu_event) return false;
  if (line.made_up_time) event.time = last_time_;
  last_time_ = event.time;
  event.tid = thread_of(line);
  if (line.event == "<stack" || line.event == "<user" || line.event == "kernel_stack" ||
      line.event == "user_stack") {
    // ftrace gives a stack a line of its own, after its event's.
    const Recent& last = cpu_state(line.cpu).last;
    if (last.event != nullptr && last.interruptions == interruptions_ && !cpu_state(line.cpu).lost &&
        events.holds(last.time) && last.event->tid == event.tid) {
      stack_owner_ = last;
    }
    if (line.event.find("user") != std::string_view::npos) stack_lines.begin_user_frames();
    return true;
  }
  if (!start_ && is_printk(line.event)) return true;
  if (line.event.starts_with("PERF_RECORD_")) return add_perf_record(line, event);
  if (is_sample(line)) {
    read_sample(line, event);
  } else if (!read_tracepoint(line, event)) {
    return false;
  }
  push(line, event);
  return true;
}

bool EventBuilder::read_tracepoint(const EventLine& line, Event& event) {
  const Tracepoint& tracepoint = tracepoint_in(line);
  if (tracepoint.kind == Kind::other || tracepoint.kind == Kind::cgroup_attach || !line.has_time) {
    event.payload = Other{catalog_.intern(EventSpelling(line.event).name),
                          options_.describe_other ? catalog_.intern(line.body) : NameId::none};
    if (line.from_perf && options_.counted) read_instruction(line.body, find_instruction(line.body), event);
    if (tracepoint.kind == Kind::other) return true;
    events_without_time += line.has_time ? 0U : 1U;
    if (!line.has_time) return true;
  }
  // Only a block event is read from its end, where perf may have added the instruction.
  const bool may_have_instruction = line.from_perf && tracepoint.kind == Kind::block;
  const std::string_view body =
      may_have_instruction ? trim(line.body.substr(0, find_instruction(line.body))) : line.body;
  if (!bodies.parse(tracepoint, body, event)) return false;
  if (tracepoint.kind == Kind::context_switch && line.cpu == no_cpu && !has_task_switch_records_) {
    ++switches_without_cpu;
    return true;
  }
  add_features(info_.features, tracepoint.kind, false);
  if (auto* begin = std::get_if<LockBegin>(&event.payload); begin != nullptr && !options_.kallsyms.empty()) {
    begin->symbol = symbolizer.kernel_data_symbol(begin->address);
  } else if (const Switch* change = event.as<Switch>(); change != nullptr && has_task_switch_records_) {
    // Tracing one task shows only its departures, and the records have its arrivals.
    event.payload = HalfSwitch{.in = false, .state = change->prev_state};
  }
  return true;
}

void EventBuilder::read_sample(const EventLine& line, Event& event) {
  CpuSample sample{.period = line.period.value_or(1), .counter = counters_.name_of(line.event)};
  if (line.period && EventSpelling(line.event).is_clock()) sample.weight = sample_weight(*line.period);
  event.payload = sample;
  info_.features.add(Feature::cpu_samples);
  if (line.event == off_cpu_event) info_.features.add(Feature::off_cpu_totals);
  // Without a call chain, the sampled instruction ends the line. The address of its data may come first.
  const std::size_t instruction = find_instruction(line.body);
  read_instruction(line.body, instruction == std::string_view::npos ? 0 : instruction, event);
}

void EventBuilder::read_instruction(std::string_view body, std::size_t at, Event& event) {
  if (at < body.size() && stack_lines.add(body.substr(at), options_.stacks))
    event.stack = stack_lines.take(StackId::none);
}

bool EventBuilder::add_perf_record(const EventLine& line, Event& event) {
  if (line.event == "PERF_RECORD_LOST") {
    if (!match_(line.body, "lost %d")) return false;
    add_remark({Remark::Kind::lost, line.cpu, match_.bits(0)});
    if (line.cpu == no_cpu) report_loss(no_cpu, event.time);
  } else if (line.event == "PERF_RECORD_EXIT" && has_task_switch_records_) {
    event.payload = HalfSwitch{.in = false, .state = TaskState::dead};
    push(line, event);
  } else if (line.event.starts_with("PERF_RECORD_SWITCH") && read_switch_record(line, event)) {
    info_.features.add(Feature::switches);
    push(line, event);
  }
  return true;
}

/// False if other lines tell of the same switch.
bool EventBuilder::read_switch_record(const EventLine& line, Event& event) {
  const bool runnable = line.body.starts_with("OUT preempt") || event.tid == Tid::idle;
  const TaskState state =
      line.tid == Tid::none ? TaskState::dead : (runnable ? TaskState::running : TaskState::blocked);
  if (line.event == "PERF_RECORD_SWITCH") {
    event.payload = HalfSwitch{.in = line.body.starts_with("IN"), .state = state};
    return event.tid > Tid::idle && (line.body.starts_with("IN") || !has_switch_events_);
  }
  if (has_switch_events_ || !match_(line.body, "OUT%s pid/tid: %d/%d") || !is_tid(match_.number(2)))
    return false;
  event.payload = Switch{.next = static_cast<Tid>(match_.number(2)), .prev_state = state};
  return event.tid != Tid::none;
}

/// ftrace's column has the name of the tid's last owner, so the column serves only where no switch gave a
/// name, or when it changes.
void EventBuilder::describe_thread(const EventLine& line, const Event& event) {
  if (event.tid <= Tid::idle || line.tid <= Tid::idle || !is_traced(event)) return;
  Known& known = threads_[event.tid];
  const Switch* change = event.as<Switch>();
  ThreadInfo facts;
  if (line.comm) {
    const std::size_t hash = hash_text(*line.comm);
    const bool changed = known.comm_hash ? *known.comm_hash != hash : !known.named;
    if (changed && (change == nullptr || change->prev_comm == NameId::none))
      facts.comm = catalog_.intern(*line.comm);
    known.comm_hash = hash;
  }
  const bool new_pid = line.pid > Tid::idle && std::exchange(known.pid, line.pid) != line.pid;
  if (!info_.pid_namespace) {
    if (new_pid) facts.pid = line.pid;
  } else if (std::exchange(known.line_tid, line.tid) != line.tid || new_pid) {
    host_ids_[line.tid] = event.tid;
    facts.local_tid = LocalTid{raw(line.tid)};
    facts.local_pid = LocalTid{raw(line.pid)};
  }
  if (facts.comm != NameId::none || facts.pid != Tid::none || facts.local_tid != LocalTid::none) {
    events.push({.time = event.time, .tid = event.tid, .payload = facts});
  }
}

void EventBuilder::push(const EventLine& line, const Event& event) {
  if (!start_) {
    start_ = event.time;
    if (overwritten_ != 0)
      events.push({.time = event.time, .payload = Lost{{event.time, event.time}, overwritten_}});
  }
  CpuState& cpu = cpu_state(event.cpu);
  // The header does not say which rings wrapped, and the marks that do can be turned off.
  if (cpu.last.event == nullptr && overwritten_ != 0 && event.time > *start_) cpu.lost = cpu.lost.value_or(0);
  report_loss(event.cpu, event.time);
  describe_thread(line, event);
  cpu.last = {&events.push(event), event.time, interruptions_, line.from_perf};
  if (line.from_perf) stack_owner_ = cpu.last;
  if (const Switch* change = event.as<Switch>()) {
    cpu.running = change->next;
    if (change->next_comm != NameId::none) threads_[change->next].named = true;
  } else if (const Fork* fork = event.as<Fork>()) {
    threads_.erase(fork->child);
  }
}

void EventBuilder::add_remark(const Remark& remark) {
  if (remark.kind == Remark::Kind::overwritten) overwritten_ = remark.count;
  if (remark.kind != Remark::Kind::lost && remark.kind != Remark::Kind::ring_started) return;
  std::optional<std::uint64_t>& lost = cpu_state(remark.cpu).lost;
  lost = lost.value_or(0) + remark.count;
}

void EventBuilder::report_loss(Cpu cpu, Nanos until) {
  CpuState& state = cpu_state(cpu);
  if (!state.lost) return;
  const Nanos from = std::min(until, state.last.event != nullptr ? state.last.time : start_.value_or(until));
  events.push({.time = from, .cpu = cpu, .payload = Lost{{from, until}, *state.lost}});
  state.lost.reset();
  state.running = Tid::none;
}

void EventBuilder::interrupt(bool after_blank_line) {
  if (stack_owner_.interruptions == interruptions_) stack_closed_ = after_blank_line;
  ++interruptions_;
}

bool EventBuilder::add_frame(std::string_view line) {
  if (stack_owner_.event != nullptr && stack_owner_.interruptions != interruptions_) {
    if (!stack_closed_ && line.starts_with('\t')) stack_lines.mark_truncated();
    end_stack();
  }
  return (stack_owner_.event != nullptr || line.find("=>") != std::string_view::npos) &&
         stack_lines.add(line, options_.stacks);
}

void EventBuilder::end_stack() {
  const Recent owner = std::exchange(stack_owner_, {});
  if (stack_lines.empty() || owner.event == nullptr) {
    stack_lines.clear();
    return;
  }
  Event& event = *owner.event;
  // ftrace gives the kernel's frames and the user's apart, where perf's chain is the whole stack.
  event.stack = stack_lines.take(owner.from_perf ? StackId::none : event.stack);
  const Kind kind =
      event.as<HalfSwitch>() != nullptr ? Kind::context_switch : tracepoint_of(event.payload).kind;
  if (switches_without_cpu == 0) add_features(info_.features, kind, true);
}

void EventBuilder::finish() {
  end_stack();
  for (std::size_t slot = 1; slot < cpus_.size() && start_; ++slot)
    report_loss(static_cast<Cpu>(slot - 1), Nanos::max());
}

}  // namespace tsuite::text
