#include "sched/blame/leaders.hpp"

#include "common/base/hash_map.hpp"

namespace tsuite::sched {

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
