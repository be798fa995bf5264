#include "common/frames/syscalls.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "common/frames/names.hpp"

namespace tsuite {
namespace {

using namespace std::string_view_literals;
using Shape = Syscall::Shape;

constexpr std::array descriptor_calls = {
    "read"sv,        "write"sv,       "pread64"sv,      "pwrite64"sv,        "readv"sv,
    "writev"sv,      "preadv"sv,      "pwritev"sv,      "preadv2"sv,         "pwritev2"sv,
    "fsync"sv,       "fdatasync"sv,   "syncfs"sv,       "sync_file_range"sv, "fallocate"sv,
    "ftruncate"sv,   "flock"sv,       "fcntl"sv,        "ioctl"sv,           "getdents64"sv,
    "readahead"sv,   "accept"sv,      "accept4"sv,      "connect"sv,         "recvfrom"sv,
    "recvmsg"sv,     "recvmmsg"sv,    "sendto"sv,       "sendmsg"sv,         "sendmmsg"sv,
    "sendfile64"sv,  "splice"sv,      "tee"sv,          "vmsplice"sv,        "copy_file_range"sv,
    "epoll_wait"sv,  "epoll_pwait"sv, "epoll_pwait2"sv, "io_uring_enter"sv,  "mq_timedreceive"sv,
    "mq_timedsend"sv};

constexpr auto numbers = std::to_array<std::pair<std::int64_t, std::string_view>>({
    {SYS_futex, "futex"},
    {SYS_read, "read"},
    {SYS_write, "write"},
    {SYS_readv, "readv"},
    {SYS_writev, "writev"},
    {SYS_pread64, "pread64"},
    {SYS_pwrite64, "pwrite64"},
    {SYS_fsync, "fsync"},
    {SYS_fdatasync, "fdatasync"},
    {SYS_flock, "flock"},
    {SYS_fcntl, "fcntl"},
    {SYS_ioctl, "ioctl"},
    {SYS_accept, "accept"},
    {SYS_accept4, "accept4"},
    {SYS_connect, "connect"},
    {SYS_recvfrom, "recvfrom"},
    {SYS_recvmsg, "recvmsg"},
    {SYS_sendto, "sendto"},
    {SYS_sendmsg, "sendmsg"},
    {SYS_ppoll, "ppoll"},
    {SYS_pselect6, "pselect6"},
    {SYS_epoll_pwait, "epoll_pwait"},
    {SYS_nanosleep, "nanosleep"},
    {SYS_clock_nanosleep, "clock_nanosleep"},
    {SYS_wait4, "wait4"},
    {SYS_waitid, "waitid"},
    {SYS_openat, "openat"},
    {SYS_rt_sigtimedwait, "rt_sigtimedwait"},
    {SYS_rt_sigsuspend, "rt_sigsuspend"},
#ifdef SYS_poll
    {SYS_poll, "poll"},
    {SYS_select, "select"},
    {SYS_epoll_wait, "epoll_wait"},
    {SYS_pause, "pause"},
#endif
});

}  // namespace

Syscall SyscallFinder::named(std::string_view name) {
  if (name == "futex") return {catalog_.intern(name), Shape::futex};
  // These do what two of futex()'s operations do, and are reported as those.
  if (name == "futex_wait") return {catalog_.intern("futex"), Shape::futex_wait};
  if (name == "futex_wake") return {catalog_.intern("futex"), Shape::futex_wake};
  if (name == "futex_waitv") return {catalog_.intern(name), Shape::futex_vector};
  if (name == "execve" || name == "execveat") return {catalog_.intern(name), Shape::exec};
  if (name == "poll" || name == "ppoll") return {catalog_.intern(name), Shape::poll};
  const bool descriptor =
      std::find(descriptor_calls.begin(), descriptor_calls.end(), name) != descriptor_calls.end();
  return {catalog_.intern(name), descriptor ? Shape::descriptor : Shape::other};
}

SyscallFinder::Role SyscallFinder::role_of(FrameId frame) {
  if (const auto known = roles_.find(frame); known != roles_.end()) return known->second;
  const FunctionMeaning function =
      meaning_of(catalog_.name(catalog_.frame(frame).function), Frame::Space::kernel);
  std::string_view name = function.syscall;
  if (name.empty() && function.is(trait::syscall_stub)) {
    name = std::string_view(function.name).substr(function.name.find("sys_") + "sys_"sv.size());
  }
  // A restarted call keeps its arguments, and the next frame says which it is.
  Role role{.gate = function.is(trait::syscall_gate) || name == "restart_syscall"};
  if (!name.empty()) role.syscall = named(name);
  roles_.emplace(frame, role);
  return role;
}

Syscall SyscallFinder::in_stack(std::span<const FrameId> frames) {
  Syscall found;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const Role role = role_of(*frame);
    if (!role.gate && frame == frames.rbegin()) break;
    if (role.syscall.name != NameId::none) found = role.syscall;
    if (!role.gate) break;
  }
  return found;
}

Syscall SyscallFinder::numbered(std::int64_t number) {
  for (const auto& [candidate, name] : numbers) {
    if (candidate == number) return named(name);
  }
  return {};
}

}  // namespace tsuite
