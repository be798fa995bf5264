#include "common/symbols/runtimes/live_process.hpp"

#include <cerrno>

#include "common/linux/pid_namespace.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/elf/binary.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite {
namespace {

constexpr Nanos shortest_between_listings = 20_ms;

}  // namespace

std::uint64_t LiveProcess::loaded(std::uint64_t linked) { return linked + code_.load_bias().value_or(0); }

std::optional<std::uint64_t> LiveProcess::symbol(std::string_view name) {
  const std::optional<std::uint64_t> linked = code_.binary->address_of(name);
  const std::optional<std::uint64_t> bias = code_.load_bias();
  return linked && bias ? std::optional(*linked + *bias) : std::nullopt;
}

bool LiveProcess::in_container() {
  if (!in_container_) in_container_ = PidNamespace({pid_, pid_}).nested();
  return *in_container_;
}

void LiveProcess::list_new_threads() {
  const Nanos now = monotonic_now();
  if (now < next_listing_) return;
  next_listing_ = now + shortest_between_listings;
  const HashMap<LocalTid, std::int32_t> before = std::exchange(own_ids_, {});
  threads_.clear();
  for (const LocalTid tid : list_threads(pid_)) {
    const auto known = before.find(tid);
    const auto id = known != before.end() ? known->second : innermost_id({pid_, tid});
    if (!id) continue;
    own_ids_[tid] = *id;
    threads_[*id] = tid;
  }
}

std::optional<LocalTid> LiveProcess::thread(std::int32_t own_id) {
  // The id comes from the process's memory, and must not lead to another's thread.
  if (!in_container())
    return path_exists(thread_file(pid_, LocalTid{own_id}, "")) ? std::optional(LocalTid{own_id})
                                                                : std::nullopt;
  if (!threads_.contains(own_id)) list_new_threads();
  const auto found = threads_.find(own_id);
  return found == threads_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::int32_t> LiveProcess::own_id(LocalTid thread) {
  if (!in_container()) return raw(thread);
  if (!own_ids_.contains(thread)) list_new_threads();
  const auto found = own_ids_.find(thread);
  return found == own_ids_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t LiveProcess::read(std::uint64_t address, std::span<std::byte> into) {
  errno = 0;
  const std::size_t size = read_live_memory(reader_, address, into);
  if (errno != ESRCH || monotonic_now() < next_reader_search_) return size;
  next_reader_search_ = monotonic_now() + shortest_between_listings;
  const std::vector<LocalTid> threads = list_threads(pid_);
  if (threads.empty()) return 0;
  reader_ = threads.back();
  return read_live_memory(reader_, address, into);
}

}  // namespace tsuite
