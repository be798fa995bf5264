#include "tests/support/recordings.hpp"

#include <fmt/core.h>

#include "common/event/summary.hpp"
#include "common/recording/reader.hpp"
#include "common/recording/writer.hpp"

namespace tsuite::test {
namespace {

/// Names the fields itself, so that it is a check on the recording's own table of them.
class Speller {
 public:
  explicit Speller(const Catalog* catalog) : catalog_(catalog) {}

  template <typename... Values>
  void say(const Values&... values) {
    ((text += text.empty() || text.back() == '\n' ? "" : " ", word(values)), ...);
  }

  void payload(const Payload& any) {
    std::visit(
        Overloaded{
            [&](const Switch& p) {
              say("switch", p.next, p.prev_comm, p.next_comm, p.prev_priority, p.next_priority, p.prev_state);
            },
            [&](const HalfSwitch& p) { say("half-switch", p.in, p.state); },
            [&](const Wakeup& p) { say("wakeup", p.wakee, p.comm, p.priority, p.target, p.phase); },
            [&](const Migrate& p) { say("migrate", p.moved, p.comm, p.priority, p.from, p.to); },
            [&](const Fork& p) { say("fork", p.child, p.comm, p.kind); },
            [&](const Exec& p) { say("exec", p.old_tid, p.path); },
            [&](const Exit& p) { say("exit", p.comm, p.priority); },
            [&](const LockBegin& p) { say("lock-begin", p.address, p.flags, p.symbol); },
            [&](const LockEnd& p) { say("lock-end", p.address, p.result); },
            [&](const LockRelease& p) { say("lock-release", p.address); },
            [&](const BlockIo& p) { say("block", p.sector, p.device, p.sectors, p.rwbs, p.error, p.phase); },
            [&](const CpuSample& p) {
              say("sample", p.period, p.weight, p.counter);
              if (p.argument != 0) say(p.argument);
            },
            [&](const SyscallEnter& p) { say("enter", p.first, p.second, p.third, p.name, p.parameters); },
            [&](const SyscallArguments& p) { say("arguments", p.fourth, p.fifth, p.sixth); },
            [&](const SyscallExit& p) { say("return", p.result, p.name, p.numbered); },
            [&](const Interrupt& p) { say("interrupt", p.number, p.name, p.tracepoint, p.phase, p.kind); },
            [&](const DescriptorName& p) { say("descriptor", p.since, p.descriptor, p.name); },
            [&](const Other& p) { say("other", p.name, p.text); },
            [&](const ThreadInfo& p) {
              say("thread", p.pid, p.local_tid, p.local_pid, p.local_parent, p.parent, p.comm, p.cgroup,
                  p.role);
            },
            [&](const Snapshot& p) { say("snapshot", p.state, p.cpu, p.priority); },
            [&](const SleeperStack& p) { say("sleeper", p.since); },
            [&](const DeviceName& p) { say("device", p.device, p.name); },
            [&](const CgroupStat& p) {
              say("cgroup", p.cgroup, p.quota_us, p.period_us, p.periods, p.throttled, p.throttled_periods);
            },
            [&](const Lost& p) { say("lost", p.hole.begin, p.hole.end, p.count); },
            [&](const Doubt& p) { say("doubt", p.name, p.message, p.count); },
            [&](const Mark& p) { say("mark", p.kind); },
            [&](const LockOwner& p) { say("lock-owner", p.since, p.owner); },
            [&](const SocketInfo& p) {
              say("socket", p.socket, p.peer_pid, p.rtt_us, p.retransmits, p.sent, p.received, p.role,
                  p.sent_last);
            },
            [&](const LimitStat& p) { say("limit", p.limit, p.hits, p.cgroup, p.device, p.kind); },
            [&](const CpuTimes& p) { say("cpu-times", p.interrupts, p.softirqs, p.stolen); },
            [&](const CommandLine& p) { say("command-line", p.text); },
            [&](const Rename& p) { say("rename", p.from, p.to); },
            [&](const RuntimeName& p) { say("runtime-name", p.name); },
            [&](const RuntimePause& p) {
              say("pause", p.span.begin, p.span.end, p.paused, p.pauses, p.cause);
            },
            [&](const TaskSample& p) {
              say("tasks", p.object, p.weight, p.tasks, p.unmoved, p.reason, p.name);
            },
            [&](const SavedStall& p) { say("saved-stall", p.span.begin, p.span.end); },
        },
        any);
  }

  std::string text;

 private:
  void word(const char* literal) { text += literal; }
  void word(std::string_view name) { text += fmt::format("'{}'", name); }
  void word(const std::string& name) { word(std::string_view(name)); }
  void word(Nanos time) { word(time.count()); }
  void word(NameId id) { id == NameId::none ? word("-") : word(catalog_->name(id)); }
  void word(StackId id) {
    if (id == StackId::none) return word("-");
    text += "stack";
    say(catalog_->stack(id).quality);
    for (const FrameId frame_id : catalog_->stack(id).frames) {
      const Frame& frame = catalog_->frame(frame_id);
      say("(", frame.address, frame.function, frame.offset, frame.module, frame.build_id, frame.space, ")");
    }
  }
  void word(CallId id) {
    if (id == CallId::none) return word("-");
    const Call& call = catalog_->call(id);
    text += "call";
    say(call.syscall, call.object, call.mapping, call.operation, call.expected, call.address, call.key_space,
        call.key_offset);
  }
  template <typename Item>
  void word(const std::vector<Item>& items) {
    text += "[";
    for (const Item& item : items) say(item);
    say("]");
  }
  template <typename Number>
  requires std::is_integral_v<Number> || std::is_enum_v<Number>
  void word(Number value) {
    if constexpr (std::is_enum_v<Number>) {
      word(raw(value));
    } else {
      text += std::to_string(+value);
    }
  }

  const Catalog* catalog_;
};

}  // namespace

std::string recording_of(std::span<const Event> events, const TraceInfo& info, const Catalog& catalog,
                         std::size_t chunk_events) {
  std::string bytes;
  recording::Writer writer([&](std::string_view more) { bytes += more; }, info, catalog);
  while (!events.empty()) {
    const std::size_t count = std::min(chunk_events, events.size());
    writer.add(events.first(count));
    writer.flush();
    events = events.subspan(count);
  }
  writer.finish();
  return bytes;
}

std::string recording_of(const Story& story, std::size_t chunk_events) {
  return recording_of(story.events, story.info, story.catalog, chunk_events);
}

ReadBack::ReadBack(std::string_view bytes) {
  const auto source = open_recording(Input::from_bytes("test.data", as_byte_span(bytes)), catalog);
  for (auto batch = source->next(); !batch.empty(); batch = source->next()) {
    events.insert(events.end(), batch.begin(), batch.end());
  }
  info = source->info();
}

std::vector<std::string> ReadBack::doubts() const {
  std::vector<std::string> texts;
  for (const Event& event : events) {
    if (const auto* doubt = event.as<Doubt>()) {
      texts.push_back(Warning{std::string(catalog.name(doubt->name)), doubt->count,
                              std::string(catalog.name(doubt->message))}
                          .text());
    }
  }
  return texts;
}

std::string spelled_out(std::span<const Event> events, const Catalog& catalog) {
  Speller speller(&catalog);
  for (const Event& event : events) {
    speller.say(event.time, event.cpu, event.context, event.rationed, event.tid);
    speller.payload(event.payload);
    speller.say(event.stack, event.call);
    speller.text += '\n';
  }
  return speller.text;
}

std::string spelled_out(const TraceInfo& info) {
  Speller speller(nullptr);
  speller.say(info.hostname, info.kernel, info.architecture, info.cpu_model, info.command_line,
              info.wall_time, info.cpus, info.features.bits, info.target.pids, info.target.tids,
              info.target.comms, info.target.cgroups, info.target_is_command, info.pid_namespace,
              info.marked_window);
  return speller.text + '\n';
}

}  // namespace tsuite::test
