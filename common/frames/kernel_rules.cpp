// What the kernel's functions mean.
#include "common/frames/rules.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum RuleReach;
using enum LockKind;

constexpr NameRule rules[] = {
    // The ways into the kernel.
    {.names = "entry_SYSCALL_64* do_syscall_64 do_syscall_x64 x64_sys_call el0t_64_sync* el0_sync* el0_svc* "
              "do_el0_svc* invoke_syscall",
     .traits = syscall_gate | boilerplate},
    {.names = "entry_SYS* el0*", .traits = from_user},
    // FRED has one way in for calls, faults and interrupts. perf names a return to it by the exit's label.
    {.names = "asm_fred_entrypoint_user asm_fred_exit_user fred_entry_from_user",
     .traits = syscall_gate | boilerplate | from_user},
    {.names = "fred_entry_from_kernel fred_hwexc", .traits = boilerplate},
    {.names = "fred_extint fred_sysvec_* fred_exc_nmi common_interrupt", .traits = interrupt_entry},
    {.names = "sys_* ksys_*", .traits = syscall_stub},
    {.names = "asm_sysvec_* asm_common_interrupt asm_exc_nmi ret_from_intr apic_timer_interrupt el1_irq "
              "el0_irq* el1h_64_irq el0t_64_irq",
     .traits = interrupt_entry},
    {.names = "handle_softirqs __do_softirq __softirqentry_text_start", .traits = softirq_entry},
    {.names = "entry_SYSCALL* asm_* el0* ret_from_fork*", .traits = boilerplate},
    {.names = "kthread", .traits = entry},
    {.names = "do_exit", .traits = exits},
    {.names = "zap_other_threads", .traits = kills},
    {.names = "complete_signal __send_signal_locked __send_signal", .traits = signals},

    // What the idle task does.
    {.names =
         "*_interrupt sysvec_* do_IRQ irq_enter* irq_exit* irq_svc handle_irq* gic_handle_irq do_softirq* "
         "net_rx_action xen_evtchn_do_upcall generic_smp_call_function* sched_ttwu_pending",
     .traits = serves_interrupt},
    {.names =
         "idle idle_* *_idle *_idle_* cpuidle_* *_halt *mwait* cpu_startup_entry *_cstate_enter cpu_suspend* "
         "psci_* xen_hypercall_sched_op snooze_loop menu_* teo_* tick_nohz_* ct_kernel_* rcu_eqs_* "
         "schedule finish_task_switch",
     .traits = idles},

    // What lies between the code that waits or wakes and its tracepoint.
    {.names = "perf_trace_* do_perf_trace_* __traceiter_* trace_event_* do_trace_event_* perf_tp_event* "
              "perf_swevent_* __bpf_trace_* bpf_trace_run* trace_contention_* trace_contended_* "
              "trace_sched_* trace_block_* __probestub_* event_triggers_* stacktrace_trigger* "
              "__ftrace_trace_stack* trace_buffer_unlock_commit*",
     .traits = tracer | plumbing},
    {.names = "schedule", .traits = scheduler | plumbing, .uses = spinlock, .lock_name = "rq_lock"},
    {.names = "preempt_schedule*", .traits = scheduler | plumbing},
    {.names = "schedule_* rt_mutex_schedule context_switch finish_task_switch switch_to* wait_for_common* "
              "wait_for_completion* do_wait_for_common wait_woken __wait_on_bit* out_of_line_wait_on_bit* "
              "bit_wait* try_to_wake_up ttwu_* wake_up* rcuwait_wake_up default_wake_function "
              "autoremove_wake_function woken_wake_function pollwake ep_autoremove_wake_function "
              "ep_poll_callback swake_up* complete complete_all perf_* trace_*",
     .traits = plumbing},

    // Reasons for sleeping. Stacks from /proc lack the scheduler's own functions (io_schedule, do_nanosleep),
    // and compilers inline others, so each reason lists callers as well, out to the system call.
    {.names = "handle_mm_fault do_user_addr_fault exc_page_fault asm_exc_page_fault do_page_fault "
              "do_mem_abort do_swap_page filemap_fault handle_userfault",
     .activity = Activity::page_fault,
     .reach = anywhere},
    {.names = "io_cqring_wait*",
     .traits = reaps_io,
     .activity = Activity::poll,
     .object = "io_uring",
     .reach = anywhere},
    {.names = "rpc_wait_bit_killable __rpc_execute nfs_* nfs4_* cifs_* ceph_* p9_client_*",
     .activity = Activity::network,
     .reach = anywhere,
     .intent = Intent::reply},
    {.names = "read_events do_io_getevents sys_io_getevents sys_io_pgetevents",
     .traits = reaps_io,
     .activity = Activity::poll,
     .object = "asynchronous I/O",
     .intent = Intent::work},
    {.names = "do_signal_stop ptrace_stop do_jobctl_trap do_freezer_trap __refrigerator",
     .activity = Activity::stopped},
    {.names = "do_futex futex_wait futex_wait_restart", .activity = Activity::futex, .syscall = "futex"},
    {.names = "futex_wait* futex_do_wait futex_lock_pi* sys_futex*", .activity = Activity::futex},
    {.names = "locks_lock_inode_wait flock_lock_inode_wait posix_lock_inode_wait do_lock_file_wait "
              "fcntl_setlk sys_flock",
     .activity = Activity::user_lock,
     .object = "a file lock"},
    {.names = "do_semtimedop sys_semop sys_semtimedop",
     .traits = counts,
     .activity = Activity::user_lock,
     .object = "a System V semaphore"},
    {.names = "io_schedule*", .traits = plumbing, .activity = Activity::disk},
    {.names = "blk_io_schedule bit_wait_io wait_for_common_io wait_for_completion_io* submit_bio* "
              "folio_wait_bit* folio_wait_writeback* __folio_lock* wait_on_page_bit* wait_on_page_writeback "
              "__lock_page* __wait_on_buffer __lock_buffer __sync_dirty_buffer blk_mq_get_tag "
              "blk_execute_rq blk_wait_io rq_qos_wait blkdev_* iomap_dio_rw dio_await_* "
              "__blockdev_direct_IO inode_dio_wait balance_dirty_pages* wb_wait_for_completion "
              "inode_wait_for_writeback jbd2_* wait_transaction_locked ext4_* xfs_* xlog_* btrfs_* f2fs_* "
              "zil_commit* zio_wait txg_wait_synced* md_write_start md_flush_request "
              "vfs_fsync* sys_fsync sys_fdatasync sys_sync sys_syncfs sys_msync "
              "sys_sync_file_range",
     .activity = Activity::disk},
    {.names = "pipe_read pipe_write anon_pipe_read anon_pipe_write fifo_pipe_*",
     .activity = Activity::pipe,
     .uses = mutex,
     .lock_name = "pipe lock"},
    {.names = "pipe_wait* wait_for_partner fifo_open ipipe_prep opipe_prep splice_from_pipe_next",
     .activity = Activity::pipe},
    {.names = "tcp_* udp_*", .activity = Activity::network, .source = InterruptSource::network},
    {.names = "sk_wait_data sk_stream_wait_* __lock_sock __skb_wait_for_more_packets inet_* inet6_* udpv6_* "
              "unix_* netlink_* vsock_* sock_alloc_send_pskb sock_recvmsg sock_sendmsg sock_read_iter "
              "sock_write_iter sys_accept* sys_connect sys_recv* sys_sendto sys_sendmsg sys_sendmmsg",
     .activity = Activity::network},
    {.names = "do_epoll_wait",
     .activity = Activity::poll,
     .uses = mutex,
     .lock_name = "epoll lock",
     .syscall = "epoll_wait"},
    {.names = "do_epoll_pwait", .activity = Activity::poll, .syscall = "epoll_pwait"},
    {.names = "do_sys_poll do_restart_poll", .activity = Activity::poll, .syscall = "poll"},
    {.names = "ep_poll do_poll poll_schedule_timeout do_select core_sys_select sys_epoll_wait "
              "sys_epoll_pwait* sys_poll sys_ppoll sys_select sys_pselect6",
     .activity = Activity::poll},
    {.names = "sys_io_uring_enter", .traits = reaps_io, .activity = Activity::poll},
    {.names = "hrtimer_nanosleep*", .activity = Activity::sleep, .syscall = "nanosleep"},
    {.names = "do_nanosleep common_nsleep* alarm_timer_nsleep* do_cpu_nanosleep timerfd_read* msleep* "
              "usleep_range* sys_nanosleep sys_clock_nanosleep",
     .activity = Activity::sleep},
    {.names = "kernel_wait4", .activity = Activity::child, .syscall = "wait4"},
    {.names = "do_wait kernel_waitid wait_for_vfork_done sys_wait4 sys_waitid sys_vfork",
     .activity = Activity::child},
    {.names = "kernel_clone do_fork", .activity = Activity::child, .reach = innermost},
    {.names = "sigsuspend do_sigtimedwait signalfd_read* sys_pause sys_rt_sigsuspend sys_rt_sigtimedwait",
     .activity = Activity::other,
     .object = "a signal"},
    {.names = "n_tty_read n_tty_write tty_read tty_write",
     .activity = Activity::other,
     .object = "a terminal"},
    {.names = "request_wait_answer fuse_simple_request",
     .activity = Activity::other,
     .object = "a FUSE server"},
    {.names = "reclaim_throttle throttle_direct_reclaim try_to_free_pages mem_cgroup_handle_over_high",
     .activity = Activity::other,
     .object = "free memory"},
    {.names = "synchronize_rcu* __wait_rcu_gp __synchronize_srcu rcu_barrier",
     .activity = Activity::other,
     .object = "an RCU grace period"},
    {.names = "worker_thread rescuer_thread smpboot_thread_fn kthread_worker_fn irq_thread "
              "irq_wait_for_interrupt kthreadd kjournald2 xfsaild kswapd kswapd_try_to_sleep kcompactd "
              "khugepaged ksm_scan_thread oom_reaper rcu_gp_kthread rcu_gp_fqs_loop rcu_tasks_one_gp "
              "rcu_nocb_* io_wq_worker md_thread napi_thread*",
     .activity = Activity::other,
     .object = "work",
     .reach = innermost,
     .wants_work = true},

    // What a wait on a pipe, a socket or a file system's server is for.
    {.names = "inet_csk_accept unix_accept sys_accept* wait_for_partner", .intent = Intent::work},
    {.names = "inet_wait_for_connect inet_stream_connect unix_wait_for_peer request_wait_answer "
              "fuse_simple_request",
     .intent = Intent::reply},
    {.names = "pipe_write anon_pipe_write fifo_pipe_write pipe_wait_writable sk_stream_wait_memory "
              "sock_alloc_send_pskb",
     .intent = Intent::room},

    // The other functions that stand for a system call.
    {.names = "kern_select", .syscall = "select"},
    {.names = "do_pselect", .syscall = "pselect6"},
    {.names = "do_readv", .syscall = "readv"},
    {.names = "do_writev", .syscall = "writev"},
    {.names = "do_preadv", .syscall = "preadv"},
    {.names = "do_pwritev", .syscall = "pwritev"},
    {.names = "do_fsync", .syscall = "fsync"},
    {.names = "do_sys_ftruncate", .syscall = "ftruncate"},
    {.names = "do_sys_open do_sys_openat2", .syscall = "openat"},
    {.names = "do_semtimedop", .syscall = "semtimedop"},
    {.names = "do_msgrcv", .syscall = "msgrcv"},
    {.names = "do_msgsnd", .syscall = "msgsnd"},
    {.names = "ksys_mmap_pgoff", .syscall = "mmap"},

    // What interrupts are for.
    {.names = "blk_update_request blk_mq_end_request* blk_done_softirq blk_complete_reqs bio_endio "
              "scsi_end_request nvme_irq virtblk_done",
     .source = InterruptSource::disk},
    {.names = "net_rx_action net_tx_action __napi_poll process_backlog sock_def_* sk_stream_write_space "
              "ip_rcv",
     .source = InterruptSource::network},
    {.names = "hrtimer_wakeup __hrtimer_run_queues hrtimer_interrupt hrtimer_run_softirq process_timeout "
              "call_timer_fn run_timer_softirq timerfd_tmrproc posix_timer_fn it_real_fn",
     .source = InterruptSource::timer},

    // The code of locks.
    {.names = "*queued_spin_lock_slowpath raw_spin_lock raw_spin_lock_* resilient_*_spin_lock*",
     .takes = spinlock},
    {.names = "queued_read_lock_slowpath queued_write_lock_slowpath raw_read_lock* raw_write_lock*",
     .takes = rwlock},
    {.names = "mutex_lock* ww_mutex_lock* mutex_optimistic_spin", .takes = mutex},
    {.names = "percpu_down_* percpu_rwsem_wait", .takes = percpu_rwsem},
    {.names = "rwsem_down_* down_read* down_write* call_rwsem_down_*", .takes = rwsem},
    {.names = "down down_common down_interruptible down_killable down_timeout", .takes = semaphore},
    {.names = "rt_mutex_slowlock* rt_mutex_lock* rtlock_slowlock* rtlock_lock rt_spin_lock*",
     .takes = rt_mutex},
    {.names = "rwbase_*_lock rt_read_lock* rt_write_lock*", .takes = rt_rwlock},
    {.names = "osq_lock *_spin_on_owner rwsem_* mutex_unlock* ww_mutex_unlock up up_read up_write "
              "downgrade_write percpu_up_* percpu_rwsem_* rt_mutex_* rwbase_* rt_spin_unlock rt_read_unlock "
              "rt_write_unlock *queued_spin_unlock* queued_spin_release* raw_spin_unlock* raw_read_unlock* "
              "raw_write_unlock* pv_wait* kvm_wait",
     .traits = locking},

    // The callers of locks that live inside other objects, and so have no symbol.
    {.names = "exit_mm", .uses = rwsem, .lock_name = "mmap_lock", .wakes = join},
    {.names = "mmap_read_lock* mmap_write_lock* vm_mmap_pgoff vm_munmap vm_brk_flags do_mprotect_pkey "
              "sys_brk sys_mremap do_mremap do_madvise madvise_lock sys_madvise sys_msync sys_mincore "
              "do_mlock mm_populate dup_mmap dup_mm exit_mmap lock_mm_and_find_vma get_mmap_lock_carefully "
              "upgrade_mmap_lock_carefully do_user_addr_fault do_page_fault access_remote_vm acct_collect "
              "m_start gup_fast_fallback get_user_pages_unlocked task_numa_work",
     .uses = rwsem,
     .lock_name = "mmap_lock"},
    {.names = "inode_lock* *_write_iter ext4_*_write_checks ext4_llseek ext4_fallocate shmem_fallocate "
              "shmem_file_llseek xfs_ilock btrfs_inode_lock open_last_lookups path_openat lookup_slow "
              "walk_component filename_create start_dirop do_unlinkat do_rmdir vfs_unlink vfs_rmdir "
              "vfs_link vfs_rename lock_rename lock_two_* iterate_dir do_truncate chmod_common chown_common "
              "vfs_utimes vfs_setxattr",
     .uses = rwsem,
     .lock_name = "inode lock"},
    {.names = "anon_vma_* unlink_anon_vmas folio_lock_anon_vma_read rmap_walk_anon",
     .uses = rwsem,
     .lock_name = "anon_vma lock"},
    {.names = "unlink_file_vma* vma_link_file rmap_walk_file unmap_mapping_*",
     .uses = rwsem,
     .lock_name = "i_mmap_rwsem"},
    {.names = "kernfs_*", .uses = rwsem, .lock_name = "kernfs lock"},
    {.names = "cgroup_attach_lock cgroup_procs_write_start cgroup_can_fork cgroup_css_set_fork exit_signals",
     .uses = percpu_rwsem,
     .lock_name = "cgroup_threadgroup_rwsem"},
    {.names = "sb_start_write mnt_want_write* freeze_super",
     .uses = percpu_rwsem,
     .lock_name = "filesystem freeze lock"},
    {.names = "pipe_lock pipe_ioctl pipe_release", .uses = mutex, .lock_name = "pipe lock"},
    {.names = "fdget_pos f_lock_pos", .uses = mutex, .lock_name = "file position lock"},
    {.names = "ep_send_events do_epoll_ctl ep_poll", .uses = mutex, .lock_name = "epoll lock"},
    {.names = "unix_stream_read_generic unix_dgram_recvmsg", .uses = mutex, .lock_name = "unix socket lock"},
    {.names = "rtnl_lock* rtnetlink_rcv_msg", .uses = mutex, .lock_name = "rtnl_mutex"},
    {.names = "do_wait do_exit exit_notify copy_process release_task",
     .uses = rwlock,
     .lock_name = "tasklist_lock"},
    {.names = "raw_spin_rq_lock* task_rq_lock double_rq_lock", .uses = spinlock, .lock_name = "rq_lock"},
    {.names = "lock_task_sighand get_signal set_current_blocked do_sigaction",
     .uses = spinlock,
     .lock_name = "siglock"},
    {.names = "futex_wake futex_wake_op futex_q_lock futex_wait_setup futex_requeue futex_unqueue",
     .uses = spinlock,
     .lock_name = "futex bucket lock"},
    {.names = "wake_up wake_up_common_lock wake_up_sync_key prepare_to_wait* finish_wait add_wait_queue* "
              "remove_wait_queue",
     .uses = spinlock,
     .lock_name = "wait queue lock"},
    {.names = "rmqueue* free_pcppages_bulk free_one_page", .uses = spinlock, .lock_name = "zone lock"},
    {.names = "*lruvec_lock* lock_page_lruvec*", .uses = spinlock, .lock_name = "lruvec lock"},
    {.names = "pte_offset_map_lock", .uses = spinlock, .lock_name = "page table lock"},
    {.names = "lockref_* dput d_alloc d_lookup", .uses = spinlock, .lock_name = "dentry lock"},
    {.names = "lock_sock* release_sock tcp_v4_rcv tcp_v6_rcv", .uses = spinlock, .lock_name = "socket lock"},
    {.names = "lock_timer_base lock_hrtimer_base", .uses = spinlock, .lock_name = "timer base lock"},
};

}  // namespace

std::span<const NameRule> kernel_rules() { return rules; }

}  // namespace tsuite
