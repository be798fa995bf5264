// The quick way through a file that has Attributes::plain_places().
#pragma once

#include "common/kernel_abi/perf_records.hpp"

namespace tsuite::perf {

/// What Record gives, without its questions about the kind of record, its layout and the byte order.
class PlainSample {
 public:
  /// That at the start of `bytes`. It is false if they do not begin with a whole sample.
  PlainSample(ByteSpan bytes, Attribute::Places places) : at_(bytes.data()), places_(places) {
    const std::size_t least = places.size + sizeof(std::uint32_t);
    if (bytes.size() < least || RecordType{load<std::uint32_t>(0)} != RecordType::sample) return;
    const std::size_t size = load<std::uint16_t>(6);
    if (size <= bytes.size() && least + load<std::uint32_t>(places.size) <= size) size_ = size;
  }

  explicit operator bool() const { return size_ != 0; }
  std::size_t size() const { return size_; }

  std::uint64_t time() const { return load<std::uint64_t>(places_.time); }
  Cpu cpu() const { return to_cpu(load<std::uint32_t>(places_.cpu)); }
  LocalTid pid() const { return Record::local_id(load<std::uint32_t>(places_.ids)); }
  LocalTid tid() const { return Record::local_id(load<std::uint32_t>(places_.ids + 4U)); }
  ByteSpan payload() const {
    return {at_ + places_.size + sizeof(std::uint32_t), load<std::uint32_t>(places_.size)};
  }

 private:
  template <typename Unsigned>
  Unsigned load(std::size_t place) const {
    return ByteOrder::native().load<Unsigned>(at_ + place);
  }

  const std::byte* at_;
  std::size_t size_ = 0;
  Attribute::Places places_;
};

}  // namespace tsuite::perf
