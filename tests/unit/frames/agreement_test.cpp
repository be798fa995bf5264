// why and lock, run on the same waits.
#include "tests/unit/lock/lock_story.hpp"
#include "tests/unit/why/why_support.hpp"

namespace tsuite::test {
namespace {

struct Case {
  std::string_view stack;
  std::optional<std::uint32_t> futex_operation;
  std::string_view why;   // "activity object"
  std::string_view lock;  // "name kind"; empty where it is no wait for a lock
};

/// Thread 1 sleeps for 100 us, until thread 2 wakes it.
void tell(Story& story, const Case& wait) {
  story.thread(1, "waiter", 1).thread(2, "waker", 1).place(0, 1).place(1, 2).begin(0);
  story.run(10, 0, 0).with_stack(wait.stack);
  if (wait.futex_operation) story.with_call(futex(story, 0x4000, *wait.futex_operation, 2, "state"));
  story.wake(110, 1, 1, 0).run(110, 0, 1).end(200);
}

TEST_CASE("why and lock agree on what a wait is for", "[frames][why][lock]") {
  const Case cases[] = {
      {"f;pthread_mutex_lock;futex_wait_[k]", plain_wait, "user-lock state", "state user-mutex"},
      {"f;pthread_cond_wait;futex_wait_[k]", bitset_wait, "condition state", "state condition"},
      {"f;take_gil;pthread_cond_timedwait", bitset_wait, "user-lock CPython GIL", "CPython GIL gil"},
      {"f;syscall;futex_wait_[k]", plain_wait, "futex state", "state futex"},
      {"f;pthread_mutex_lock;do_futex_[k]", {}, "user-lock user-mutex in f", "user-mutex in f user-mutex"},
      {"f;do_user_addr_fault_[k];down_read_[k];schedule_[k]", {}, "kernel-lock mmap_lock", "mmap_lock rwsem"},
      // Inside a futex call, and yet not waiting on the futex.
      {"f;pthread_mutex_lock;futex_wait_[k];do_user_addr_fault_[k];down_read_[k]", plain_wait,
       "kernel-lock mmap_lock", "mmap_lock rwsem"},
      {"f;pthread_mutex_lock;futex_wait_[k];handle_mm_fault_[k];io_schedule_[k]", plain_wait, "page-fault ",
       ""},
      {"f;read;pipe_read_[k];schedule_[k]", {}, "pipe ", ""},
  };
  for (const Case& wait : cases) {
    INFO(wait.stack);
    Story for_why;
    tell(for_why, wait);
    const why::WhyResult explained = why::explain(for_why);
    const why::Cause& cause = why::times_of(explained, 1).waits.at(0);
    CHECK(std::string(activity_name(cause.place->doing)) + " " + cause.place->object == wait.why);

    Story for_lock;
    tell(for_lock, wait);
    for_lock.info.features.add(Feature::calls);
    lock::LockAnalysis analysis(for_lock.timeline(), {.idle = true});
    for_lock.play({&analysis});
    const lock::LockResult locks = analysis.result();
    CHECK(rows_of(locks) == (wait.lock.empty() ? Lines{} : Lines{std::string(wait.lock) + " 1x 100"}));
    for (const lock::LockRow& row : locks.rows) {
      CHECK(row.total == cause.time);
      CHECK(row.idle == (cause.place->doing == Activity::condition));
      CHECK(row.waiters.at(0).path.at(0) == (row.kind == LockKind::rwsem ? "do_user_addr_fault" : "f"));
      CHECK(cause.place->site.functions.at(0) == "f");
    }
  }
}

}  // namespace
}  // namespace tsuite::test
