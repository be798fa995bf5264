// The tracefs half of the capture: binary pages out of an instance's rings.
#pragma once

#include <cstddef>
#include <vector>

#include "common/base/units.hpp"
#include "common/capture/tracefs/instance.hpp"
#include "common/kernel_abi/ring_page.hpp"

namespace tsuite {

/// Whole pages of one CPU, in order.
struct Pages {
  Cpu cpu = 0;
  std::vector<std::byte> bytes;
  /// For each page that follows a hole, how many events were lost in it.
  std::vector<std::uint64_t> losses;
};

/// A page of this machine's kernel.
RingPage native_page(std::span<const std::byte> bytes);

/// Made on the main thread, and then used only by the drainer.
class PageReader {
 public:
  explicit PageReader(const Instance& instance);

  /// Reads every event from before `until`, and maybe more. Returns the most bytes that any CPU had.
  std::size_t drain(Nanos until, std::vector<Pages>& all);

 private:
  struct Buffer {
    Cpu cpu = 0;
    Fd file;
    std::uint64_t lost = 0;
  };

  const Instance& instance_;
  std::size_t page_size_;
  std::vector<Buffer> buffers_;
};

}  // namespace tsuite
