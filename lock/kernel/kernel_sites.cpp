#include "lock/kernel/kernel_sites.hpp"

#include "lock/patterns.hpp"

namespace tsuite::lock {
namespace {

using enum Kind;

// Names are as plain_name() leaves them.

/// What lies between a lock's code and the tracepoint of a switch, a wakeup or the lock itself.
constexpr std::string_view scheduler_code =
    "schedule schedule_preempt_disabled schedule_timeout schedule_rtlock io_schedule* rt_mutex_schedule "
    "context_switch finish_task_switch switch_to try_to_wake_up wake_up_q wake_up_process wake_up_state "
    "wake_up wake_up_common* rcuwait_wake_up perf_trace_* trace_event_* traceiter_* trace_contention_* "
    "trace_contended_*";

struct Taker {
  std::string_view functions;
  Kind kind;
};

constexpr Taker takers[] = {
    {"*queued_spin_lock_slowpath raw_spin_lock raw_spin_lock_* resilient_*_spin_lock*", spinlock},
    {"queued_read_lock_slowpath queued_write_lock_slowpath raw_read_lock* raw_write_lock*", rwlock},
    {"mutex_lock* ww_mutex_lock* mutex_optimistic_spin", mutex},
    {"percpu_down_* percpu_rwsem_wait", percpu_rwsem},
    {"rwsem_down_* down_read* down_write* call_rwsem_down_*", rwsem},
    {"down down_common down_interruptible down_killable down_timeout", semaphore},
    {"rt_mutex_slowlock* rt_mutex_lock* rtlock_slowlock* rtlock_lock rt_spin_lock*", rt_mutex},
    {"rwbase_*_lock rt_read_lock* rt_write_lock*", rt_rwlock},
};

constexpr std::string_view other_locking_code =
    "osq_lock *_spin_on_owner rwsem_* mutex_unlock* ww_mutex_unlock up up_read up_write downgrade_write "
    "percpu_up_* "
    "percpu_rwsem_* rt_mutex_* rwbase_* rt_spin_unlock rt_read_unlock rt_write_unlock *queued_spin_unlock* "
    "queued_spin_release* raw_spin_unlock* raw_read_unlock* raw_write_unlock* pv_wait* kvm_wait";

/// The locks that live inside other objects, and so have no symbol.
struct KnownLock {
  Kind kind;
  std::string_view name;
  std::string_view callers;
};

constexpr KnownLock known_locks[] = {
    {rwsem, "mmap_lock",
     "mmap_read_lock* mmap_write_lock* vm_mmap_pgoff vm_munmap vm_brk_flags do_mprotect_pkey *sys_brk "
     "*sys_mremap "
     "do_mremap do_madvise madvise_lock *sys_madvise *sys_msync *sys_mincore do_mlock mm_populate dup_mmap "
     "dup_mm "
     "exit_mmap exit_mm lock_mm_and_find_vma get_mmap_lock_carefully upgrade_mmap_lock_carefully "
     "do_user_addr_fault "
     "do_page_fault access_remote_vm acct_collect m_start gup_fast_fallback get_user_pages_unlocked "
     "task_numa_work"},
    {rwsem, "inode lock",
     "inode_lock* *_write_iter ext4_*_write_checks ext4_llseek ext4_fallocate shmem_fallocate "
     "shmem_file_llseek "
     "xfs_ilock btrfs_inode_lock open_last_lookups path_openat lookup_slow walk_component filename_create "
     "start_dirop do_unlinkat do_rmdir vfs_unlink vfs_rmdir vfs_link vfs_rename lock_rename lock_two_* "
     "iterate_dir "
     "do_truncate chmod_common chown_common vfs_utimes vfs_setxattr"},
    {rwsem, "anon_vma lock", "anon_vma_* unlink_anon_vmas folio_lock_anon_vma_read rmap_walk_anon"},
    {rwsem, "i_mmap_rwsem", "unlink_file_vma* vma_link_file rmap_walk_file unmap_mapping_*"},
    {rwsem, "kernfs lock", "kernfs_*"},
    {percpu_rwsem, "cgroup_threadgroup_rwsem",
     "cgroup_attach_lock cgroup_procs_write_start cgroup_can_fork cgroup_css_set_fork exit_signals"},
    {percpu_rwsem, "filesystem freeze lock", "sb_start_write mnt_want_write* freeze_super"},
    {mutex, "pipe lock",
     "pipe_read pipe_write anon_pipe_read anon_pipe_write pipe_lock pipe_ioctl pipe_release fifo_pipe_*"},
    {mutex, "file position lock", "fdget_pos f_lock_pos"},
    {mutex, "epoll lock", "ep_send_events do_epoll_ctl do_epoll_wait ep_poll"},
    {mutex, "unix socket lock", "unix_stream_read_generic unix_dgram_recvmsg"},
    {mutex, "rtnl_mutex", "rtnl_lock* rtnetlink_rcv_msg"},
    {rwlock, "tasklist_lock", "do_wait do_exit exit_notify copy_process release_task"},
    {spinlock, "rq_lock", "raw_spin_rq_lock* schedule task_rq_lock double_rq_lock"},

    {spinlock, "siglock", "lock_task_sighand get_signal set_current_blocked do_sigaction"},
    {spinlock, "futex bucket lock",
     "futex_wake futex_wake_op futex_q_lock futex_wait_setup futex_requeue futex_unqueue"},
    {spinlock, "wait queue lock",
     "wake_up wake_up_common_lock wake_up_sync_key prepare_to_wait* finish_wait add_wait_queue* "
     "remove_wait_queue"},
    {spinlock, "zone lock", "rmqueue* free_pcppages_bulk free_one_page"},
    {spinlock, "lruvec lock", "*lruvec_lock* lock_page_lruvec*"},
    {spinlock, "page table lock", "pte_offset_map_lock"},
    {spinlock, "dentry lock", "lockref_* dput d_alloc d_lookup"},
    {spinlock, "socket lock", "lock_sock* release_sock tcp_v4_rcv tcp_v6_rcv"},
    {spinlock, "timer base lock", "lock_timer_base lock_hrtimer_base"},
};

/// Without leading underscores and the compiler's suffixes: `__mutex_lock.constprop.0` is `mutex_lock`.
std::string_view plain_name(const Catalog& catalog, FrameId frame) {
  const std::string_view name = catalog.name(catalog.frame(frame).function);
  return without_underscores(name.substr(0, name.find('.')));
}

std::optional<Kind> kind_taken_by(std::string_view function) {
  for (const Taker& taker : takers) {
    if (any_matches(taker.functions, function)) return taker.kind;
  }
  return std::nullopt;
}

/// A real-time kernel builds all of these from its two kinds.
bool stands_for(Kind seen, Kind known) {
  if (seen == rt_mutex) return known == mutex || known == spinlock;
  if (seen == rt_rwlock) return known == rwsem || known == rwlock;
  return seen == known;
}

std::string_view known_name(Kind kind, std::string_view caller) {
  for (const KnownLock& lock : known_locks) {
    if (stands_for(kind, lock.kind) && any_matches(lock.callers, caller)) return lock.name;
  }
  return {};
}

KernelSite read_site(const Catalog& catalog, StackId stack) {
  const auto frames = catalog.stack(stack).frames;
  auto frame = frames.rbegin();
  const auto in_kernel = [&] {
    return frame != frames.rend() && catalog.frame(*frame).space == Frame::Space::kernel;
  };
  while (in_kernel() && any_matches(scheduler_code, plain_name(catalog, *frame))) ++frame;

  KernelSite site;
  for (; in_kernel(); ++frame) {
    const std::string_view name = plain_name(catalog, *frame);
    // The outermost is the lock that was asked for; any other is a part of it.
    if (const auto kind = kind_taken_by(name)) {
      site.kind = kind;
    } else if (!any_matches(other_locking_code, name)) {
      break;
    }
  }
  if (!in_kernel()) return site;
  const std::string_view caller = plain_name(catalog, *frame);
  // Without symbols the innermost frame is the locking code, and no caller.
  if (caller.empty() && frame == frames.rbegin()) return site;
  site.caller = *frame;
  // A priority-inheriting futex sleeps on an rt_mutex, but is the program's lock.
  if (site.kind == rt_mutex && any_matches("futex_lock_pi futex_wait_requeue_pi", caller)) site.kind.reset();
  if (site.kind) site.name = known_name(*site.kind, caller);
  return site;
}

}  // namespace

const KernelSite& KernelSites::of(StackId stack) {
  const KernelSite*& site = by_stack_[stack];
  if (site == nullptr) site = &answers_.emplace_back(read_site(catalog_, stack));
  return *site;
}

}  // namespace tsuite::lock
