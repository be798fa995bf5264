#include "tests/unit/lock/lock_story.hpp"

namespace tsuite::test {
namespace {

/// Root first. A frame is "function", "module`function", or "module`" where the module is stripped.
StackId stack_of(Catalog& catalog, std::string_view folded) {
  std::vector<FrameId> frames;
  for (const std::string_view text : split(folded, ';')) {
    const std::size_t tick = text.find('`');
    const std::string_view module = tick == std::string_view::npos ? "app" : text.substr(0, tick);
    const std::string_view function = text.substr(tick + 1);
    frames.push_back(
        catalog.intern(Frame{.address = 0x100 + frames.size(),
                             .function = function.empty() ? NameId::none : catalog.intern(function),
                             .module = catalog.intern(module == "c" ? "/lib/libc.so.6" : module),
                             .space = module == "k"     ? Frame::Space::kernel
                                      : module == "jit" ? Frame::Space::jit
                                                        : Frame::Space::user}));
  }
  return catalog.intern(Stack{frames});
}

/// "kind: name".
std::string classify(std::string_view stack, std::uint32_t operation, std::uint32_t expected,
                     std::string_view waker = {}, std::string_view symbol = {}) {
  Story story;
  WaitClassifier classifier(story.catalog);
  const LockWait* wait =
      classifier
          .classify(stack_of(story.catalog, stack),
                    story.catalog.intern(futex(story, 0x1008, operation, expected, symbol)),
                    TaskState::sleeping, stack_of(story.catalog, waker))
          .futex();
  return wait == nullptr ? "none" : std::string(kind_name(wait->kind)) + ": " + wait->name;
}

TEST_CASE("glibc's waits are told apart in a stripped library", "[frames]") {
  CHECK(classify("f;c`pthread_mutex_lock;c`", plain_wait, 2) == "user-mutex: [heap] in f");
  CHECK(classify("f;c`pthread_mutex_timedlock;c`;c`", bitset_wait, 2) == "user-mutex: [heap] in f");
  CHECK(classify("f;c`;c`", 128 + 6, 0) == "user-mutex: [heap] in f");
  CHECK(classify("f;c`pthread_rwlock_wrlock;c`", bitset_wait, 2) == "user-rwlock: [heap] in f");
  CHECK(classify("f;c`pthread_cond_wait;c`", bitset_wait, 0) == "condition: [heap] in f");
  CHECK(classify("f;c`pthread_cond_wait;c`;c`", plain_wait, 2) == "user-mutex: [heap] in f");
  CHECK(classify("f;c`;c`", bitset_wait, 0) == "user-semaphore: [heap] in f");
  CHECK(classify("f;c`;c`", shared_bitset_wait, 3) == "join: [heap] in f");
  CHECK(classify("f;c`pthread_barrier_wait", plain_wait, 2) == "barrier: [heap] in f");
  CHECK(classify("f;c`malloc;c`__lll_lock_wait_private", plain_wait, 2) == "user-mutex: malloc arena in f");
}

TEST_CASE("glibc's waits are told apart by its debugging names", "[frames]") {
  CHECK(classify("f;std::mutex::lock();c`___pthread_mutex_lock;c`__GI___lll_lock_wait", plain_wait, 2) ==
        "user-mutex: [heap] in f");
  CHECK(classify("f;c`pthread_cond_wait@@GLIBC_2.3.2;c`__futex_abstimed_wait_common;c`__syscall_cancel_arch",
                 bitset_wait, 2) == "condition: [heap] in f");
  CHECK(classify("f;c`__new_sem_wait_slow64.constprop.0;c`__futex_abstimed_wait_common", bitset_wait, 0) ==
        "user-semaphore: [heap] in f");
  CHECK(classify("f;std::thread::join();c`__pthread_clockjoin_ex", shared_bitset_wait, 3) ==
        "join: [heap] in f");
}

TEST_CASE("a wait that its own stack leaves open is settled by its waker, or stays a futex", "[frames]") {
  CHECK(classify("c`", bitset_wait, 0) == "futex: [heap]");
  CHECK(classify("f;c`syscall", plain_wait, 2) == "futex: [heap] in f");
  CHECK(classify("", plain_wait, 2) == "user-mutex: [heap]");
  CHECK(classify("c`", bitset_wait, 0, "c`pthread_cond_signal;k`futex_wake") == "condition: [heap]");
  CHECK(classify("c`", bitset_wait, 3, "c`pthread_rwlock_unlock") == "user-rwlock: [heap]");
  CHECK(classify("c`", shared_bitset_wait, 3, "k`do_exit;k`exit_mm;k`futex_wake") == "join: [heap]");
}

TEST_CASE("musl's wait for a condition is not taken for glibc's for a mutex", "[frames]") {
  CHECK(classify("c`;c`", plain_wait, 2) == "user-mutex: [heap]");
  CHECK(classify("/lib/musl/libc.so`;/lib/musl/libc.so`", plain_wait, 2) == "futex: [heap]");
  CHECK(classify("/lib/ld-musl-x86_64.so.1`", plain_wait, 2) == "futex: [heap]");
}

TEST_CASE("only waits on futexes are classified", "[frames]") {
  CHECK(classify("f;c`pthread_mutex_unlock", 128 + 1, 1) == "none");
  Story story;
  WaitClassifier classifier(story.catalog);
  CHECK(classifier.classify(story.stack("f;read;pipe_read_[k]"), CallId::none, TaskState::sleeping).futex() ==
        nullptr);
  const LockWait* wait = classifier
                             .classify(story.stack("f;pthread_mutex_lock;futex_wait_queue_[k]"), CallId::none,
                                       TaskState::sleeping)
                             .futex();
  REQUIRE(wait != nullptr);
  CHECK(wait->name == "user-mutex in f");
}

TEST_CASE("Python's frames tell a lock from what is built on one", "[frames][python]") {
  const auto kind = [](const std::string& callers) {
    return classify("[python]`serve;" + callers + "python3.11`;python3.11`PyThread_acquire_lock_timed;c`;c`",
                    bitset_wait, 0);
  };
  const std::string waiting = "[python stdlib]`Condition.wait;";
  CHECK(kind("") == "user-semaphore: Python lock in serve");
  CHECK(kind("[python]`free;") == "user-semaphore: Python lock in free");
  CHECK(kind("[python]`Queue.get;") == "user-semaphore: Python lock in Queue.get");
  CHECK(kind("[python stdlib]`_worker;[python stdlib]`Handler.acquire;") ==
        "user-semaphore: Python lock in serve");
  CHECK(kind(waiting) == "condition: Python condition in serve");
  CHECK(kind("[python stdlib]`Queue.get;" + waiting) == "condition: Python queue in serve");
  CHECK(kind("/usr/lib/python3.11/lib-dynload/_queue.so`;") == "condition: Python queue in serve");
  CHECK(kind("[python stdlib]`Thread.join;[python stdlib]`Thread._wait_for_tstate_lock;") ==
        "join: Python thread in serve");
  CHECK(classify("[python]`serve;" + waiting + "python3.11`;c`pthread_cond_timedwait;c`", bitset_wait, 0) ==
        "gil: CPython GIL");
}

TEST_CASE("CPython's GIL is contention, though it is a condition wait", "[frames]") {
  CHECK(classify("python3.11`_PyEval_EvalFrameDefault;python3.11`take_gil;c`pthread_cond_timedwait",
                 bitset_wait, 0) == "gil: CPython GIL");
  CHECK(classify("python3.11`_PyEval_EvalFrameDefault;python3.11`;c`pthread_cond_timedwait;c`", bitset_wait,
                 0) == "gil: CPython GIL");
  CHECK(classify("c`", bitset_wait, 0, "", "_PyRuntime+0x1a0") == "gil: CPython GIL");
  CHECK(classify("python3.11`_PyEval_EvalFrameDefault;pool.so`await;c`pthread_cond_wait", bitset_wait, 0) ==
        "condition: [heap] in await");
  const std::string_view acquiring =
      "python3.11`PyObject_Vectorcall;python3.11`;python3.11`PyThread_acquire_lock_timed;c`;c`";
  CHECK(classify(acquiring, bitset_wait, 0) == "user-semaphore: Python lock");
  CHECK(classify(acquiring, bitset_wait, 0, "python3.11`PyThreadState_Clear;python3.11`;c`sem_post") ==
        "join: [heap]");
}

TEST_CASE("the locks of other runtimes are contention, and their parked threads are not", "[frames]") {
  const std::string park = ";os::PlatformEvent::park();c`pthread_cond_wait;c`";
  CHECK(
      classify("jit`void Bank.pay(int);ObjectMonitor::enter(JavaThread*);ObjectMonitor::EnterI(JavaThread*)" +
                   park,
               bitset_wait, 0) == "monitor: Java monitor in void Bank.pay(int)");
  CHECK(classify("jit`;ObjectMonitor::enter_internal(JavaThread*)" + park, bitset_wait, 0) ==
        "monitor: Java monitor");
  CHECK(classify("f;ObjectMonitor::wait(long, bool, JavaThread*);ObjectMonitor::ReenterI()" + park,
                 bitset_wait, 0) == "monitor: Java monitor in f");
  CHECK(classify("f;ObjectMonitor::wait(long, bool, JavaThread*)" + park, bitset_wait, 0) ==
        "condition: [heap] in f");
  CHECK(classify("f;Unsafe_Park;Parker::park(bool, long);c`pthread_cond_wait", bitset_wait, 0) ==
        "park: [heap] in f");
  CHECK(classify("f;jit`monitorenter_nofpu Runtime1 stub;ObjectMonitor::EnterI" + park, bitset_wait, 0) ==
        "monitor: Java monitor in f");
  CHECK(classify("f;jit`int java.util.concurrent.locks.AbstractQueuedSynchronizer.acquire(int, long);"
                 "jit`void jdk.internal.misc.Unsafe.park(boolean, "
                 "long);Unsafe_Park;Parker::park;c`pthread_cond_wait",
                 bitset_wait, 0) == "user-semaphore: Java lock in f");
  CHECK(classify("XLogFlush;LWLockAcquireOrWait;PGSemaphoreLock;c`;c`", shared_bitset_wait, 0) ==
        "lwlock: LWLock in XLogFlush");
  CHECK(classify("f;std::sys::sync::mutex::futex::Mutex::lock_contended;c`syscall", 128 + 9, 2) ==
        "user-mutex: [heap] in f");
  CHECK(classify("f;<std::sys::sync::rwlock::futex::RwLock>::read_contended;c`syscall", 128 + 9, 3) ==
        "user-rwlock: [heap] in f");
  CHECK(classify("f;std::sys::unix::locks::futex_condvar::Condvar::wait;c`syscall", 128 + 9, 0) ==
        "condition: [heap] in f");
  CHECK(classify("runtime.stopm;runtime.notesleep;runtime.futex.abi0", plain_wait, 0) ==
        "park: [heap] in runtime.stopm");
}

TEST_CASE("a kernel stack tells the lock that a thread sleeps for, and its caller", "[frames]") {
  Catalog catalog;
  WaitClassifier sites(catalog);
  const auto read = [&](std::string_view stack) {
    const KernelSite& site = sites.kernel_site(stack_of(catalog, stack));
    return join({std::string(site.kind ? kind_name(*site.kind) : "none"), catalog.label(site.caller),
                 std::string(site.name)},
                "|");
  };
  CHECK(read("f;k`do_user_addr_fault;k`down_read;k`rwsem_down_read_slowpath;k`schedule_preempt_disabled;k`"
             "schedule;k`__schedule") == "rwsem|do_user_addr_fault|mmap_lock");
  CHECK(read("k`ext4_buffered_write_iter;k`down_write;k`rwbase_write_lock;k`__rt_mutex_slowlock_locked;k`rt_"
             "mutex_slowlock_block;k`rt_mutex_schedule") == "rwsem|ext4_buffered_write_iter|inode lock");
  CHECK(read("k`xfs_buf_lock;k`down;k`__down_common;k`schedule_timeout") == "semaphore|xfs_buf_lock|");
  CHECK(read("k`try_to_wake_up;k`_raw_spin_lock_irqsave;k`__pv_queued_spin_lock_slowpath") ==
        "spinlock|try_to_wake_up|");
  CHECK(read("k`futex_lock_pi;k`rt_mutex_wait_proxy_lock;k`rt_mutex_slowlock_block;k`schedule") ==
        "none|futex_lock_pi|");
  CHECK(read("k`pipe_read;k`schedule") == "none|pipe_read|");
  CHECK(read("f;k`;k`") == "none|[unknown]|");
}

TEST_CASE("an interrupt's frames end at its entry, with FRED or without", "[lock]") {
  const auto [stack, count] = GENERATE(table<std::string, std::size_t>({
      {"k`vfs_read;k`asm_common_interrupt;k`common_interrupt;k`__common_interrupt;k`nvme_irq", 4},
      {"k`vfs_read;k`asm_fred_entrypoint_kernel;k`common_interrupt;k`__common_interrupt;k`nvme_irq", 3},
      {"main;k`asm_fred_entrypoint_user;k`fred_extint;k`fred_sysvec_apic_timer_interrupt;k`hrtimer_wakeup",
       3},
  }));
  Catalog catalog;
  WaitClassifier classifier(catalog);
  CHECK(classifier.interrupt_frames(stack_of(catalog, stack)).count == count);
  const StackId fault = stack_of(catalog, "k`vfs_read;k`asm_fred_entrypoint_kernel;k`exc_page_fault");
  CHECK_FALSE(classifier.passes_through(fault, trait::interrupt_entry));
}

TEST_CASE("a sleep that nothing explains for want of the kernel's names is owned up to", "[lock]") {
  Story story;
  const bool named = GENERATE(false, true);
  story.thread(1, "worker").begin(0).run(0, 0, 1).run(10, 0, 0).last().stack =
      stack_of(story.catalog, named ? "main;take;c`syscall;k`some_driver" : "main;take;c`syscall;k`");
  story.wake(90, 0, 1).run(90, 0, 1).end(100);
  CHECK(warnings_of(analyse(story)) == (named ? Lines{} : Lines{"unexplained_sleeps 1"}));
}

}  // namespace
}  // namespace tsuite::test
