#include "lock/task_locks.hpp"

#include "common/frames/names.hpp"

namespace tsuite::lock {
namespace {

/// No key of a futex has only this bit above the process.
constexpr std::uint64_t task_space = 1ULL << 62U;

FrameId site_of(const tasks::Waiting& waiting, const Catalog& catalog) {
  const std::span<const FrameId> frames = catalog.stack(waiting.stack).frames;
  for (auto id = frames.rbegin(); id != frames.rend(); ++id) {
    if (plain_name(catalog.label(*id), Frame::Space::user) == waiting.function()) return *id;
  }
  return FrameId::none;
}

}  // namespace

Origin TaskLocks::origin_of(const tasks::Waiting& waiting) {
  const bool plain = waiting.reason == TaskWait::mutex;
  const bool named = !waiting.name.empty();
  const std::string name =
      named ? waiting.name : std::string(plain ? "sync.Mutex in " : "sync.RWMutex in ") + waiting.function();
  return {.lock = {.kind = plain ? LockKind::user_mutex : LockKind::user_rwlock,
                   .by_address = waiting.address.has_value(),
                   .space = task_space | static_cast<std::uint32_t>(waiting.process.pid.value_or(0)),
                   .place = waiting.address ? *waiting.address : names_.of(name)},
          .access = plain ? LockAccess::plain
                          : (waiting.reason == TaskWait::read_lock ? LockAccess::read : LockAccess::write),
          .address = waiting.address,
          .name = name,
          .naming = named ? Origin::Naming::symbol : Origin::Naming::call_site,
          .runtime = "Go",
          .stack = waiting.stack,
          .site = site_of(waiting, catalog_),
          .tasks = waiting.owner()};
}

tasks::TaskTimes TaskLocks::finish() {
  tasks::TaskTimes times = waits_.result();
  for (const tasks::Waiting& waiting : times.waits) {
    if (is_lock(waiting.reason))
      sink_.add(
          {.origin = &origins_.emplace_back(origin_of(waiting)), .time = waiting.time, .estimated = true});
  }
  return times;
}

}  // namespace tsuite::lock
