#include "sched/blame/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/hash_map.hpp"
#include "common/base/ranges.hpp"
#include "common/base/text.hpp"

namespace tsuite::sched {
namespace {

constexpr std::size_t most_lines = 5;
constexpr double least_share = 0.01;

std::string describe_holder(const Culprit& culprit) {
  if (!culprit.thread) return "behind many threads, each with a small part";
  const ThreadName& name = *culprit.thread;
  if (culprit.uncounted) {
    return culprit.processes > 1 || !name.pid
               ? "behind threads named " + name.comm.value_or("?")
               : fmt::format("behind threads of {} ({})", name.comm.value_or("?"), name.marked(*name.pid));
  }
  if (culprit.processes > 1)
    return fmt::format("behind {} processes named {}", culprit.processes, name.comm.value_or("?"));
  if (culprit.threads == 1) return "behind " + name.label();
  return fmt::format("behind {} threads of {} ({})", culprit.threads, name.comm.value_or("?"),
                     name.marked(name.pid.value_or(name.tid.value_or(0))));
}

std::string describe(const Culprit& culprit, bool with_priority) {
  const std::string cpu = culprit.cpu == no_cpu ? "" : fmt::format("CPU {}", culprit.cpu);
  switch (culprit.cause) {
    case Share::Cause::thread: {
      std::string text = describe_holder(culprit) + (cpu.empty() ? "" : " on " + cpu);
      if (with_priority && culprit.priority != no_priority) text += ", " + priority_text(culprit.priority);
      return text;
    }
    case Share::Cause::throttled:
      return "throttled (inferred) by the quota of " + culprit.cgroup.value_or("a cgroup out of sight");
    case Share::Cause::idle: return "while " + (cpu.empty() ? "its CPU" : cpu) + " was idle";
    case Share::Cause::unknown: break;
  }
  return "unknown: the trace does not show who had the CPU";
}

std::string line(Nanos part, Nanos total, const std::string& text) {
  return fmt::format("{:>8} {:>8}  {}", format_share(ratio(part, total)), format_duration(part), text);
}

Culprit culprit_of(const Share& share, const Timeline& timeline) {
  Culprit culprit{.cause = share.cause, .cpu = share.cpu, .priority = share.priority, .time = share.time};
  if (share.thread != nullptr) culprit.thread = timeline.name_of(share.thread);
  culprit.uncounted = share.thread != nullptr && share.thread->folded != 0;
  if (share.cgroup != NameId::none) culprit.cgroup = timeline.catalog().name(share.cgroup);
  return culprit;
}

/// One culprit for each process, or for each name of a process.
std::vector<Culprit> grouped(const Split& split, const Timeline& timeline, const Leaders& leaders,
                             bool by_name) {
  std::vector<Culprit> culprits;
  HashMap<std::uint32_t, std::size_t> places;
  HashMap<std::uint32_t, bool> seen_leaders;
  for (const Share& share : split.shares) {
    if (share.thread == nullptr) {
      culprits.push_back(culprit_of(share, timeline));
      continue;
    }
    const Thread& leader = leaders.of(*share.thread);
    const bool new_process = seen_leaders.try_emplace(leader.index).second;
    const auto [place, fresh] =
        places.try_emplace(by_name ? raw(leader.comm) : leader.index, culprits.size());
    if (fresh) {
      culprits.push_back(culprit_of(share, timeline));
      continue;
    }
    Culprit& group = culprits[place->second];
    group.thread = timeline.name_of(&leader);
    group.time += share.time;
    ++group.threads;
    group.uncounted = group.uncounted || share.thread->folded != 0;
    group.processes += new_process ? 1 : 0;
    if (group.cpu != share.cpu) group.cpu = no_cpu;
    if (group.priority != share.priority) group.priority = no_priority;
  }
  sort_longest_first(culprits);
  return culprits;
}

}  // namespace

ThreadName name_or_idle(const Timeline& timeline, const Thread* thread) {
  return thread != nullptr ? timeline.name_of(thread) : ThreadName{.tid = 0, .comm = "<idle>"};
}

std::optional<int> known_cpu(Cpu cpu) { return cpu == no_cpu ? std::nullopt : std::optional<int>(cpu); }

std::optional<int> known_priority(Priority priority) {
  return priority == no_priority ? std::nullopt : std::optional<int>(priority);
}

std::string priority_text(Priority priority) {
  if (priority < 0) return "deadline";
  return priority < 100 ? fmt::format("real-time {}", 99 - priority) : fmt::format("nice {}", priority - 120);
}

Explanation explain(const Split& split, const Timeline& timeline, const Leaders& leaders) {
  Explanation result{
      .total = split.total, .other_cpu_idle = split.other_cpu_idle, .estimated = split.estimated};
  for (const Share& share : split.shares) result.by_thread.push_back(culprit_of(share, timeline));
  result.by_process = grouped(split, timeline, leaders, false);
  if (result.by_process.size() > most_lines) result.by_process = grouped(split, timeline, leaders, true);
  return result;
}

std::vector<std::string> explanation_lines(const Explanation& explanation, bool with_priority) {
  std::vector<std::string> lines;
  const Nanos total = explanation.total;
  Nanos rest = total;
  for (const Culprit& culprit : explanation.by_process) {
    const bool last = lines.size() + 1 == explanation.by_process.size();
    const bool minor = !lines.empty() && ratio(culprit.time, total) < least_share;
    if (!last && (lines.size() == most_lines || minor)) {
      lines.push_back(
          line(rest, total, fmt::format("{} smaller causes", explanation.by_process.size() - lines.size())));
      break;
    }
    lines.push_back(line(culprit.time, total, describe(culprit, with_priority)));
    rest -= culprit.time;
  }
  if (total > 0_ns) {
    lines.push_back(fmt::format("{:19}another CPU was idle for {} of this{}", "",
                                format_share(ratio(explanation.other_cpu_idle, total)),
                                explanation.estimated ? "; the shares are estimates" : ""));
  }
  return lines;
}

Fields explanation_fields(const Explanation& explanation, bool with_priority) {
  return Fields()
      .json_only("blame", json_list(explanation.by_thread, culprit_fields))
      .json_only("other_cpu_idle_ns", explanation.other_cpu_idle)
      .json_only("blame_estimated", explanation.estimated)
      .details(explanation_lines(explanation, with_priority));
}

Fields culprit_fields(const Culprit& culprit) {
  const ThreadName name = culprit.thread.value_or(ThreadName());
  Fields fields;
  fields.add("cause", cause_name(culprit.cause))
      .add("tid", Cell::tid(name))
      .csv_as("cause_tid")
      .json_only("pid", name.pid)
      .add("comm", name.comm)
      .csv_as("cause_comm")
      .csv_only("cause_cgroup", culprit.cgroup)
      .add("ns", culprit.time)
      .json_only("cpu", known_cpu(culprit.cpu))
      .json_only("priority", known_priority(culprit.priority));
  if (culprit.cause == Share::Cause::throttled)
    fields.json_only("cgroup", culprit.cgroup).json_only("inferred", true);
  return fields;
}

PerThread<const Thread*> Leaders::find_all(const Timeline& timeline) {
  const auto key_of = [](const Thread& thread) {
    return thread.local_pid != LocalTid::none ? -std::int64_t{raw(thread.local_pid)}
                                              : std::int64_t{raw(thread.pid)};
  };
  const auto leads = [](const Thread& thread) { return thread.shown_pid() == thread.shown_tid(); };
  const std::vector<const Thread*> threads = timeline.threads();
  HashMap<std::int64_t, const Thread*> current;
  PerThread<const Thread*> leaders;
  // A thread may be seen before its leader.
  for (const Thread* thread : threads) {
    if (leads(*thread)) current.try_emplace(key_of(*thread), thread);
  }
  for (const Thread* thread : threads) {
    if (leads(*thread)) current[key_of(*thread)] = thread;
    leaders[*thread] =
        thread->shown_pid() ? current.try_emplace(key_of(*thread), thread).first->second : thread;
  }
  return leaders;
}

const Thread& Leaders::of(const Thread& thread) const {
  if (!leaders_) leaders_ = find_all(timeline_);
  const Thread* const* leader = leaders_->find(thread);
  return leader != nullptr && *leader != nullptr ? **leader : thread;
}

}  // namespace tsuite::sched
