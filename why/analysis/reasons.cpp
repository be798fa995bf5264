#include "why/analysis/reasons.hpp"

#include <algorithm>
#include <string>

namespace tsuite::why {
namespace {

enum class Reach : std::uint8_t {
  nearest,    // the match nearest to the scheduler wins
  anywhere,   // it outranks those, wherever it is in the stack
  innermost,  // it counts only where the function itself sleeps
};

struct Rule {
  std::string_view functions;  // separated by spaces; a `*` at the end stands for any ending
  Reason reason;
  Reach reach = Reach::nearest;
};

// Stacks from /proc lack the scheduler's own functions (io_schedule, do_nanosleep), and compilers inline
// others, so each reason lists callers as well, out to the system call.
constexpr Rule rules[] = {
    {"handle_mm_fault __handle_mm_fault do_user_addr_fault exc_page_fault asm_exc_page_fault do_page_fault "
     "__do_page_fault do_mem_abort do_swap_page filemap_fault handle_userfault",
     {Activity::page_fault},
     Reach::anywhere},
    {"io_cqring_wait*", {Activity::poll, "io_uring"}, Reach::anywhere},
    {"rpc_wait_bit_killable __rpc_execute nfs_* nfs4_* cifs_* ceph_* p9_client_*",
     {Activity::network},
     Reach::anywhere},
    {"do_signal_stop ptrace_stop do_jobctl_trap do_freezer_trap __refrigerator", {Activity::stopped}},
    {"futex_wait* __futex_wait futex_do_wait futex_lock_pi do_futex sys_futex*", {Activity::futex}},
    {"locks_lock_inode_wait flock_lock_inode_wait posix_lock_inode_wait do_lock_file_wait fcntl_setlk "
     "sys_flock",
     {Activity::user_lock, "a file lock"}},
    {"do_semtimedop __do_semtimedop sys_semop sys_semtimedop", {Activity::user_lock, "a System V semaphore"}},
    {"io_schedule* blk_io_schedule bit_wait_io wait_for_common_io wait_for_completion_io* submit_bio* "
     "folio_wait_bit* folio_wait_writeback* __folio_lock* wait_on_page_bit* wait_on_page_writeback "
     "__lock_page* "
     "__wait_on_buffer __lock_buffer __sync_dirty_buffer blk_mq_get_tag blk_execute_rq blk_wait_io "
     "rq_qos_wait "
     "blkdev_* __blkdev_direct_IO* __iomap_dio_rw iomap_dio_rw dio_await_* __blockdev_direct_IO "
     "inode_dio_wait "
     "balance_dirty_pages* wb_wait_for_completion inode_wait_for_writeback __inode_wait_for_writeback "
     "jbd2_* wait_transaction_locked ext4_* __ext4_* xfs_* xlog_* btrfs_* f2fs_* zil_commit* zio_wait "
     "txg_wait_synced* md_write_start md_flush_request read_events do_io_getevents vfs_fsync* "
     "sys_fsync sys_fdatasync sys_sync sys_syncfs sys_msync sys_sync_file_range sys_io_getevents",
     {Activity::disk}},
    {"pipe_read pipe_write anon_pipe_read anon_pipe_write fifo_pipe_read fifo_pipe_write pipe_wait* "
     "wait_for_partner fifo_open ipipe_prep opipe_prep splice_from_pipe_next",
     {Activity::pipe}},
    {"sk_wait_data sk_stream_wait_* __lock_sock __skb_wait_for_more_packets inet_* inet6_* "
     "__inet_stream_connect "
     "tcp_* udp_* udpv6_* unix_* __unix_dgram_recvmsg netlink_* vsock_* sock_alloc_send_pskb sock_recvmsg "
     "sock_sendmsg sock_read_iter sock_write_iter sys_accept* sys_connect sys_recv* sys_sendto sys_sendmsg "
     "sys_sendmmsg",
     {Activity::network}},
    {"ep_poll do_epoll_wait do_epoll_pwait do_sys_poll do_poll do_restart_poll poll_schedule_timeout "
     "do_select "
     "core_sys_select sys_epoll_wait sys_epoll_pwait* sys_poll sys_ppoll sys_select sys_pselect6 "
     "sys_io_uring_enter",
     {Activity::poll}},
    {"do_nanosleep hrtimer_nanosleep* common_nsleep* alarm_timer_nsleep* do_cpu_nanosleep timerfd_read* "
     "msleep* "
     "usleep_range* sys_nanosleep sys_clock_nanosleep",
     {Activity::sleep}},
    {"do_wait kernel_wait4 kernel_waitid wait_for_vfork_done sys_wait4 sys_waitid sys_vfork",
     {Activity::child}},
    {"kernel_clone _do_fork do_fork", {Activity::child}, Reach::innermost},
    {"sigsuspend do_sigtimedwait signalfd_read* sys_pause sys_rt_sigsuspend sys_rt_sigtimedwait",
     {Activity::other, "a signal"}},
    {"n_tty_read n_tty_write tty_read tty_write", {Activity::other, "a terminal"}},
    {"request_wait_answer fuse_simple_request __fuse_simple_request", {Activity::other, "a FUSE server"}},
    {"reclaim_throttle throttle_direct_reclaim try_to_free_pages mem_cgroup_handle_over_high "
     "__mem_cgroup_handle_over_high",
     {Activity::other, "free memory"}},
    {"synchronize_rcu* __wait_rcu_gp __synchronize_srcu rcu_barrier",
     {Activity::other, "an RCU grace period"}},
    {"worker_thread rescuer_thread smpboot_thread_fn kthread_worker_fn irq_thread irq_wait_for_interrupt "
     "kthreadd kjournald2 xfsaild kswapd kswapd_try_to_sleep kcompactd khugepaged ksm_scan_thread oom_reaper "
     "rcu_gp_kthread rcu_gp_fqs_loop rcu_tasks_one_gp rcu_nocb_* io_wq_worker md_thread napi_thread*",
     {Activity::other, "work", true},
     Reach::innermost},
};

// The C library's functions that are not named after a system call, without their leading underscores.
constexpr Rule library_rules[] = {
    {"pthread_cond_* pthread_join pthread_barrier_wait", {Activity::condition}},
    {"pthread_mutex_* pthread_rwlock_* lll_lock_wait* NonPI::MutexLock* sem_wait sem_timedwait",
     {Activity::user_lock}},
    {"sleep usleep", {Activity::sleep}},
    {"wait waitpid", {Activity::child}},
};

struct SourceRule {
  std::string_view functions;
  Source source;
};

constexpr SourceRule source_rules[] = {
    {"blk_update_request blk_mq_end_request* __blk_mq_end_request blk_done_softirq blk_complete_reqs "
     "bio_endio "
     "scsi_end_request nvme_irq virtblk_done",
     Source::disk},
    {"net_rx_action net_tx_action __napi_poll process_backlog sock_def_* sk_stream_write_space tcp_* udp_* "
     "ip_rcv",
     Source::network},
    {"hrtimer_wakeup __hrtimer_run_queues hrtimer_interrupt hrtimer_run_softirq process_timeout "
     "call_timer_fn "
     "run_timer_softirq timerfd_tmrproc posix_timer_fn it_real_fn",
     Source::timer},
};

// Where an interrupt's frames begin. A softirq can also run in a thread that re-enables them.
constexpr std::string_view interrupt_entries =
    "asm_sysvec_* asm_common_interrupt ret_from_intr apic_timer_interrupt el1_irq el0_irq* el1h_64_irq "
    "el0t_64_irq handle_softirqs __do_softirq __softirqentry_text_start";

constexpr std::string_view plumbing =
    "__schedule schedule schedule_* preempt_schedule* __switch_to* io_schedule* __wait_for_common "
    "wait_for_common* wait_for_completion* do_wait_for_common wait_woken __wait_on_bit* "
    "out_of_line_wait_on_bit* "
    "bit_wait* try_to_wake_up ttwu_* wake_up* __wake_up* default_wake_function autoremove_wake_function "
    "woken_wake_function pollwake ep_autoremove_wake_function ep_poll_callback swake_up* complete "
    "complete_all "
    "perf_* __traceiter_* trace_*";

bool listed(std::string_view list, std::string_view function) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    if (word.ends_with('*') ? function.starts_with(word.substr(0, word.size() - 1)) : function == word) {
      return true;
    }
    list.remove_prefix(std::min(list.size(), word.size() + 1));
  }
  return false;
}

}  // namespace

std::string_view plain_kernel_name(std::string_view function) {
  function = function.substr(0, function.find_first_of(".$"));
  for (const std::string_view wrapper : {"__x64_", "__ia32_", "__arm64_", "__riscv_", "__se_", "__do_"}) {
    if (!function.starts_with(wrapper)) continue;
    std::string_view call = function.substr(wrapper.size());
    if (call.starts_with("compat_")) call.remove_prefix(7);
    if (call.starts_with("sys_")) return call;
  }
  return function;
}

bool is_wait_plumbing(std::string_view function) { return listed(plumbing, plain_kernel_name(function)); }

Reason reason_of(std::span<const std::string_view> functions) {
  const Rule* nearest = nullptr;
  bool innermost = true;
  for (const std::string_view function : functions) {
    const std::string_view name = plain_kernel_name(function);
    for (const Rule& rule : rules) {
      const bool can_win = rule.reach == Reach::anywhere ||
                           (nearest == nullptr && (rule.reach == Reach::nearest || innermost));
      if (!can_win || !listed(rule.functions, name)) continue;
      if (rule.reach == Reach::anywhere) return rule.reason;
      nearest = &rule;
    }
    innermost = innermost && listed(plumbing, name);
  }
  return nearest == nullptr ? Reason{} : nearest->reason;
}

Reason reason_of_call(std::string_view syscall, std::string_view object) {
  if (object.starts_with("pipe:")) return {Activity::pipe};
  if (listed("tcp* udp* unix* socket:*", object)) return {Activity::network};
  const std::string function = "sys_" + std::string(syscall);
  const std::string_view functions[] = {function};
  return reason_of(functions);
}

Reason reason_of_library(std::span<const std::string_view> functions) {
  Reason reason;
  for (std::string_view function : functions) {
    function.remove_prefix(std::min(function.size(), function.find_first_not_of('_')));
    for (const Rule& rule : library_rules) {
      if (listed(rule.functions, function)) return rule.reason;
    }
    if (reason.doing == Activity::other) reason = reason_of_call(function, "");
  }
  return reason;
}

Interrupt interrupt_of(std::span<const std::string_view> functions) {
  Interrupt interrupt;
  for (const std::string_view function : functions) {
    const std::string_view name = plain_kernel_name(function);
    ++interrupt.frames;
    for (const SourceRule& rule : source_rules) {
      if (interrupt.source == Source::unknown && listed(rule.functions, name)) interrupt.source = rule.source;
    }
    if (listed(interrupt_entries, name)) break;
  }
  return interrupt;
}

}  // namespace tsuite::why
