#include "common/capture/stream/follower.hpp"

#include "common/base/ranges.hpp"
#include "common/event/doubt_table.hpp"

namespace tsuite {
namespace {

constexpr std::size_t most_processes = 16;
constexpr std::size_t most_threads = 512;
constexpr Nanos least_waiting = 10_ms;
constexpr Nanos opening_time = 10_ms;
constexpr std::size_t most_candidates = 4096;

}  // namespace

void Follower::start() {
  add_servers();
  admit_until(Nanos::max());
}

void Follower::follow(std::span<const Event> events) {
  // This can take long, so it must not come between add() and the opening of the events.
  if (const auto admitted = admit_until(state_.merger.released_until()); !admitted.empty())
    scanner_.read_sleepers(admitted);
  add_servers();
  add_wakers(events);
}

void Follower::add_servers() {
  for (bool more = true; more;) {
    const std::size_t before = processes_;
    for (const auto& [ends, in_use] : sockets_.links()) {
      if (in_use && is_followed(ends.first)) add(ends.second);
    }
    more = processes_ > before;
  }
}

void Follower::add_wakers(std::span<const Event> events) {
  if (waited_for_.size() > most_candidates) waited_for_.clear();
  if (refused_.size() > most_candidates) refused_.clear();
  for (const Event& event : events) {
    if (const auto* change = event.as<Switch>()) {
      asleep_since_.erase(change->next);
      if (change->prev_state == TaskState::sleeping &&
          state_.known.is_target(state_.known.local_id(event.tid)))
        asleep_since_[event.tid] = event.time;
    }
    const auto* wakeup = event.as<Wakeup>();
    const auto asleep = wakeup != nullptr ? asleep_since_.find(wakeup->wakee) : asleep_since_.end();
    if (asleep == asleep_since_.end()) continue;
    if (event.context != Context::task && !deliveries_.of(event.stack).sent) continue;
    const LocalTid waker = process_of(event.tid);
    if (waker == LocalTid::none || is_client(waker, process_of(wakeup->wakee))) continue;
    if ((waited_for_[waker] += event.time - asleep->second) >= least_waiting) add(waker);
  }
}

LocalTid Follower::process_of(Tid tid) const {
  const KnownThreads::Member* member = state_.known.find(state_.known.local_id(tid));
  return member == nullptr ? LocalTid::none : member->pid;
}

bool Follower::is_client(LocalTid pid, LocalTid of) const {
  return sockets_.links().contains({pid, of}) && !sockets_.links().contains({of, pid});
}

bool Follower::has_room(std::size_t threads) const {
  if (threads > most_threads) return false;
  try {
    const std::size_t events =
        threads * state_.plan.probes_of_a_thread() * list_cpus("online", state_.kernel).size();
    state_.kernel.reserve_descriptors(state_.kernel.list_directory("/proc/self/fd").size() + events);
  } catch (const Error&) {
    return false;
  }
  return true;
}

std::vector<ProcThread> Follower::threads_of(LocalTid pid) const {
  std::vector<ProcThread> threads;
  for (const LocalTid tid : list_threads(pid, state_.kernel)) {
    const std::optional<ProcThread> thread = read_thread(pid, tid, state_.kernel);
    if (thread && !thread->kernel && !is_final(thread->state)) threads.push_back(*thread);
  }
  return threads;
}

void Follower::add(LocalTid pid) {
  if (is_followed(pid) || pid == state_.host.own_pid || refused_.contains(pid)) return;
  const std::vector<ProcThread> threads = threads_of(pid);
  if (threads.empty() || processes_ == most_processes || !has_room(threads_ + threads.size())) {
    refused_[pid] = true;
    if (!threads.empty())
      state_.warn(state_.kernel.now(), doubt("unfollowed_processes", most_processes, most_threads), 1);
    return;
  }
  ++processes_;
  threads_ += threads.size();
  opening_[pid] = state_.kernel.now() + opening_time;
  for (const ProcThread& thread : threads) state_.attach(thread.tid);
}

std::vector<ProcThread> Follower::admit_until(Nanos time) {
  std::vector<ProcThread> admitted;
  for (const auto& [pid, open] : opening_) {
    if (open > time) continue;
    // What is known of a bystander's mappings has not been kept up to date.
    state_.symbolizer.on_exit(pid);
    state_.symbolizer.load_process(pid);
    append(admitted, threads_of(pid));
  }
  std::erase_if(opening_, [&](const auto& entry) { return entry.second <= time; });
  for (const ProcThread& thread : admitted) {
    state_.known.add(thread.pid, thread.tid, true);
    state_.attach(thread.tid);
  }
  return admitted;
}

}  // namespace tsuite
