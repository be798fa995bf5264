#include "sched/export/perfetto.hpp"

#include <array>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"

namespace tsuite::sched {
namespace {

using protozero::pbf_writer;

// Field numbers, from Perfetto's protos/perfetto/trace.
enum TraceField : std::uint8_t { trace_packet = 1 };
enum PacketField : std::uint8_t {
  packet_ftrace = 1,
  packet_process_tree = 2,
  packet_timestamp = 8,
  packet_sequence = 10,
  packet_system_info = 45
};
enum BundleField : std::uint8_t { bundle_cpu = 1, bundle_event = 2 };
enum EventField : std::uint8_t {
  event_timestamp = 1,
  event_pid = 2,
  event_switch = 4,
  event_flags = 5,
  event_waking = 20,
  event_new_task = 235
};
enum SwitchField : std::uint8_t {
  prev_comm = 1,
  prev_pid,
  prev_prio,
  prev_state,
  next_comm,
  next_pid,
  next_prio
};
enum WakingField : std::uint8_t { waking_comm = 1, waking_pid, waking_prio, waking_success, waking_target };
enum NewTaskField : std::uint8_t { new_task_pid = 1, new_task_comm, new_task_flags };
enum TreeField : std::uint8_t { tree_process = 1, tree_thread };
enum ProcessField : std::uint8_t { process_pid = 1, process_parent, process_command };
enum ThreadField : std::uint8_t { thread_tid = 1, thread_name, thread_pid };
enum SystemField : std::uint8_t { system_utsname = 1 };
enum UtsnameField : std::uint8_t { uts_system = 1, uts_release = 3, uts_machine = 4 };

constexpr std::size_t bundle_bytes = std::size_t{32} * 1024;
constexpr std::uint32_t hardirq_flag = 0x08;
constexpr std::uint32_t softirq_flag = 0x10;
constexpr std::uint64_t clone_thread = 0x10000;

// Stand-ins for each CPU, with ids that no thread has. Without them such time would look idle.
constexpr std::int32_t first_unknown_tid = 9'000'000;
constexpr std::int32_t first_other_tid = 8'000'000;

/// As kernels since 4.14 report it.
std::int64_t state_bits(TaskState state) {
  constexpr std::array<std::int64_t, 11> bits = {0, 0x100, 1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 1};
  return bits.at(raw(state));
}

/// Perfetto reads state bits by the kernel's release, so it must be one that has those above.
std::string release_for(const std::string& kernel) {
  const std::vector<std::string_view> parts = split(kernel, '.');
  const bool modern = parts.size() > 2 && parse_integer<int>(parts[0]).value_or(0) >= 5;
  return modern ? valid_utf8(kernel) : "5.0.0-assumed";
}

}  // namespace

PerfettoWriter::PerfettoWriter(const Timeline& timeline, std::function<void(std::string_view)> write)
    : timeline_(timeline), write_(std::move(write)) {}

bool PerfettoWriter::shows(const Thread& thread) const {
  return thread.selected || thread.role == ThreadInfo::Role::tracer;
}

PerfettoWriter::Task PerfettoWriter::task_of(const Thread& thread, Priority priority) const {
  return {raw(thread.tid), timeline_.catalog().name(thread.comm),
          priority != no_priority ? priority : Task().priority};
}

PerfettoWriter::Lane& PerfettoWriter::lane_of(Cpu cpu) {
  if (cpu >= lanes_.size()) lanes_.resize(cpu + 1U);
  return lanes_[cpu];
}

void PerfettoWriter::add_switch(Cpu cpu, Nanos time, const Task& next) {
  Lane& lane = lane_of(cpu);
  if (lane.occupant.tid == 0 && next.tid == 0) return;
  {
    pbf_writer bundle(lane.events);
    pbf_writer event(bundle, bundle_event);
    event.add_int64(event_timestamp, time.count());
    event.add_int32(event_pid, lane.occupant.tid);
    pbf_writer change(event, event_switch);
    change.add_string(prev_comm, valid_utf8(lane.occupant.comm));
    change.add_int32(prev_pid, lane.occupant.tid);
    change.add_int32(prev_prio, lane.occupant.priority);
    change.add_int64(prev_state, state_bits(lane.leaves_as));
    change.add_string(next_comm, valid_utf8(next.comm));
    change.add_int32(next_pid, next.tid);
    change.add_int32(next_prio, next.priority);
  }
  lane.occupant = next;
  lane.leaves_as = next.tid == 0 ? TaskState::running : TaskState::blocked;
  flush(cpu, bundle_bytes);
}

void PerfettoWriter::on_run(const Run& run) {
  runs_without_cpu_ += run.cpu == no_cpu ? 1 : 0;
  if (run.cpu == no_cpu || !timeline_.shows(run.cpu)) return;
  const Task unknown{first_unknown_tid + run.cpu, "[unknown]"};
  Lane& lane = lane_of(run.cpu);
  if (lane.until > run.span.begin) return;
  if (lane.until && *lane.until < run.span.begin) add_switch(run.cpu, *lane.until, unknown);
  const bool shown = run.thread != nullptr && shows(*run.thread);
  Task next = run.unknown ? unknown : Task();
  if (run.thread != nullptr)
    next = shown ? task_of(*run.thread, run.priority) : Task{first_other_tid + run.cpu, "[other]"};
  add_switch(run.cpu, run.span.begin, next);
  if (shown)
    lane.leaves_as = run.end_state.value_or(run.span.end == timeline_.window().end ? TaskState::running
                                                                                   : TaskState::blocked);
  lane.until = run.span.end;
}

void PerfettoWriter::on_wait(const Wait& wait) {
  const Waker& waker = wait.waker;
  const Cpu cpu = waker.cpu != no_cpu ? waker.cpu : wait.cpu;
  const bool after_switch_out = wait.blocked.empty() && !wait.open_begin && !wait.newborn;
  if (!wait.delayed || (after_switch_out && wait.preempted()) || cpu == no_cpu) return;
  if (!shows(*wait.thread) || !timeline_.shows(wait.cpu)) return;
  const Task wakee = task_of(*wait.thread, wait.thread->priority);
  {
    pbf_writer bundle(lane_of(cpu).events);
    pbf_writer event(bundle, bundle_event);
    // Perfetto ignores a wakeup unless it sorts after the switch-out.
    event.add_int64(event_timestamp,
                    wait.queued.begin.count() + (after_switch_out && wait.queued.length() > 1_ns ? 1 : 0));
    event.add_int32(event_pid, waker.thread != nullptr ? raw(waker.thread->tid) : 0);
    if (waker.kind == Waker::Kind::interrupt)
      event.add_uint32(event_flags, waker.context == Context::softirq ? softirq_flag : hardirq_flag);
    // A birth tells Perfetto that a reused tid is another thread.
    if (wait.newborn && waker.thread != nullptr && wait.thread->pid != Tid::none) {
      parents_[*wait.thread] = raw(waker.thread->pid);
      pbf_writer birth(event, event_new_task);
      birth.add_int32(new_task_pid, wakee.tid);
      birth.add_string(new_task_comm, valid_utf8(wakee.comm));
      birth.add_uint64(new_task_flags, wait.thread->pid != wait.thread->tid ? clone_thread : 0);
    } else {
      pbf_writer waking(event, event_waking);
      waking.add_string(waking_comm, valid_utf8(wakee.comm));
      waking.add_int32(waking_pid, wakee.tid);
      waking.add_int32(waking_prio, wakee.priority);
      waking.add_int32(waking_success, 1);
      waking.add_int32(waking_target, wait.cpu != no_cpu ? wait.cpu : cpu);
    }
  }
  flush(cpu, bundle_bytes);
}

void PerfettoWriter::flush(Cpu cpu, std::size_t least_bytes) {
  std::string& events = lanes_[cpu].events;
  if (events.size() < least_bytes) return;
  if (!started_) write_system_info();
  std::string bundle;
  pbf_writer(bundle).add_uint32(bundle_cpu, cpu);
  write_packet(packet_ftrace, bundle + events);
  events.clear();
}

void PerfettoWriter::write_packet(std::uint32_t field, const std::string& message,
                                  std::optional<Nanos> time) {
  std::string bytes;
  {
    pbf_writer trace(bytes);
    pbf_writer packet(trace, trace_packet);
    if (time) packet.add_int64(packet_timestamp, time->count());
    packet.add_uint32(packet_sequence, 1);
    packet.add_message(field, message);
  }
  write_(bytes);
}

void PerfettoWriter::write_system_info() {
  started_ = true;
  std::string message;
  {
    pbf_writer system(message);
    pbf_writer names(system, system_utsname);
    names.add_string(uts_system, "Linux");
    names.add_string(uts_release, release_for(timeline_.info().kernel));
    names.add_string(uts_machine, valid_utf8(timeline_.info().architecture));
  }
  write_packet(packet_system_info, message);
}

void PerfettoWriter::write_process_tree(Nanos time) {
  std::map<Tid, const Thread*> latest;
  for (const Thread* thread : timeline_.threads()) {
    if (shows(*thread) && thread->pid != Tid::none) latest[thread->tid] = thread;
  }
  std::string message;
  pbf_writer tree(message);
  for (const auto& item : latest) {
    const Thread& thread = *item.second;
    const std::string comm = valid_utf8(timeline_.catalog().name(thread.comm));
    const bool leader = thread.pid == thread.tid;
    pbf_writer entry(tree, leader ? tree_process : tree_thread);
    if (leader) {
      entry.add_int32(process_pid, raw(thread.pid));
      entry.add_int32(process_parent, std::max(0, parents_[thread]));
      entry.add_string(process_command, comm);
    } else {
      entry.add_int32(thread_tid, raw(thread.tid));
      entry.add_string(thread_name, comm);
      entry.add_int32(thread_pid, raw(thread.pid));
    }
  }
  if (!message.empty()) write_packet(packet_process_tree, message, time);
}

void PerfettoWriter::on_window_end(Span window) {
  if (!started_) write_system_info();
  for (Cpu cpu = 0; cpu < static_cast<Cpu>(lanes_.size()); ++cpu) {
    // A slice has a length only once another switch ends it.
    if (lanes_[cpu].until) add_switch(cpu, *lanes_[cpu].until, Task());
    flush(cpu, 1);
  }
  write_process_tree(window.end);
}

std::vector<Warning> PerfettoWriter::warnings() const {
  std::vector<Warning> warnings;
  count_doubt(warnings, "runs_without_cpu", runs_without_cpu_);
  return warnings;
}

}  // namespace tsuite::sched
