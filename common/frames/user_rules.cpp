// What the functions of runtimes and libraries mean.
#include "common/frames/rules.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

// A runtime's locks come before the parking that they are built on, and the C library comes last.
constexpr NameRule functions[] = {
    // CPython. The GIL is the first row.
    {.names = "take_gil drop_gil* PyEval_RestoreThread PyEval_AcquireThread PyEval_SaveThread "
              "PyEval_ReleaseThread PyEval_AcquireLock PyEval_ReleaseLock PyThreadState_Attach "
              "PyGILState_Ensure PyGILState_Release",
     .takes = gil,
     .lock_name = "CPython GIL",
     .runtime = "CPython",
     .identity = process},
    {.names = "ThreadHandle_join PyThread_join_thread", .takes = join, .runtime = "CPython"},
    {.names = "PyEvent_Wait* queue_SimpleQueue_get*", .takes = condition, .runtime = "CPython"},
    {.names = "PyMutex_Lock* PyRecursiveMutex_Lock* PyParkingLot_Park",
     .takes = user_semaphore,
     .lock_name = "Python lock",
     .runtime = "CPython",
     .identity = site},
    {.names = "PyThread_acquire_lock*",
     .takes = user_semaphore,
     .lock_name = "Python lock",
     .runtime = "CPython"},
    {.names = "PyCOND_* PyMUTEX_* PySemaphore_* PyParkingLot_* PyMutex_* PyThread_release_lock "
              "acquire_timed lock_PyThread_* rlock_acquire rlock_release eval_frame_handle_pending "
              "Py_HandlePending",
     .traits = locking},
    // Before 3.13, a join waits for a lock that the dying thread releases.
    {.names = "PyThreadState_Clear release_sentinel", .wakes = join},
    // Up to 3.13, `with lock:` calls a bound method through these, and `lock.acquire()` does not.
    {.names = "cfunction_call PyObject_MakeTpCall", .traits = python_with},

    // HotSpot.
    {.names = "ObjectMonitor::EnterI ObjectMonitor::ReenterI ObjectMonitor::enter* ObjectMonitor::reenter*",
     .takes = monitor,
     .lock_name = "Java monitor",
     .runtime = "HotSpot",
     .identity = site},
    {.names = "ObjectMonitor::wait java.util.concurrent.locks.*ConditionObject.await* Monitor::wait*",
     .takes = condition,
     .runtime = "HotSpot"},
    {.names = "java.util.concurrent.locks.ReentrantLock*.lock*",
     .takes = user_mutex,
     .lock_name = "ReentrantLock",
     .runtime = "HotSpot",
     .identity = site},
    {.names = "java.util.concurrent.locks.ReentrantReadWriteLock*.lock*",
     .takes = user_rwlock,
     .lock_name = "ReentrantReadWriteLock",
     .runtime = "HotSpot",
     .identity = site},
    {.names = "java.util.concurrent.CountDownLatch.await", .takes = condition, .runtime = "HotSpot"},
    // The compiler usually inlines the frames that would tell which class of lock it is.
    {.names = "java.util.concurrent.locks.AbstractQueued*Synchronizer.acquire*",
     .takes = user_semaphore,
     .lock_name = "Java lock",
     .runtime = "HotSpot",
     .identity = site},
    {.names = "LinuxWaitBarrier::wait", .takes = barrier, .runtime = "HotSpot"},
    {.names = "Parker::park *PlatformEvent::park* PosixSemaphore::*wait",
     .takes = park,
     .runtime = "HotSpot"},
    {.names = "ObjectMonitor::* ObjectSynchronizer::* LightweightSynchronizer::* SharedRuntime::*monitor* "
              "InterpreterRuntime::monitor* Runtime1::monitor* *PlatformEvent::* *PlatformMonitor::* "
              "Parker::* Mutex::lock* Mutex::unlock Unsafe_Park Unsafe_Unpark JVM_MonitorWait "
              "complete_monitor_*locking* monitorenter* monitorexit* jdk.internal.misc.Unsafe.*park "
              "java.util.concurrent.locks.*",
     .traits = locking},
    {.names = "JavaCalls::*", .traits = boilerplate},

    // PostgreSQL.
    {.names = "LWLockAcquire* LWLockWaitForVar LWLockDequeueSelf PGSemaphoreLock",
     .takes = lwlock,
     .lock_name = "LWLock",
     .runtime = "PostgreSQL",
     .identity = site},
    {.names = "LWLockRelease* LWLockWakeup LWLockUpdateVar PGSemaphoreUnlock", .traits = locking},
    {.names = "WaitEventSetWait* WaitLatch* PGSemaphore*", .traits = library},
    {.names = "ProcSleep", .intent = Intent::lock},

    // MariaDB. A stripped server has no names inside InnoDB, so its row locks and latches are known by the
    // calls into the storage engine.
    {.names = "MDL_context::acquire_lock handler::ha_index_read_map handler::ha_index_next "
              "handler::ha_rnd_next handler::ha_write_row",
     .intent = Intent::lock},
    // An engine whose tables are on another server.
    {.names = "server_mysql_real_query", .intent = Intent::reply},

    // Rust.
    {.names = "std::sys::*Mutex*::lock_contended", .takes = user_mutex, .runtime = "Rust"},
    {.names = "std::sys::*RwLock*::read_contended",
     .takes = user_rwlock,
     .runtime = "Rust",
     .access = LockAccess::read},
    {.names = "std::sys::*RwLock*::write_contended",
     .takes = user_rwlock,
     .runtime = "Rust",
     .access = LockAccess::write},
    {.names = "std::sys::*Condvar*::wait* std::sys*::Once*::call std::sys*::Once*::wait",
     .takes = condition,
     .runtime = "Rust"},
    {.names = "std::thread::*park* std::sys*::Parker*::park* std::sync::mpmc::*",
     .takes = park,
     .runtime = "Rust"},
    {.names = "std::sys::*Thread*::join std::thread::*Join*::join", .takes = join, .runtime = "Rust"},
    {.names = "parking_lot::raw_mutex::*lock_slow",
     .takes = user_mutex,
     .lock_name = "parking_lot mutex",
     .runtime = "Rust",
     .identity = site},
    {.names = "parking_lot::raw_rwlock::*",
     .takes = user_rwlock,
     .lock_name = "parking_lot rwlock",
     .runtime = "Rust",
     .identity = site},
    {.names = "parking_lot::condvar::*wait*", .takes = condition, .runtime = "Rust"},
    {.names = "std::sys::sync::* std::sys::*::locks::* std::sys::*::futex::* std::sync::*Mutex* "
              "std::sync::*RwLock* std::sync::*Condvar* core::ptr::drop_in_place parking_lot::* "
              "parking_lot_core::*",
     .traits = locking},
    {.names = "core::* alloc::* parking_lot* mio::*", .traits = library},
    {.names = "std::sys::backtrace::*", .traits = boilerplate},

    // Go.
    {.names = "runtime.lock2 runtime.lock runtime.lockWithRank",
     .takes = user_mutex,
     .lock_name = "Go runtime lock",
     .runtime = "Go",
     .identity = site},
    {.names = "runtime.notesleep runtime.notetsleep* runtime.futexsleep runtime.futex",
     .takes = park,
     .runtime = "Go"},
    {.names = "runtime.semasleep runtime.semawakeup runtime.futexwakeup runtime.unlock*", .traits = locking},
    {.names = "runtime.goexit runtime.mstart runtime.mcall runtime.morestack runtime.rt0_go",
     .traits = entry | switches_stacks},
    {.names = "runtime.systemstack runtime.asmcgocall", .traits = switches_stacks},
    {.names = "runtime.* syscall.*", .traits = library},

    // Abseil, OpenMP, GLib, libuv and the C++ library.
    {.names = "absl::*CondVar::Wait* absl::*Mutex::Await* absl::*Mutex::LockWhen* "
              "absl::*Notification::Wait*",
     .takes = condition,
     .runtime = "Abseil"},
    {.names = "absl::*Mutex::Lock* absl::*Mutex::lock* absl::*Mutex::ReaderLock",
     .takes = user_mutex,
     .lock_name = "absl::Mutex",
     .runtime = "Abseil",
     .identity = site},
    {.names = "gomp_mutex_lock* GOMP_critical_*start omp_set_lock g_mutex_lock*", .takes = user_mutex},
    {.names = "gomp_*barrier_wait* GOMP_barrier", .takes = barrier},
    {.names = "g_cond_wait* std::__atomic_futex_unsigned_base::_M_futex_wait*", .takes = condition},
    {.names = "absl::*synchronization_internal::* absl::*Mutex::* AbslInternalPerThreadSem* g_mutex_* "
              "uv_mutex_* uv_cond_* uv_rwlock_* uv_sem_* gthread_* glibcxx_rwlock_* std::mutex::* "
              "std::*_mutex::* std::__shared_mutex_pthread::* std::lock_guard::* std::unique_lock::* "
              "std::scoped_lock::* std::shared_lock::* std::condition_variable::* std::__condvar::*",
     .traits = locking},
    {.names = "std::__atomic_futex_unsigned_base::_M_futex_wait* std::__assoc_sub_state::*wait*",
     .intent = Intent::reply},
    {.names = "std::* __gnu_cxx::* __gthread_*", .traits = library},
    {.names = "execute_native_thread_routine std::thread::_State_impl*", .traits = boilerplate},

    // The C library.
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

constexpr NameRule files[] = {
    // musl's conditions wait with the operation and value of glibc's mutexes, so its calls tell nothing.
    {.names = "libc.so ld-musl* libc.musl*",
     .traits = c_library | system_library | library | locking | raw_syscall},
    {.names = "libc.so* libc-2* libc-*.so libpthread*",
     .traits = c_library | system_library | library | locking},
    {.names = "librt.* librt-* libdl.* ld-linux* ld-2* libstdc++* libc++* libgcc* [vdso] libaio.* "
              "liburing.*",
     .traits = system_library | library},
    {.names = "python python2* python3* libpython*", .traits = cpython},
};

}  // namespace

std::span<const NameRule> user_rules() { return functions; }
std::span<const NameRule> file_rules() { return files; }

const NameRule& gil_rule() { return functions[0]; }
bool holds_gil(std::string_view symbol) { return symbol.starts_with("_PyRuntime+"); }

}  // namespace tsuite
