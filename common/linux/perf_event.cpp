#include "common/linux/perf_event.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "common/base/error.hpp"
#include "common/base/prefetch.hpp"

namespace tsuite {

Fd open_perf_event(perf_event_attr attributes, LocalTid tid, Cpu cpu) {
  attributes.size = sizeof attributes;
  return Fd(static_cast<int>(syscall(SYS_perf_event_open, &attributes, raw(tid), cpu == no_cpu ? -1 : cpu, -1,
                                     PERF_FLAG_FD_CLOEXEC)));
}

void reserve_descriptors(std::size_t count) {
  constexpr rlim_t usual = 512;
  const rlim_t needed = count + usual;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur >= needed) return;
  // Only root may raise the hard limit.
  const rlim_t hard = limit.rlim_max;
  for (const rlim_t wanted : {std::max(hard, 2 * needed), std::max(hard, needed)}) {
    limit = {wanted, wanted};
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0) return;
  }
  limit = {hard, hard};
  if (count < usual && setrlimit(RLIMIT_NOFILE, &limit) == 0) return;
  throw Error(
      fmt::format("this trace needs {} file descriptors, and the limit is {}", needed, hard),
      fmt::format("raise it (ulimit -n {}, and sysctl fs.nr_open), or name fewer threads with -t", needed));
}

PerfRing::PerfRing(std::unique_ptr<PerfEvent> owner, std::size_t bytes)
    : owner_(std::move(owner)),
      page_size_(static_cast<std::size_t>(getpagesize())),
      data_size_(std::bit_ceil(std::max(bytes, page_size_))) {
  if (!owner_) throw errno_error("cannot open a perf_event ring");
  for (; (mapping_ = owner_->map(page_size_ + data_size_)) == nullptr; data_size_ /= 2) {
    if ((errno != EPERM && errno != ENOMEM) || data_size_ <= 16 * page_size_) {
      throw errno_error("cannot map a perf_event ring",
                        "raise the limit on locked memory (ulimit -l, or sysctl kernel.perf_event_mlock_kb)");
    }
  }
}

std::optional<bool> PerfRing::full() const {
  constexpr std::size_t largest_record = 20'000;
  auto* control = reinterpret_cast<perf_event_mmap_page*>(mapping_);
  const std::uint64_t used = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) - control->data_tail;
  return used == 0 ? std::nullopt : std::optional(used + largest_record > data_size_);
}

void PerfRing::drain(const std::function<void(std::span<const std::byte>)>& take) {
  auto* control = reinterpret_cast<perf_event_mmap_page*>(mapping_);
  const std::byte* data = mapping_ + page_size_;
  const std::uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  constexpr std::size_t lookahead = 2048;
  std::uint64_t fetched = 0;
  for (std::uint64_t tail = control->data_tail; tail < head;) {
    const std::size_t offset = tail & (data_size_ - 1);
    // Each record's place depends on the one before, and a ring is far larger than the cache.
    for (fetched = std::max(fetched, tail); fetched < std::min(tail + lookahead, head); fetched += cache_line)
      prefetch_line(data + (fetched & (data_size_ - 1)));
    perf_event_header header{};
    std::memcpy(&header, data + offset, sizeof header);
    const std::size_t before_wrap = data_size_ - offset;
    if (header.size <= before_wrap) {
      take({data + offset, header.size});
    } else {
      unwrapped_.assign(data + offset, data + data_size_);
      unwrapped_.insert(unwrapped_.end(), data, data + (header.size - before_wrap));
      take(unwrapped_);
    }
    tail += std::max<std::uint64_t>(header.size, sizeof header);
    __atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
  }
}

}  // namespace tsuite
