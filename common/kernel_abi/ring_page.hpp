// One page of an ftrace ring buffer, from a file that may be damaged.
#pragma once

#include <cstdint>
#include <optional>

#include "common/kernel_abi/bytes.hpp"

namespace tsuite {

class RingPage {
 public:
  struct Record {
    std::uint64_t time = 0;  // on the ring's clock
    ByteSpan bytes;          // from the common fields on
  };

  /// A page with no records.
  RingPage() = default;
  /// `long_size` is the kernel's: 4 or 8. The bytes must outlive the object.
  RingPage(ByteSpan page, ByteOrder order, std::size_t long_size);

  /// Nothing at the end of the page, or where it stops making sense.
  std::optional<Record> next();
  bool damaged() const { return damaged_; }
  /// Set if events were overwritten before this page: to how many, or to 0 if the page does not say.
  std::optional<std::uint64_t> lost() const { return lost_; }

 private:
  ByteCursor data_{{}, {}};
  std::uint64_t time_ = 0;
  std::optional<std::uint64_t> lost_;
  bool damaged_ = false;
};

}  // namespace tsuite
