// What the functions of HotSpot and the Java library mean.
#include "common/frames/java_names.hpp"
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

// Each thread parks on a futex of its own, so no lock has an address.
constexpr NameRule java_functions[] = {
    // The JDK's own threads, whatever they meet.
    {.names = "java.lang.ref.Reference$ReferenceHandler.run java.lang.ref.Finalizer$FinalizerThread.run "
              "jdk.internal.ref.CleanerImpl.run",
     .takes = park,
     .runtime = hotspot_runtime},

    // Pauses, which can come inside any other wait.
    {.names =
         "VMThread::execute VMThread::wait_until_executed VM_GC_*::doit_prologue JVM_GC GCLocker::stall* "
         "G1CollectedHeap::attempt_allocation* ParallelScavengeHeap::mem_allocate* "
         "SerialHeap::mem_allocate* GenCollectedHeap::mem_allocate* GenCollectorPolicy::mem_allocate* "
         "ZPageAllocator::*_stall XPageAllocator::*_stall ShenandoahHeap::allocate_memory",
     .takes = barrier,
     .lock_name = jvm_operation,
     .runtime = hotspot_runtime,
     .identity = process},
    {.names = "SafepointSynchronize::block LinuxWaitBarrier::wait",
     .takes = barrier,
     .lock_name = jvm_safepoint,
     .runtime = hotspot_runtime,
     .identity = process},

    // Locks.
    {.names = "ObjectMonitor::EnterI ObjectMonitor::ReenterI ObjectMonitor::enter* ObjectMonitor::reenter*",
     .takes = monitor,
     .lock_name = "Java monitor",
     .runtime = hotspot_runtime,
     .identity = site},
    {.names =
         "java.util.concurrent.locks.ReentrantLock*.lock* java.util.concurrent.locks.ReentrantLock*.tryLock*",
     .takes = user_mutex,
     .lock_name = "ReentrantLock",
     .runtime = hotspot_runtime,
     .identity = site},
    {.names = "java.util.concurrent.locks.ReentrantReadWriteLock$ReadLock.*ock*",
     .takes = user_rwlock,
     .lock_name = "ReentrantReadWriteLock",
     .runtime = hotspot_runtime,
     .identity = site,
     .access = LockAccess::read},
    {.names = "java.util.concurrent.locks.ReentrantReadWriteLock$WriteLock.*ock*",
     .takes = user_rwlock,
     .lock_name = "ReentrantReadWriteLock",
     .runtime = hotspot_runtime,
     .identity = site,
     .access = LockAccess::write},
    {.names = "java.util.concurrent.locks.StampedLock.acquireRead",
     .takes = user_rwlock,
     .lock_name = "StampedLock",
     .runtime = hotspot_runtime,
     .identity = site,
     .access = LockAccess::read},
    {.names = "java.util.concurrent.locks.StampedLock.acquireWrite",
     .takes = user_rwlock,
     .lock_name = "StampedLock",
     .runtime = hotspot_runtime,
     .identity = site,
     .access = LockAccess::write},
    {.names = "java.util.concurrent.Semaphore.acquire* java.util.concurrent.Semaphore.tryAcquire",
     .intent = Intent::resource,
     .takes = user_semaphore,
     .lock_name = "Semaphore",
     .runtime = hotspot_runtime,
     .identity = site},

    // Waits for something to happen.
    {.names = "JVM_Sleep* java.lang.Thread.sleep*",
     .activity = Activity::sleep,
     .takes = park,
     .runtime = hotspot_runtime},
    {.names = "java.lang.Thread.join", .takes = LockKind::join, .runtime = hotspot_runtime},
    {.names = "java.util.concurrent.FutureTask.get java.util.concurrent.CompletableFuture.get "
              "java.util.concurrent.CompletableFuture.join java.util.concurrent.ForkJoinTask.*wait*Done",
     .intent = Intent::reply,
     .takes = condition,
     .runtime = hotspot_runtime},
    {.names = "ObjectMonitor::wait java.util.concurrent.locks.*ConditionObject.await* Monitor::wait* "
              "java.util.concurrent.CountDownLatch.await",
     .takes = condition,
     .runtime = hotspot_runtime},
    // A synchroniser of the application's, or one whose own frames a JIT map has left out.
    {.names = "java.util.concurrent.locks.AbstractQueued*Synchronizer.acquire*",
     .takes = user_semaphore,
     .lock_name = "Java lock",
     .runtime = hotspot_runtime,
     .identity = site},
    {.names = "Parker::park *PlatformEvent::park* PosixSemaphore::*wait",
     .takes = park,
     .runtime = hotspot_runtime},
    {.names =
         "java.util.concurrent.ThreadPoolExecutor.getTask java.util.concurrent.ForkJoinPool.awaitWork "
         "java.util.concurrent.*Queue.take java.util.concurrent.*Deque.take* java.util.TimerThread.mainLoop",
     .intent = Intent::work},
    {.names = "java.util.concurrent.*Queue.put java.util.concurrent.*Deque.put*", .intent = Intent::room},

    // What is not the application's. The JDK takes its locks for whoever has called it.
    {.names = "java.* javax.* jdk.* sun.* com.sun.*", .traits = library | locking},
    {.names = "ObjectMonitor::* ObjectSynchronizer::* LightweightSynchronizer::* SharedRuntime::*monitor* "
              "InterpreterRuntime::monitor* Runtime1::monitor* *PlatformEvent::* *PlatformMonitor::* "
              "Parker::* Mutex::lock* Mutex::unlock Unsafe_Park Unsafe_Unpark JVM_MonitorWait "
              "complete_monitor_*locking* monitorenter* monitorexit* [monitor*",
     .traits = locking},
    {.names =
         "JavaCalls::* JavaThread::run JavaThread::thread_main_inner Thread::call_run thread_native_entry "
         "JavaMain ThreadJavaMain jni_invoke_* jni_Call* *PlatformEvent::* *PlatformMonitor::* Parker::* "
         "PosixSemaphore::* Unsafe_Park JVM_MonitorWait ObjectMonitor::* ObjectSynchronizer::* "
         "java.lang.Thread.run* java.lang.Object.wait* jdk.internal.misc.Unsafe.* "
         "java.util.concurrent.locks.* java.util.concurrent.ForkJoinPool.*anagedBlock",
     .traits = boilerplate},
};

}  // namespace

std::span<const NameRule> java_rules() { return java_functions; }

}  // namespace tsuite
