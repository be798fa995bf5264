// What the functions of the C library mean.
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

constexpr NameRule libc_functions[] = {
    {.names = "malloc calloc realloc free cfree libc_malloc libc_calloc libc_realloc libc_free int_free*",
     .takes = user_mutex,
     .lock_name = "malloc arena"},
    {.names = "lll_lock_wait* pthread_mutex_*lock* mtx_lock mtx_timedlock NonPI::MutexLock*",
     .activity = Activity::futex,
     .takes = user_mutex},
    {.names = "pthread_rwlock_*rdlock*",
     .activity = Activity::futex,
     .takes = user_rwlock,
     .access = LockAccess::read},
    {.names = "pthread_rwlock_*wrlock*",
     .activity = Activity::futex,
     .takes = user_rwlock,
     .access = LockAccess::write},
    {.names = "pthread_cond_*wait* cnd_wait cnd_timedwait", .activity = Activity::futex, .takes = condition},
    {.names = "pthread_once*", .takes = condition},
    {.names = "sem_wait sem_timedwait* sem_clockwait* new_sem_wait*",
     .activity = Activity::futex,
     .takes = user_semaphore},
    {.names = "pthread_join pthread_*join_* thrd_join std::thread::join",
     .activity = Activity::futex,
     .takes = join},
    {.names = "pthread_barrier_wait", .activity = Activity::futex, .takes = barrier},
    {.names = "pthread_cond_timedwait* pthread_cond_clockwait*", .traits = timed},
    // A waker's innermost frame is known even where a library without frame pointers hides the waiter's.
    {.names = "pthread_cond_signal pthread_cond_broadcast", .wakes = condition},
    {.names = "pthread_rwlock_*unlock", .wakes = user_rwlock},
    {.names = "sem_post new_sem_post", .traits = locking, .wakes = user_semaphore},
    {.names = "pthread_mutex_unlock*", .wakes = user_mutex},
    {.names = "syscall* internal_syscall_cancel *futex_wait* *futex_wake* futex_abstimed_wait* "
              "futex_lock_pi* lll_* timedwait* pthread_mutex_* pthread_rwlock_* pthread_cond_*",
     .traits = locking},
    // musl's, where it is linked in.
    {.names = "sccp __cp_begin __cp_end __timedwait* __wait __lock __unlock __lockfile __unlockfile",
     .traits = library | locking},
    {.names = "libc_start_main_stage2", .traits = entry | boilerplate},
    {.names = "syscall", .traits = library | raw_syscall},
    // Those named after their system call need no row.
    {.names = "sleep usleep", .activity = Activity::sleep},
    {.names = "wait waitpid", .activity = Activity::child},
    {.names = "_start __libc_start_* start_thread clone clone3", .traits = entry | boilerplate},
    {.names = "main __libc_init thread_start __start_context __startcontext", .traits = entry},
    // For a program that has the library linked in.
    {.names = "__libc_* __GI_* pthread_* __lll_* __futex_* __syscall* __internal_syscall*",
     .traits = library},
};

}  // namespace

std::span<const NameRule> libc_rules() { return libc_functions; }

}  // namespace tsuite
