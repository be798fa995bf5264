#include "common/symbols/locks/owner_reader.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "common/base/file.hpp"
#include "common/symbols/locks/lock_words.hpp"
#include "common/symbols/process/address_space.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite {
namespace {

FutexWait futex_of(const SyscallState& call) {
  return {call.arguments[0], static_cast<std::uint32_t>(call.arguments[1]),
          static_cast<std::uint32_t>(call.arguments[2])};
}

bool is_file_lock(const SyscallState& call) {
  return call.number == SYS_flock || (call.number == SYS_fcntl && call.arguments[1] == F_SETLKW);
}

bool may_be_lock(const SyscallState& call) {
  return is_file_lock(call) || (call.number == SYS_futex && futex_of(call).may_have_owner());
}

/// A forked child's copy of a lock still names the parent's thread, and its memory is mapped privately.
std::vector<Mapping> shared_mappings(ThreadIds thread) {
  std::vector<Mapping> shared =
      parse_maps(read_file(thread_file(thread.pid, thread.tid, "maps")).value_or(""));
  std::erase_if(shared, [](const Mapping& mapping) { return !mapping.shared; });
  return shared;
}

/// Whether `other` has the memory that `waiter` has at this address mapped as shared.
bool shares_memory(ThreadIds waiter, std::uint64_t address, ThreadIds other) {
  const std::vector<Mapping> own = shared_mappings(waiter);
  const auto here = std::ranges::find_if(
      own, [&](const Mapping& mapping) { return address - mapping.start < mapping.length; });
  if (here == own.end()) return false;
  const std::uint64_t offset = address - here->start + here->file_offset;
  return std::ranges::any_of(shared_mappings(other), [&](const Mapping& there) {
    return there.inode == here->inode && there.device_major == here->device_major &&
           there.device_minor == here->device_minor && offset - there.file_offset < there.length;
  });
}

std::optional<ThreadIds> futex_owner(ThreadIds waiter, const FutexWait& wait) {
  LockWords words{};
  const std::size_t size = wait.inherits_priority() ? sizeof words[0] : sizeof words;
  const std::string bytes = read_live_memory(waiter.tid, wait.lock_address(), size);
  if (bytes.size() != size) return std::nullopt;
  std::memcpy(words.data(), bytes.data(), size);
  const std::optional<std::int32_t> id = recorded_owner(wait, words);
  if (!id) return std::nullopt;

  const PidNamespace space(waiter);
  std::optional<ThreadIds> owner = space.find_sibling(*id);
  if (wait.is_private()) return owner;
  if (owner) {
    // Containers that share memory have the same few ids, so this may be another container's thread.
    return space.nested() && shares_memory(waiter, wait.address, waiter) ? std::nullopt : owner;
  }
  owner = space.find_anywhere(*id);
  return owner && shares_memory(waiter, wait.address, *owner) ? owner : std::nullopt;
}

bool waits_for_lock(ThreadIds thread) {
  const std::optional<Sleeper> sleeper = Sleeper::find(thread.pid, thread.tid);
  if (!sleeper || !may_be_lock(sleeper->state())) return false;
  return is_file_lock(sleeper->state()) || futex_owner(thread, futex_of(sleeper->state()));
}

}  // namespace

std::optional<ThreadIds> OwnerReader::owner(ThreadIds waiter, const SyscallState& call) {
  // A 32-bit thread has other numbers for its calls, and other layouts.
  if (call.stack_pointer <= UINT32_MAX || !may_be_lock(call)) return std::nullopt;
  const std::optional<ThreadIds> found =
      is_file_lock(call) ? file_owner(waiter, call) : futex_owner(waiter, futex_of(call));
  const std::optional<ProcThread> thread = found ? read_thread(found->pid, found->tid) : std::nullopt;
  return thread && !is_final(thread->state) && !thread->kernel ? found : std::nullopt;
}

std::optional<ThreadIds> OwnerReader::file_owner(ThreadIds waiter, const SyscallState& call) {
  if (!file_waits_) file_waits_ = parse_file_lock_waits(read_file("/proc/locks").value_or(""));
  const std::optional<LocalTid> pid =
      file_lock_holder(*file_waits_, waiter.pid, waiter.tid, static_cast<std::int32_t>(call.arguments[0]));
  if (!pid) return std::nullopt;
  // Any thread of a process may let its lock go, so the leader's own wait must not seem to close a cycle.
  const ThreadIds leader{*pid, *pid};
  if (list_threads(*pid).size() > 1 && (*pid == waiter.pid || waits_for_lock(leader))) return std::nullopt;
  return leader;
}

}  // namespace tsuite
