#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"
#include "why/analysis/places.hpp"
#include "why/report/cause_lines.hpp"

namespace tsuite::why {
namespace {

/// For kernel functions, innermost first.
StackId kernel_stack(test::Story& story, std::string_view functions) {
  std::string folded;
  for (const std::string_view function : split(functions, ' '))
    folded.insert(0, std::string(function) + "_[k];");
  return story.stack(folded);
}

std::string reason_for(std::string_view functions, TaskState state = TaskState::sleeping) {
  test::Story story;
  Places places(story.catalog);
  const Place& place =
      places[places.of_wait({.state = state, .stack = kernel_stack(story, functions)}, RequestMatch::none)];
  return std::string(activity_name(place.doing)) + (place.label.empty() ? "" : " " + place.label);
}

void check_reasons(std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
  for (const auto& one : cases) {
    INFO(one.second);
    CHECK(reason_for(one.second) == one.first);
  }
}

TEST_CASE("the reasons of Linux 7.3, built with clang", "[why]") {
  check_reasons({
      {"disk",
       "__schedule schedule io_schedule folio_wait_bit_common filemap_get_pages filemap_read vfs_read"},
      {"disk", "__schedule schedule schedule_timeout io_schedule_timeout wait_for_common_io submit_bio_wait"},
      {"page-fault",
       "__schedule schedule io_schedule folio_wait_bit_common filemap_fault do_pte_missing handle_mm_fault"},
      {"pipe", "__schedule schedule anon_pipe_read vfs_read ksys_read do_syscall_64"},
      {"futex", "__schedule schedule futex_do_wait __futex_wait futex_wait do_futex __se_sys_futex"},
      {"poll", "__schedule schedule schedule_hrtimeout_range do_select core_sys_select __se_sys_pselect6"},
  });
}

TEST_CASE("the reasons of Linux 6.1 and 6.12, built with gcc", "[why]") {
  check_reasons({
      {"sleep", "__schedule schedule do_nanosleep hrtimer_nanosleep common_nsleep __x64_sys_clock_nanosleep"},
      {"network",
       "__schedule schedule schedule_timeout unix_stream_read_generic unix_stream_recvmsg sock_recvmsg"},
      {"network",
       "__schedule schedule schedule_timeout wait_woken sk_wait_data tcp_recvmsg_locked tcp_recvmsg"},
      {"network",
       "__schedule schedule schedule_timeout inet_csk_accept inet_accept do_accept __x64_sys_accept4"},
      {"poll", "__schedule schedule schedule_hrtimeout_range_clock poll_schedule_timeout.constprop.0"},
      {"poll", "__schedule schedule schedule_hrtimeout_range_clock do_epoll_wait __x64_sys_epoll_wait"},
      {"pipe", "__schedule schedule pipe_write vfs_write ksys_write"},
      {"child", "__schedule schedule do_wait kernel_wait4 __do_sys_wait4"},
      {"child",
       "__schedule schedule schedule_timeout __wait_for_common wait_for_completion_state kernel_clone"},
      {"futex", "__schedule schedule futex_wait_queue futex_wait do_futex __x64_sys_futex"},
      {"futex",
       "__schedule schedule rt_mutex_slowlock_block.constprop.0 rt_mutex_wait_proxy_lock futex_lock_pi"},
      {"disk", "__schedule schedule jbd2_log_wait_commit ext4_sync_file __x64_sys_fdatasync"},
      {"disk", "__schedule schedule schedule_timeout io_schedule_timeout balance_dirty_pages.isra.0"},
      {"user-lock a file lock", "__schedule schedule locks_lock_inode_wait __do_sys_flock"},
      {"other a signal", "__schedule schedule sigsuspend __x64_sys_rt_sigsuspend"},
      {"other", "__schedule schedule my_driver_wait __x64_sys_ioctl"},
  });
}

TEST_CASE("the reasons of Linux 4.19 on arm64", "[why]") {
  check_reasons({
      {"sleep", "__switch_to __schedule schedule do_nanosleep __arm64_sys_nanosleep el0_svc_common"},
      {"futex",
       "__switch_to __schedule schedule futex_wait_queue_me futex_wait do_futex.cfi __arm64_sys_futex"},
      {"page-fault",
       "__switch_to __schedule io_schedule wait_on_page_bit_common do_page_fault do_mem_abort el0_da"},
      {"disk", "__switch_to __schedule io_schedule wait_on_page_bit_common generic_file_read_iter"},
      {"poll",
       "__switch_to __schedule schedule schedule_hrtimeout_range_clock __arm64_compat_sys_epoll_pwait"},
  });
}

TEST_CASE("stacks from /proc have a reason without the scheduler's frames", "[why]") {
  check_reasons({
      {"sleep", "hrtimer_nanosleep __se_sys_clock_nanosleep do_syscall_64"},
      {"sleep", "__x64_sys_nanosleep do_syscall_64"},
      {"disk", "folio_wait_bit_common filemap_get_pages filemap_read"},
      {"disk", "__iomap_dio_rw iomap_dio_rw"},
      {"futex", "__futex_wait futex_wait do_futex __se_sys_futex"},
      {"stopped", "do_signal_stop get_signal"},
  });
}

TEST_CASE("a wait is named for what it waits on, not for what it passes through", "[why]") {
  check_reasons({
      {"kernel-lock mmap_lock",
       "__schedule schedule rwsem_down_read_slowpath down_read do_user_addr_fault exc_page_fault"},
      {"kernel-lock inode lock",
       "__schedule schedule rwsem_down_write_slowpath down_write ext4_buffered_write_iter"},
      {"poll io_uring", "__schedule schedule io_schedule io_cqring_wait __do_sys_io_uring_enter"},
      {"network", "__schedule schedule io_schedule folio_wait_bit_common filemap_read nfs_file_read"},
      {"page-fault", "__schedule io_schedule do_swap_page handle_mm_fault copy_page_to_iter pipe_read"},
      {"other work", "__schedule schedule worker_thread kthread"},
      {"disk",
       "__schedule schedule io_schedule rq_qos_wait wb_workfn process_one_work worker_thread kthread"},
      {"other", "__schedule schedule my_work process_one_work worker_thread kthread"},
  });
}

TEST_CASE("an idle worker is not waiting on disk, and a stopped thread is stopped", "[why]") {
  CHECK(reason_for("", TaskState::idle) == "other work");
  CHECK(reason_for("__schedule schedule xfs_worker_loop kthread", TaskState::idle) == "other work");
  CHECK(reason_for("", TaskState::uninterruptible) == "other");
  CHECK(reason_for("", TaskState::stopped) == "stopped");
}

TEST_CASE("where the kernel's symbols are hidden, the call gives the reason", "[why]") {
  const auto reason_of_call = [](std::string_view syscall, std::string_view object) {
    Catalog catalog;
    const CallId call =
        catalog.intern(Call{.syscall = catalog.intern(syscall), .object = catalog.intern(object)});
    return WaitClassifier(catalog).classify(StackId::none, call, TaskState::sleeping).activity;
  };
  CHECK(reason_of_call("read", "pipe:[12]") == Activity::pipe);
  CHECK(reason_of_call("read", "tcp 127.0.0.1:5432") == Activity::network);
  CHECK(reason_of_call("fdatasync", "/data/log") == Activity::disk);
  CHECK(reason_of_call("epoll_pwait", "") == Activity::poll);
  CHECK(reason_of_call("read", "/data/log") == Activity::other);
}

TEST_CASE("an interrupt is known by its own frames, not by those that it landed on", "[why]") {
  const auto of = [](std::string_view functions) {
    test::Story story;
    const InterruptFrames interrupt =
        WaitClassifier(story.catalog).interrupt_frames(kernel_stack(story, functions));
    return std::pair(interrupt.source, interrupt.count);
  };
  using Answer = std::pair<InterruptSource, std::size_t>;
  CHECK(of("try_to_wake_up hrtimer_wakeup asm_sysvec_apic_timer_interrupt tcp_sendmsg") ==
        Answer{InterruptSource::timer, 3});
  CHECK(of("try_to_wake_up blk_update_request handle_softirqs asm_sysvec_apic_timer_interrupt") ==
        Answer{InterruptSource::disk, 3});
  CHECK(of("try_to_wake_up sock_def_readable net_rx_action __do_softirq sock_sendmsg") ==
        Answer{InterruptSource::network, 4});
  CHECK(of("try_to_wake_up my_irq asm_common_interrupt tcp_sendmsg") == Answer{InterruptSource::unknown, 3});
}

TEST_CASE("names are cut down to what a reader knows them by", "[why]") {
  const auto short_function = [](std::string_view name) { return plain_name(name, Frame::Space::user); };
  CHECK(short_function("(anonymous namespace)::Ledger::post(Entry const&) const") == "Ledger::post");
  CHECK(short_function("std::vector<int> db::Pool<std::pair<int, int> >::take<3>(int) [clone .cold]") ==
        "db::Pool::take");
  CHECK(short_function("Queue::operator<<(int)") == "Queue::operator<<");
  CHECK(short_function("flush.constprop.0.isra.0") == "flush");
  CHECK(short_function("<app::Store as core::ops::Drop>::drop") == "app::Store::drop");
  CHECK(short_function("main.(*Server).run") == "main.(*Server).run");
  CHECK(name_stem("worker-12") == "worker");
  CHECK(name_stem("pool-1-thread-7") == "pool-1-thread");
  CHECK(name_stem("kworker/u8:3-events") == "kworker");
  CHECK(name_stem("7") == "7");
}

}  // namespace
}  // namespace tsuite::why
