#include "common/kernel_abi/ring_page.hpp"

namespace tsuite {
namespace {

constexpr unsigned type_bits = 5;
constexpr unsigned delta_bits = 27;
constexpr std::uint32_t type_long_record = 0;
constexpr std::uint32_t type_padding = 29;
constexpr std::uint32_t type_time_extend = 30;
constexpr std::uint32_t type_time_stamp = 31;

constexpr std::uint64_t events_were_lost = 1U << 31U;
constexpr std::uint64_t loss_is_counted = 1U << 30U;

}  // namespace

RingPage::RingPage(ByteSpan page, ByteOrder order, std::size_t long_size) {
  ByteCursor cursor(page, order);
  const auto read_long = [&]() -> std::uint64_t { return long_size == 4 ? cursor.u32() : cursor.u64(); };
  time_ = cursor.u64();
  const std::uint64_t commit = read_long();
  data_ = ByteCursor(cursor.take(commit & (loss_is_counted - 1)), order);
  damaged_ = !cursor.ok();
  if (!damaged_ && (commit & events_were_lost) != 0)
    lost_ = (commit & loss_is_counted) != 0 ? read_long() : 0;
}

std::optional<RingPage::Record> RingPage::next() {
  while (!data_.rest().empty()) {
    // The header is a bit field, so its two parts change places with the byte order.
    const std::uint32_t header = data_.u32();
    const bool big = data_.order().big;
    const std::uint32_t type = big ? header >> delta_bits : header & ((1U << type_bits) - 1);
    const std::uint32_t delta = big ? header & ((1U << delta_bits) - 1) : header >> type_bits;

    if (type == type_time_extend || type == type_time_stamp) {
      const std::uint64_t value = (std::uint64_t{data_.u32()} << delta_bits) + delta;
      // An absolute time lacks its top five bits.
      time_ = type == type_time_extend ? time_ + value : (time_ & (~0ULL << 59U)) | value;
    } else if (type == type_padding) {
      if (delta == 0) break;  // The rest of the page is unused.
      time_ += delta;
      data_.take(std::uint64_t{data_.u32()} - 4);
    } else {
      time_ += delta;
      const ByteSpan bytes =
          data_.take(type == type_long_record ? (std::uint64_t{data_.u32()} - 1) & ~3ULL : type * 4);
      if (data_.ok()) return Record{time_, bytes};
    }
  }
  damaged_ = damaged_ || !data_.ok();
  data_ = ByteCursor({}, {});
  return std::nullopt;
}

}  // namespace tsuite
