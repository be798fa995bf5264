// What the functions of CPython mean.
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

constexpr NameRule python_functions[] = {
    // The GIL is the first row.
    {.names = "take_gil drop_gil* PyEval_RestoreThread PyEval_AcquireThread PyEval_SaveThread "
              "PyEval_ReleaseThread PyEval_AcquireLock PyEval_ReleaseLock PyThreadState_Attach "
              "PyGILState_Ensure PyGILState_Release",
     .takes = gil,
     .lock_name = "CPython GIL",
     .runtime = "CPython",
     .identity = process},
    {.names = "time_sleep pysleep", .activity = Activity::sleep, .takes = park, .runtime = "CPython"},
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
    {.names = "Thread._bootstrap* Thread.run _WorkItem.run", .traits = boilerplate},
    // Before 3.13, a join waits for a lock that the dying thread releases.
    {.names = "PyThreadState_Clear release_sentinel", .wakes = join},
    // Up to 3.13, `with lock:` calls a bound method through these, and `lock.acquire()` does not.
    {.names = "cfunction_call PyObject_MakeTpCall", .traits = python_with},
};

}  // namespace

std::span<const NameRule> python_rules() { return python_functions; }

}  // namespace tsuite
