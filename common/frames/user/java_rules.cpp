// What the functions of HotSpot and the Java library mean.
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

constexpr NameRule functions[] = {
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
};

}  // namespace

std::span<const NameRule> java_rules() { return functions; }

}  // namespace tsuite
