// What the functions of native libraries and runtimes mean.
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

constexpr NameRule library_functions[] = {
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
    {.names = "std::sync::barrier::Barrier::wait", .takes = barrier, .runtime = "Rust"},
    {.names = "std::sys::*Condvar*::wait* std::sys*::Once*::call std::sys*::Once*::wait",
     .takes = condition,
     .runtime = "Rust"},
    {.names = "std::thread::*park* std::sys*::Parker*::park* std::sync::mpmc::* std::sync::mpsc::*",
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
    {.names = "tokio::runtime::scheduler::*::Context::park*", .intent = Intent::work},
    {.names = "core::* alloc::* parking_lot* mio::* tokio::*", .traits = library},
    {.names = "std::sys*::backtrace::*", .traits = boilerplate},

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
    // A stripped library has no name for the part of CondVar::Wait that sleeps.
    {.names = "AbslInternalPerThreadSemWait*", .takes = condition, .runtime = "Abseil"},
    {.names = "gomp_mutex_lock* GOMP_critical_*start omp_set_lock g_mutex_lock*", .takes = user_mutex},
    {.names = "gomp_*barrier_wait* GOMP_barrier", .takes = barrier},
    {.names = "g_cond_wait* std::__atomic_futex_unsigned_base::_M_futex_wait*", .takes = condition},
    {.names = "absl::*synchronization_internal::* absl::*Mutex::* absl::*BlockingCounter::* "
              "AbslInternalPerThreadSem* g_mutex_* "
              "uv_mutex_* uv_cond_* uv_rwlock_* uv_sem_* gthread_* glibcxx_rwlock_* std::mutex::* "
              "std::*_mutex::* std::__shared_mutex_pthread::* std::lock_guard::* std::unique_lock::* "
              "std::scoped_lock::* std::shared_lock::* std::condition_variable::* std::__condvar::*",
     .traits = locking},
    {.names = "std::__atomic_futex_unsigned_base::_M_futex_wait* std::__assoc_sub_state::*wait*",
     .intent = Intent::reply},
    {.names = "std::* __gnu_cxx::* __gthread_*", .traits = library},
    {.names = "execute_native_thread_routine std::thread::_State_impl*", .traits = boilerplate},
};

}  // namespace

std::span<const NameRule> library_rules() { return library_functions; }

}  // namespace tsuite
