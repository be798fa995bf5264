#include "common/capture/stream/census.hpp"

#include <algorithm>

#include "common/base/strings.hpp"

namespace tsuite {
namespace {

bool among(const std::vector<LocalTid>& ids, LocalTid id) {
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

}  // namespace

Census::Census(StreamParts& parts, CpuCgroups& cgroups)
    : parts_(parts), cgroups_(cgroups), with_cgroups_(parts.plan.features.has(Feature::cgroups)) {}

NameId Census::cgroup_of(LocalTid pid, LocalTid tid) {
  const std::optional<std::string> path = with_cgroups_ ? cgroups_.of_thread(pid, tid) : std::nullopt;
  if (!path) return NameId::none;
  cgroups_.watch(*path);
  return parts_.catalog.intern(*path);
}

std::vector<ProcThread> Census::take(const std::vector<LocalTid>& tracer_pids) {
  const Target& target = parts_.target;
  Roster& roster = parts_.roster;
  const std::vector<LocalTid> family = with_descendants(target.pids);
  const Nanos began = parts_.merger.released_until();
  std::vector<ProcThread> threads;
  for (const LocalTid pid : list_processes()) {
    const bool tracer = among(tracer_pids, pid);
    const bool in_family = among(family, pid);
    for (const LocalTid tid : list_threads(pid)) {
      const std::optional<ProcThread> thread = read_thread(pid, tid);
      if (!thread) continue;
      const Nanos now = monotonic_now();
      using Role = ThreadInfo::Role;
      ThreadInfo facts{.pid = roster.stream_id(pid),
                       .parent = roster.stream_id(thread->parent),
                       .comm = parts_.catalog.intern(thread->comm),
                       .cgroup = cgroup_of(pid, tid),
                       .role = tracer ? Role::tracer : (thread->kernel ? Role::kernel : Role::user)};
      if (roster.two_ids()) {
        facts.local_tid = tid;
        facts.local_pid = pid;
        facts.local_parent = thread->parent;
      }
      const bool chosen =
          !tracer && (in_family || among(target.tids, tid) || target.matches_comm(thread->comm) ||
                      target.matches_cgroup(parts_.catalog.name(facts.cgroup)));
      if (!is_final(thread->state)) roster.add(pid, tid, chosen);
      if (chosen && !is_final(thread->state)) parts_.recruits.push_back(tid);
      // Without the right to trace it, nothing more will be heard of another thread.
      if (!parts_.plan.cpu_wide && !chosen) continue;
      // The facts go before every event, so that children born during the census inherit them.
      parts_.merger.add({.time = began, .tid = roster.stream_id(tid), .payload = facts});
      parts_.merger.add({.time = now,
                         .tid = roster.stream_id(tid),
                         .payload = Snapshot{thread->state, thread->cpu, thread->priority}});
      if (!tracer) threads.push_back(*thread);
    }
  }
  return threads;
}

void Census::name_devices() {
  for (const std::string& name : list_directory("/sys/class/block")) {
    const std::string numbers = read_file("/sys/class/block/" + name + "/dev").value_or("");
    const std::vector<std::string_view> pair = split(trim(numbers), ':');
    if (pair.size() != 2) continue;
    const std::uint32_t device = parse_integer<std::uint32_t>(pair[0]).value_or(0) << 20U |
                                 parse_integer<std::uint32_t>(pair[1]).value_or(0);
    parts_.merger.add(
        {.time = parts_.merger.released_until(), .payload = DeviceName{device, parts_.catalog.intern(name)}});
  }
}

void Census::recruit_if_matching(LocalTid tid, NameId comm, NameId cgroup) {
  const bool matching = (comm != NameId::none && parts_.target.matches_comm(parts_.catalog.name(comm))) ||
                        (cgroup != NameId::none && parts_.target.matches_cgroup(parts_.catalog.name(cgroup)));
  if (!matching || parts_.plan.sets.empty() || parts_.roster.is_target(tid)) return;
  if (const std::optional<LocalTid> pid = process_of(tid)) {
    if (!parts_.roster.holds_target(*pid)) parts_.symbolizer.load_process(*pid);
    parts_.roster.add(*pid, tid, true);
    parts_.recruits.push_back(tid);
  }
}

void Census::on_change(const Event& event) {
  const auto reread_cgroup = [&](LocalTid pid, LocalTid tid, NameId expected) {
    const NameId cgroup = cgroup_of(pid, tid);
    if (cgroup == NameId::none || (expected != NameId::none && cgroup != expected)) return;
    parts_.merger.add({.time = event.time + 1_ns,
                       .tid = parts_.roster.stream_id(tid),
                       .payload = ThreadInfo{.cgroup = cgroup}});
    recruit_if_matching(tid, NameId::none, cgroup);
  };
  if (const Fork* fork = event.as<Fork>()) {
    // In v2 a process can be born into another cgroup, with no event to say so.
    const LocalTid child = parts_.roster.local_id(fork->child);
    if (with_cgroups_ && cgroups_.hierarchy() == 0 && fork->kind == Fork::Kind::process &&
        child != LocalTid::none) {
      reread_cgroup(child, child, NameId::none);
    }
    return;
  }
  const ThreadInfo* facts = event.as<ThreadInfo>();
  if (facts == nullptr) return;
  if (facts->cgroup != NameId::none) cgroups_.watch(parts_.catalog.name(facts->cgroup));
  const LocalTid tid = parts_.roster.local_id(event.tid);
  if (tid == LocalTid::none) return;
  recruit_if_matching(tid, facts->comm, facts->cgroup);
  if (facts->cgroup == NameId::none || process_of(tid) != tid) return;
  // The event names only the leader when a whole process moves.
  for (const LocalTid sibling : list_threads(tid)) {
    if (sibling != tid) reread_cgroup(tid, sibling, facts->cgroup);
  }
}

void Census::read_quotas(bool now_or_never) {
  const Nanos began = monotonic_now();
  if (!with_cgroups_ || (began < next_reading_ && !now_or_never)) return;
  for (const Event& reading : cgroups_.read(parts_.catalog)) parts_.merger.add(reading);
  // However many cgroups there are, this takes at most a fiftieth of a CPU.
  next_reading_ = began + std::clamp((monotonic_now() - began) * 50, 15_ms, 500_ms);
}

}  // namespace tsuite
