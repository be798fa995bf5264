#include "sched/blame/names.hpp"

#include "common/base/hash_map.hpp"

namespace tsuite::sched {

std::string ThreadName::marked(std::int32_t id) const { return std::to_string(id) + (host_ids ? "*" : ""); }

std::string ThreadName::label() const { return comm.value_or("?") + " (" + marked(tid) + ")"; }

Json ThreadName::json() const {
  return Json::object().set("tid", tid).set("pid", pid).set("comm", comm).set("host_ids", host_ids);
}

ThreadName name_of(const Timeline& timeline, const Thread& thread) {
  ThreadName name{.tid = thread.shown_tid(),
                  .pid = thread.shown_pid(),
                  .host_ids = timeline.info().pid_namespace && thread.local_tid == LocalTid::none};
  if (thread.comm != NameId::none) name.comm = timeline.catalog().name(thread.comm);
  return name;
}

Leaders::Leaders(const Timeline& timeline) {
  const auto key_of = [](const Thread& thread) {
    return thread.local_pid != LocalTid::none ? -std::int64_t{raw(thread.local_pid)}
                                              : std::int64_t{raw(thread.pid)};
  };
  const auto leads = [](const Thread& thread) { return thread.shown_pid() == thread.shown_tid(); };
  const std::vector<const Thread*> threads = timeline.threads();
  HashMap<std::int64_t, const Thread*> current;
  // A thread may be seen before its leader.
  for (const Thread* thread : threads) {
    if (leads(*thread)) current.try_emplace(key_of(*thread), thread);
  }
  for (const Thread* thread : threads) {
    if (leads(*thread)) current[key_of(*thread)] = thread;
    leaders_[*thread] =
        thread->shown_pid() ? current.try_emplace(key_of(*thread), thread).first->second : thread;
  }
}

const Thread& Leaders::of(const Thread& thread) const {
  const Thread* const* leader = leaders_.find(thread);
  return leader != nullptr && *leader != nullptr ? **leader : thread;
}

}  // namespace tsuite::sched
