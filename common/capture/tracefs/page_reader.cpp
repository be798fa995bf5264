#include "common/capture/tracefs/page_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/base/error.hpp"
#include "common/linux/perf_event.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

RingPage native_page(std::span<const std::byte> bytes) {
  return {bytes, ByteOrder{std::endian::native == std::endian::big}, sizeof(long)};
}

PageReader::PageReader(const Instance& instance) : instance_(instance), page_size_(instance.page_size()) {
  // An offline CPU's buffer reads as empty until it comes back.
  const std::vector<Cpu> cpus = list_cpus("present");
  reserve_descriptors(cpus.size());
  for (const Cpu cpu : cpus) {
    Fd file = instance.open_buffer(cpu);
    if (!file) throw errno_error(fmt::format("cannot open the trace buffer of CPU {}", cpu));
    buffers_.push_back({cpu, std::move(file)});
  }
}

std::size_t PageReader::drain(Nanos until, std::vector<Pages>& all) {
  std::size_t most = 0;
  for (Buffer& buffer : buffers_) {
    Pages pages{.cpu = buffer.cpu};
    std::size_t filled = 0;
    for (std::int64_t page_time = 0; Nanos(page_time) <= until; filled += page_size_) {
      if (pages.bytes.size() == filled) pages.bytes.resize(filled + page_size_);
      const std::span<std::byte> page(pages.bytes.data() + filled, page_size_);
      if (read(buffer.file.get(), page.data(), page.size()) <= 0) break;
      std::memcpy(&page_time, page.data(), sizeof page_time);
      if (!native_page(page).lost()) continue;
      // A full page has no room to say how many; the CPU's statistics always know.
      const std::uint64_t lost = std::max(instance_.lost_events(buffer.cpu), buffer.lost);
      pages.losses.push_back(lost - std::exchange(buffer.lost, lost));
    }
    if (filled == 0) continue;
    pages.bytes.resize(filled);
    most = std::max(most, filled);
    all.push_back(std::move(pages));
  }
  return most;
}

}  // namespace tsuite
