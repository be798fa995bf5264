#include "common/capture/stream/proc_scanner.hpp"

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/linux/device.hpp"

namespace tsuite {
namespace {

bool among(const std::vector<LocalTid>& ids, LocalTid id) {
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

/// The stream runs some 25 ms behind, so a wait of 50 ms is still there to be read.
constexpr Nanos long_wait = 10_ms;
/// Reading must not hold up the stream, even when a whole pool falls asleep at once.
constexpr Nanos reading_time = 3_ms;
/// A thread that was asleep before the trace has no stack if it wakes unread. So this many of the target's
/// are read before the window opens, however slow the machine is.
constexpr std::size_t surely_read_first = 1000;
/// For the others: until the window opens, and after it has closed. The first shrinks when the start has
/// taken long already.
constexpr Nanos least_first_reading_time = 50_ms;
constexpr Nanos first_reading_time = 250_ms;
constexpr Nanos longest_start = 750_ms;
constexpr Nanos last_reading_time = 2_s;
/// Shorter waits can take the stack of a like one.
constexpr Nanos frugal_long_wait = 100_ms;
/// More sleepers than this cannot be read in one turn.
constexpr std::size_t most_read_in_turn = 512;
/// From this many, one list of their leader's cgroup is quicker to read than each one's own.
constexpr std::size_t many_threads = 200;
/// How often a cgroup is looked at for a new quota.
constexpr Nanos quota_check = 500_ms;
constexpr Nanos frugal_quota_check = 5_s;

}  // namespace

ProcScanner::ProcScanner(CaptureState& state, CpuCgroups& cgroups)
    : state_(state),
      cgroups_(cgroups),
      with_cgroups_(state.plan.features.has(Feature::cgroups)),
      with_sleepers_(state.plan.features.has(Feature::switch_stacks) && state.host.real_processes),
      owners_(state) {}

NameId ProcScanner::cgroup_of(LocalTid pid, LocalTid tid) {
  const std::optional<std::string> path = with_cgroups_ ? cgroups_.of_thread(pid, tid) : std::nullopt;
  if (!path) return NameId::none;
  cgroups_.watch(*path);
  return state_.catalog.intern(*path);
}

std::vector<ProcThread> ProcScanner::scan_threads(const std::vector<LocalTid>& tracer_pids) {
  const Target& target = state_.target;
  KnownThreads& known = state_.known;
  const std::vector<LocalTid> family = with_descendants(target.pids, state_.kernel);
  const Nanos began = state_.merger.released_until();
  std::vector<ProcThread> threads;
  HashMap<NameId, std::vector<LocalTid>> members;  // of cgroups
  for (const LocalTid pid : list_processes(state_.kernel)) {
    const bool tracer = among(tracer_pids, pid);
    const bool in_family = among(family, pid);
    const std::vector<LocalTid> tids = list_threads(pid, state_.kernel);
    const NameId leaders = tids.size() >= many_threads ? cgroup_of(pid, pid) : NameId::none;
    if (leaders != NameId::none && !members.contains(leaders))
      members[leaders] = cgroups_.threads_in(state_.catalog.name(leaders));
    for (const LocalTid tid : tids) {
      const std::optional<ProcThread> thread = read_thread(pid, tid, state_.kernel);
      if (!thread) continue;
      const Nanos now = state_.kernel.now();
      using Role = ThreadInfo::Role;
      ThreadInfo facts{
          .pid = known.stream_id(pid),
          .parent = known.stream_id(thread->parent),
          .comm = state_.catalog.intern(thread->comm),
          .cgroup = std::ranges::binary_search(members[leaders], tid) ? leaders : cgroup_of(pid, tid),
          .role = tracer ? Role::tracer : (thread->kernel ? Role::kernel : Role::user)};
      if (known.two_ids()) {
        facts.local_tid = tid;
        facts.local_pid = pid;
        facts.local_parent = thread->parent;
      }
      const bool chosen =
          !tracer && (in_family || target.picks(tid, thread->comm, state_.catalog.name(facts.cgroup)));
      if (!is_final(thread->state)) known.add(pid, tid, chosen, thread->kernel);
      if (chosen && !is_final(thread->state)) state_.to_attach.push_back(tid);
      // Without the right to trace it, nothing more will be heard of another thread.
      if (!state_.plan.cpu_wide && !chosen) continue;
      // The facts go before every event, so that children born during the scan inherit them.
      state_.merger.add({.time = began, .tid = known.stream_id(tid), .payload = facts});
      state_.merger.add({.time = now,
                         .tid = known.stream_id(tid),
                         .payload = Snapshot{thread->state, thread->cpu, thread->priority}});
      if (!tracer) threads.push_back(*thread);
    }
  }
  return threads;
}

void ProcScanner::name_devices() {
  for (const NamedDevice& device : list_block_devices(state_.kernel)) {
    state_.merger.add({.time = state_.merger.released_until(),
                       .payload = DeviceName{device.number, state_.catalog.intern(device.name)}});
  }
}

void ProcScanner::target_if_matching(LocalTid tid, NameId comm, NameId cgroup) {
  const bool matching =
      state_.target.picks(LocalTid::none, state_.catalog.name(comm), state_.catalog.name(cgroup));
  if (!matching || state_.plan.sets.empty() || state_.known.is_target(tid)) return;
  if (const std::optional<LocalTid> pid = process_of(tid, state_.kernel)) {
    if (!state_.known.holds_target(*pid)) state_.symbolizer.load_process(*pid);
    state_.known.add(*pid, tid, true);
    state_.attach(tid);
  }
}

/// /proc says whose name it is. Listing a process is slow, and needed only to find a target.
void ProcScanner::on_rename(const Event& event, const Rename& names) {
  const LocalTid caller = state_.known.local_id(event.tid);
  const std::optional<LocalTid> pid =
      caller == LocalTid::none ? std::nullopt : process_of(caller, state_.kernel);
  if (!pid) return;
  const auto tell = [&](LocalTid tid, NameId comm) {
    state_.merger.add(
        {.time = event.time + 1_ns, .tid = state_.known.stream_id(tid), .payload = ThreadInfo{.comm = comm}});
    target_if_matching(tid, comm, NameId::none);
  };
  const auto name_of = [&](LocalTid tid) {
    const std::optional<ProcThread> thread = read_thread(*pid, tid, state_.kernel);
    return thread ? state_.catalog.intern(thread->comm) : NameId::none;
  };
  const NameId own = name_of(caller);
  if (own == names.to || own == names.from) tell(caller, own);
  if (own == names.to || !state_.target.matches_comm(state_.catalog.name(names.to))) return;
  for (const LocalTid sibling : list_threads(*pid, state_.kernel)) {
    if (!state_.known.is_target(sibling) && name_of(sibling) == names.to) tell(sibling, names.to);
  }
}

void ProcScanner::on_change(const Event& event) {
  if (const Rename* rename = event.as<Rename>()) return on_rename(event, *rename);
  const auto reread_cgroup = [&](LocalTid pid, LocalTid tid, NameId expected) {
    const NameId cgroup = cgroup_of(pid, tid);
    if (cgroup == NameId::none || (expected != NameId::none && cgroup != expected)) return;
    state_.merger.add({.time = event.time + 1_ns,
                       .tid = state_.known.stream_id(tid),
                       .payload = ThreadInfo{.cgroup = cgroup}});
    target_if_matching(tid, NameId::none, cgroup);
  };
  if (const Fork* fork = event.as<Fork>()) {
    // In v2 a process can be born into another cgroup, with no event to say so.
    const LocalTid child = state_.known.local_id(fork->child);
    if (with_cgroups_ && cgroups_.hierarchy() == 0 && fork->kind == Fork::Kind::process &&
        child != LocalTid::none) {
      reread_cgroup(child, child, NameId::none);
    }
    return;
  }
  const ThreadInfo* facts = event.as<ThreadInfo>();
  if (facts == nullptr) return;
  if (facts->cgroup != NameId::none) cgroups_.watch(state_.catalog.name(facts->cgroup));
  const LocalTid tid = state_.known.local_id(event.tid);
  if (tid == LocalTid::none) return;
  target_if_matching(tid, facts->comm, facts->cgroup);
  if (facts->cgroup == NameId::none) return;
  const std::optional<LocalTid> pid = process_of(tid, state_.kernel);
  // The event has the host's path, which a cgroup namespace knows by another.
  const bool foreign = !cgroups_.exists(state_.catalog.name(facts->cgroup));
  if (pid && foreign) reread_cgroup(*pid, tid, NameId::none);
  if (pid != tid) return;
  // The event names only the leader when a whole process moves.
  for (const LocalTid sibling : list_threads(tid, state_.kernel)) {
    if (sibling != tid) reread_cgroup(tid, sibling, foreign ? NameId::none : facts->cgroup);
  }
}

void ProcScanner::read_quotas(bool now_or_never) {
  const Nanos began = state_.kernel.now();
  if (!with_cgroups_ || (began < next_reading_ && !now_or_never)) return;
  for (const Event& reading :
       cgroups_.read(state_.catalog, state_.plan.frugal ? frugal_quota_check : quota_check))
    state_.merger.add(reading);
  // However many cgroups there are, this takes at most a fiftieth of a CPU.
  next_reading_ = began + std::clamp((state_.kernel.now() - began) * 50, 15_ms, 500_ms);
}

void ProcScanner::read_sleeper(LocalTid pid, LocalTid tid) {
  const bool in_target = state_.follows_thread(tid);
  if (!in_target && !state_.plan.features.has(Feature::bystander_stacks)) return;
  if (pid == state_.launching || pid == state_.host.own_pid) return;
  const Nanos since = state_.kernel.now();
  const auto resolved = state_.symbolizer.read_sleeper(pid, tid, in_target && state_.plan.user_memory);
  if (!resolved) return;
  state_.merger.add({.time = state_.kernel.now(),
                     .tid = state_.known.stream_id(tid),
                     .stack = resolved->stack,
                     .call = resolved->call,
                     .payload = SleeperStack{since}});
  owners_.watch(tid, resolved->call, since);
}

void ProcScanner::read_sleepers(const std::vector<ProcThread>& threads) {
  if (!with_sleepers_) return;
  const Nanos now = state_.kernel.now();
  const Nanos deadline =
      now + std::clamp(began_ + longest_start - now, least_first_reading_time, first_reading_time);
  std::size_t read = 0;
  for (const bool target : {false, true}) {
    for (const ProcThread& thread : threads) {
      if (state_.known.is_target(thread.tid) != target) continue;
      if (target && !thread.kernel && read++ < surely_read_first) {
        read_sleeper(thread.pid, thread.tid);
      } else {
        unread_.push_back({thread.pid, thread.tid});
      }
    }
  }
  read_unread(deadline - state_.kernel.now());
  owners_.read_all();
}

void ProcScanner::read_unread(Nanos allowance) {
  const Nanos deadline = state_.kernel.now() + allowance;
  for (; !unread_.empty() && state_.kernel.now() < deadline; unread_.pop_back())
    read_sleeper(unread_.back().pid, unread_.back().tid);
}

void ProcScanner::read_last() {
  read_unread(last_reading_time);
  owners_.read_all();
}

void ProcScanner::follow_sleepers(std::span<const Event> events, Nanos now) {
  if (!with_sleepers_) return;
  const bool everybody = state_.plan.features.has(Feature::bystander_stacks);
  const auto leave = [&](const Event& event, TaskState state) {
    if (is_runnable(state) || is_final(state)) return;
    if (event.stack != StackId::none) return owners_.on_sleep(event.tid, event.call, event.time);
    if (everybody || state_.known.is_target(state_.known.local_id(event.tid)))
      asleep_since_[event.tid] = event.time;
  };
  for (const Event& event : events) {
    if (const auto* change = event.as<Switch>()) {
      leave(event, change->prev_state);
      asleep_since_.erase(change->next);
      owners_.on_run(change->next);
    } else if (const auto* half = event.as<HalfSwitch>()) {
      asleep_since_.erase(event.tid);
      owners_.on_run(event.tid);
      if (!half->in) leave(event, half->state);
    }
  }
  read_long_sleepers(now);
  read_unread(reading_time * 5);
  owners_.read_due(now);
}

void ProcScanner::read_long_sleepers(Nanos now) {
  const Nanos began = state_.kernel.now();
  if (state_.plan.frugal && !frugal_pacer_.affords(began)) return;
  // The longest go first, as there may not be time for all.
  std::vector<std::pair<Nanos, Tid>> due;
  for (const auto& [thread, since] : asleep_since_) {
    if (now - since >= (state_.plan.frugal ? frugal_long_wait : long_wait)) due.emplace_back(since, thread);
  }
  const std::span first = std::span(due).first(std::min(due.size(), most_read_in_turn));
  std::ranges::partial_sort(due, due.begin() + std::ssize(first));
  const Nanos deadline = state_.kernel.now() + reading_time;
  for (const auto& [since, thread] : first) {
    if (state_.kernel.now() > deadline) break;
    const LocalTid tid = state_.known.local_id(thread);
    if (const KnownThreads::Member* member = state_.known.find(tid)) read_sleeper(member->pid, tid);
    asleep_since_.erase(thread);
  }
  frugal_pacer_.charge({began, state_.kernel.now()});
}

}  // namespace tsuite
