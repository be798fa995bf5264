#include "common/timeline/thread_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"

namespace tsuite {
namespace {

LocalTid same_number(Tid tid) { return LocalTid{raw(tid)}; }

/// Gives a thread what /proc said of it under its placeholder id, where events have said nothing newer.
void absorb(Tracked& thread, const Tracked& placeholder) {
  if (thread.kernel_comm == NameId::none) thread.kernel_comm = placeholder.kernel_comm;
  if (thread.kernel_comm == placeholder.kernel_comm) thread.comm = placeholder.comm;
  if (thread.cgroup == NameId::none) thread.cgroup = placeholder.cgroup;
  thread.role = placeholder.role;
  thread.in_family = thread.in_family || placeholder.in_family;
  if (!thread.assumed || thread.since != dawn) return;
  if (thread.phase == Tracked::Phase::unseen) {
    thread.phase = placeholder.phase;
    thread.cpu = placeholder.cpu;
    thread.queues = placeholder.queues;
  } else if (is_runnable(placeholder.state)) {
    return;
  }
  thread.state = placeholder.state;
  thread.stack = placeholder.stack;
  thread.call = placeholder.call;
}

}  // namespace

ThreadTable::ThreadTable(const TraceInfo& info, const Catalog& catalog, const Scope& scope)
    : info_(info),
      catalog_(catalog),
      scope_(scope),
      family_(scope.target.pids.begin(), scope.target.pids.end()) {}

Tracked& ThreadTable::occupy(Tracked fresh) {
  if (vacancies_.empty()) {
    vacancies_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.grow_to(slots_.size() + 1);
  }
  const std::uint32_t index = fresh.index = vacancies_.back();
  vacancies_.pop_back();
  return slots_[index] = std::move(fresh);
}

[[gnu::noinline]] Tracked& ThreadTable::create(Tid tid, const Tracked* predecessor) {
  if (births_before_count_-- == 0) count_threads();
  Tracked fresh;
  fresh.tid = tid;
  if (!info_.pid_namespace) fresh.local_tid = same_number(tid);
  if (predecessor != nullptr) {
    fresh.born = fresh.since = predecessor->since;
    fresh.assumed = false;
    family_.erase(predecessor->local_tid);
  }
  Tracked& thread = occupy(std::move(fresh));
  by_tid_.set(tid, thread);
  select(thread);
  return thread;
}

/// A small file can name millions of threads. A live run has only those that its machine could hold.
void ThreadTable::count_threads() {
  std::size_t held = 0;
  std::size_t living = 0;
  for (const Tracked& thread : slots_) {
    held += thread.vacant ? 0U : 1U;
    // A profile need not show exits, so threads known only from samples may be long gone.
    living += thread.vacant || thread.dead || thread.phase == Tracked::Phase::unseen ? 0U : 1U;
  }
  const bool too_many_living = living > limits::living_threads;
  if ((too_many_living || held > limits::held_threads) && info_.format != "live") {
    throw Error(too_many_living
                    ? fmt::format("the trace has more threads alive at once than the limit of {}",
                                  limits::living_threads)
                    : fmt::format("the trace has more threads than the limit of {}", limits::held_threads),
                "record for a shorter time; if the machine had no such number, the file is damaged");
  }
  constexpr std::size_t least_between = 10'000;
  births_before_count_ =
      std::max(least_between, std::min(limits::living_threads - std::min(living, limits::living_threads),
                                       limits::held_threads - std::min(held, limits::held_threads)));
}

Tracked& ThreadTable::bind(Tid tid, LocalTid local) {
  const Tid alias = placeholder_tid(local);
  Tracked* placeholder = find(alias);
  Tracked& thread = get(tid);
  if (placeholder != nullptr && placeholder != &thread && placeholder->tid == alias) {
    absorb(thread, *placeholder);
    retire(*placeholder);
  }
  thread.local_tid = local;
  by_tid_.set(alias, thread);
  return thread;
}

void ThreadTable::describe(Tid tid, const ThreadInfo& facts) {
  Tracked& thread = facts.local_tid == LocalTid::none ? get(tid) : bind(tid, facts.local_tid);
  if (facts.pid != Tid::none) set_pid(thread, facts.pid);
  if (facts.local_pid != LocalTid::none) thread.local_pid = facts.local_pid;
  if (facts.comm != NameId::none && facts.comm != thread.kernel_comm) set_kernel_name(thread, facts.comm);
  if (facts.cgroup != NameId::none) thread.cgroup = facts.cgroup;
  if (facts.role != ThreadInfo::Role::unknown) thread.role = facts.role;

  const LocalTid parent = info_.pid_namespace ? facts.local_parent : same_number(facts.parent);
  if (thread.in_family || family_.contains(parent)) {
    join_family(thread);
  } else if (parent != LocalTid::none && !family_.empty()) {
    children_[parent].push_back(tid);
  }
  select(thread);
}

// A new thread has its runtime's name before it gives the kernel as much of that as fits.
[[gnu::noinline]] void ThreadTable::set_kernel_name(Tracked& thread, NameId comm) {
  if (thread.comm == thread.kernel_comm || !catalog_.name(thread.comm).starts_with(catalog_.name(comm)))
    thread.comm = comm;
  thread.kernel_comm = comm;
}

void ThreadTable::give_runtime_name(Tid tid, NameId name) {
  Tracked* thread = find(tid);
  if (thread == nullptr || name == NameId::none) return;
  thread->comm = name;
  select(*thread);
}

void ThreadTable::inherit(Tracked& child, const Tracked* parent, Fork::Kind kind) {
  if (kind == Fork::Kind::process && child.pid == Tid::none) set_pid(child, child.tid);
  if (parent != nullptr) {
    if (child.comm == NameId::none) child.comm = child.kernel_comm = parent->kernel_comm;
    if (child.cgroup == NameId::none) child.cgroup = parent->cgroup;
    if (kind == Fork::Kind::thread) {
      child.pid = parent->pid;
      child.local_pid = parent->local_pid;
    }
    // A process that the tracer starts is the user's command.
    const bool same_role = kind == Fork::Kind::thread || parent->role != ThreadInfo::Role::tracer;
    if (same_role && child.role == ThreadInfo::Role::unknown) child.role = parent->role;
    if (parent->in_family) join_family(child);
  }
  select(child);
}

void ThreadTable::exchange_ids(Tracked& thread, Tid other_tid) {
  Tracked* other = find(other_tid);
  if (other == nullptr) {
    by_tid_.erase(thread.tid);
    thread.tid = other_tid;
    if (!info_.pid_namespace) thread.local_tid = same_number(other_tid);
  } else {
    std::swap(thread.tid, other->tid);
    std::swap(thread.local_tid, other->local_tid);
    by_tid_.set(other->tid, *other);
  }
  by_tid_.set(thread.tid, thread);
}

void ThreadTable::on_exec(Tracked& thread) {
  thread.comm = thread.kernel_comm;
  if (thread.pid == Tid::none) set_pid(thread, thread.tid);
  if (thread.role == ThreadInfo::Role::kernel) thread.role = ThreadInfo::Role::user;
  select(thread);
}

void ThreadTable::retire(Tracked& thread) {
  for (const Tid key : {thread.tid, placeholder_tid(thread.local_tid)}) {
    if (find(key) == &thread) by_tid_.erase(key);
  }
  if (thread.dead && find(thread.tid) == nullptr) {
    family_.erase(thread.local_tid);
    children_.erase(thread.local_tid);
  }
  thread.vacant = true;
  thread.phase = Tracked::Phase::ended;
  vacancies_.push_back(thread.index);
}

void ThreadTable::forget_retired_children() {
  erase_where(children_, [&](LocalTid /*parent*/, std::vector<Tid>& children) {
    std::erase_if(children, [&](Tid child) { return find(child) == nullptr; });
    return children.empty();
  });
}

void ThreadTable::set_pid(Tracked& thread, Tid pid) {
  thread.pid = pid;
  if (!info_.pid_namespace) thread.local_pid = same_number(pid);
}

void ThreadTable::join_family(Tracked& thread) {
  std::vector<Tracked*> joining{&thread};
  while (!joining.empty()) {
    Tracked& member = *joining.back();
    joining.pop_back();
    member.in_family = true;
    member.selected = matches(member);
    if (member.local_pid == LocalTid::none) continue;
    family_.insert(member.local_pid);
    const auto waiting = children_.find(member.local_pid);
    if (waiting == children_.end()) continue;
    for (const Tid tid : waiting->second) {
      if (Tracked* child = find(tid); child != nullptr && !child->dead) joining.push_back(child);
    }
    children_.erase(waiting);
  }
}

[[gnu::noinline]] void ThreadTable::select(Tracked& thread) {
  if (!thread.in_family && (family_.contains(thread.local_pid) || family_.contains(thread.local_tid))) {
    join_family(thread);
  }
  thread.selected = matches(thread);
}

bool ThreadTable::matches(const Tracked& thread) const {
  if (thread.role == ThreadInfo::Role::tracer && !scope_.include_tracer) return false;
  const Target& target = scope_.target;
  if (target.everything() || thread.in_family) return true;
  return target.picks(thread.local_tid, catalog_.name(thread.comm), catalog_.name(thread.cgroup)) ||
         (thread.kernel_comm != thread.comm &&
          target.picks(LocalTid::none, catalog_.name(thread.kernel_comm), ""));
}

}  // namespace tsuite
