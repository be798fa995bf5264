#include "lock/user/runtimes.hpp"

#include "lock/patterns.hpp"

namespace tsuite::lock {
namespace {

using enum Kind;
using enum Identity;

// The first rule that matches any frame of the locking code holds, so a runtime's locks come before the
// parking that they are built on, and the C library comes last. Names are as plain_name() leaves them.
constexpr Rule rules[] = {
    {"take_gil drop_gil* PyEval_RestoreThread PyEval_AcquireThread PyEval_SaveThread PyEval_ReleaseThread "
     "PyEval_AcquireLock PyEval_ReleaseLock PyThreadState_Attach PyGILState_Ensure PyGILState_Release",
     gil, "CPython", "CPython GIL", process},
    {"ThreadHandle_join PyThread_join_thread", join, "CPython"},
    {"PyEvent_Wait* queue_SimpleQueue_get*", condition, "CPython"},
    {"PyMutex_Lock* PyRecursiveMutex_Lock* PyParkingLot_Park", user_semaphore, "CPython", "Python lock",
     site},
    {"PyThread_acquire_lock*", user_semaphore, "CPython", "Python lock"},

    {"ObjectMonitor::EnterI ObjectMonitor::ReenterI ObjectMonitor::enter* ObjectMonitor::reenter*", monitor,
     "HotSpot", "Java monitor", site},
    {"ObjectMonitor::wait java.util.concurrent.locks.*ConditionObject.await* Monitor::wait*", condition,
     "HotSpot"},
    {"java.util.concurrent.locks.ReentrantLock*.lock*", user_mutex, "HotSpot", "ReentrantLock", site},
    {"java.util.concurrent.locks.ReentrantReadWriteLock*.lock*", user_rwlock, "HotSpot",
     "ReentrantReadWriteLock", site},
    {"java.util.concurrent.CountDownLatch.await", condition, "HotSpot"},
    // The compiler usually inlines the frames that would tell which class of lock it is.
    {"java.util.concurrent.locks.AbstractQueued*Synchronizer.acquire*", user_semaphore, "HotSpot",
     "Java lock", site},
    {"LinuxWaitBarrier::wait", barrier, "HotSpot"},
    {"Parker::park *PlatformEvent::park* PosixSemaphore::*wait", park, "HotSpot"},

    {"LWLockAcquire* LWLockWaitForVar LWLockDequeueSelf PGSemaphoreLock", lwlock, "PostgreSQL", "LWLock",
     site},

    {"std::sys::*Mutex*::lock_contended", user_mutex, "Rust"},
    {"std::sys::*RwLock*::read_contended", user_rwlock, "Rust", {}, address, Access::read},
    {"std::sys::*RwLock*::write_contended", user_rwlock, "Rust", {}, address, Access::write},
    {"std::sys::*Condvar*::wait* std::sys*::Once*::call std::sys*::Once*::wait", condition, "Rust"},
    {"std::thread::*park* std::sys*::Parker*::park* std::sync::mpmc::*", park, "Rust"},
    {"std::sys::*Thread*::join std::thread::*Join*::join", join, "Rust"},
    {"parking_lot::raw_mutex::*lock_slow", user_mutex, "Rust", "parking_lot mutex", site},
    {"parking_lot::raw_rwlock::*", user_rwlock, "Rust", "parking_lot rwlock", site},
    {"parking_lot::condvar::*wait*", condition, "Rust"},

    {"runtime.lock2 runtime.lock runtime.lockWithRank", user_mutex, "Go", "Go runtime lock", site},
    {"runtime.notesleep runtime.notetsleep* runtime.futexsleep runtime.futex runtime.futex.abi0", park, "Go"},

    {"absl::*CondVar::Wait* absl::*Mutex::Await* absl::*Mutex::LockWhen* absl::*Notification::Wait*",
     condition, "Abseil"},
    {"absl::*Mutex::Lock* absl::*Mutex::lock* absl::*Mutex::ReaderLock", user_mutex, "Abseil", "absl::Mutex",
     site},
    {"gomp_mutex_lock* GOMP_critical_*start omp_set_lock g_mutex_lock*", user_mutex},
    {"gomp_*barrier_wait* GOMP_barrier", barrier},
    {"g_cond_wait* std::__atomic_futex_unsigned_base::_M_futex_wait*", condition},

    {"malloc calloc realloc free cfree libc_malloc libc_calloc libc_realloc libc_free int_free*",
     user_mutex,
     {},
     "malloc arena"},
    {"lll_lock_wait* pthread_mutex_*lock* mtx_lock mtx_timedlock", user_mutex},
    {"pthread_rwlock_*rdlock*", user_rwlock, {}, {}, address, Access::read},
    {"pthread_rwlock_*wrlock*", user_rwlock, {}, {}, address, Access::write},
    {"pthread_cond_*wait* cnd_wait cnd_timedwait pthread_once*", condition},
    {"sem_wait sem_timedwait* sem_clockwait* new_sem_wait*", user_semaphore},
    {"pthread_join pthread_*join_* thrd_join std::thread::join", join},
    {"pthread_barrier_wait", barrier},
};

// Wrappers and release functions, which say nothing of a wait but are not the application either.
constexpr std::string_view other_locking_code =
    "syscall* internal_syscall_cancel *futex_wait* *futex_wake* futex_abstimed_wait* futex_lock_pi* lll_* "
    "timedwait* "
    "pthread_mutex_* pthread_rwlock_* pthread_cond_* sem_post new_sem_post gthread_* glibcxx_rwlock_* "
    "std::mutex::* std::*_mutex::* std::__shared_mutex_pthread::* std::lock_guard<* std::unique_lock<* "
    "std::scoped_lock<* std::shared_lock<* std::condition_variable::* std::__condvar::* "
    "uv_mutex_* uv_cond_* uv_rwlock_* uv_sem_* g_mutex_* "
    "PyCOND_* PyMUTEX_* PySemaphore_* PyParkingLot_* PyMutex_* PyThread_release_lock acquire_timed "
    "lock_PyThread_* "
    "rlock_acquire rlock_release eval_frame_handle_pending Py_HandlePending "
    "ObjectMonitor::* ObjectSynchronizer::* LightweightSynchronizer::* SharedRuntime::*monitor* "
    "InterpreterRuntime::monitor* Runtime1::monitor* *PlatformEvent::* *PlatformMonitor::* Parker::* "
    "Mutex::lock* "
    "Mutex::unlock Unsafe_Park Unsafe_Unpark JVM_MonitorWait complete_monitor_*locking* "
    "monitorenter* monitorexit* jdk.internal.misc.Unsafe.*park java.util.concurrent.locks.* "
    "LWLockRelease* LWLockWakeup LWLockUpdateVar PGSemaphoreUnlock "
    "std::sys::sync::* std::sys::*::locks::* std::sys::*::futex::* std::sync::*Mutex* std::sync::*RwLock* "
    "std::sync::*Condvar* core::ptr::drop_in_place<std::sync::*Guard* parking_lot::* parking_lot_core::* "
    "runtime.semasleep runtime.semawakeup runtime.futexwakeup runtime.unlock* "
    "absl::*synchronization_internal::* absl::*Mutex::* AbslInternalPerThreadSem*";

// A waker's innermost frame is known even where a library without frame pointers hides the waiter's.
// The kernel wakes a joiner from exit_mm; CPython before 3.13 joins by a lock that a dying thread
// releases.
constexpr Rule wake_rules[] = {
    {"exit_mm PyThreadState_Clear release_sentinel", join},
    {"pthread_cond_signal pthread_cond_broadcast", condition},
    {"pthread_rwlock_*unlock", user_rwlock},
    {"sem_post new_sem_post", user_semaphore},
    {"pthread_mutex_unlock*", user_mutex},
};

// Up to 3.13, `with lock:` calls a bound method through these, and `lock.acquire()` does not.
constexpr std::string_view python_with_statement = "cfunction_call PyObject_MakeTpCall";

constexpr std::string_view c_libraries = "libc.so* libc-*.so libpthread*.so* ld-musl* libc.musl*";
constexpr std::string_view cpython_modules = "python python2* python3* libpython*";

/// Without a symbol version, parameters, a Java return type, Rust's opening bracket or glibc's prefixes.
std::string_view plain_name(std::string_view name, Frame::Space space) {
  const std::size_t end = name.find_first_of("(@", 1);
  name = name.substr(0, end);
  if (space == Frame::Space::jit && end != std::string_view::npos) name.remove_prefix(name.rfind(' ') + 1);
  if (name.starts_with('<')) name.remove_prefix(1);
  if (name.starts_with("__GI_")) name.remove_prefix(5);
  return without_underscores(name);
}

template <std::size_t size>
const Rule* first_match(const Rule (&table)[size], std::string_view name) {
  for (const Rule& rule : table) {
    if (any_matches(rule.functions, name)) return &rule;
  }
  return nullptr;
}

}  // namespace

FrameRole role_of(const Catalog& catalog, const Frame& frame) {
  FrameRole role;
  const std::string_view name = plain_name(catalog.name(frame.function), frame.space);
  if (const Rule* wake = first_match(wake_rules, name)) role.wakes = wake->kind;
  if (frame.space == Frame::Space::kernel) return role;

  const std::string_view module = base_name(catalog.name(frame.module));
  role.c_library = any_matches(c_libraries, module);
  role.cpython = any_matches(cpython_modules, module);
  role.waits = first_match(rules, name);
  role.python_with = role.cpython && any_matches(python_with_statement, name);
  role.timed = any_matches("pthread_cond_timedwait* pthread_cond_clockwait*", name);
  // A stripped interpreter's static functions, take_gil among them, are no use as a call site.
  role.locking_code = role.waits != nullptr || role.c_library || any_matches(other_locking_code, name) ||
                      (role.cpython && name.empty());
  return role;
}

const Rule& gil_rule() { return rules[0]; }

bool holds_gil(std::string_view symbol) { return symbol.starts_with("_PyRuntime+"); }

}  // namespace tsuite::lock
