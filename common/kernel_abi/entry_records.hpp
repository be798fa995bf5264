// Decodes the tracepoints at which a CPU enters and leaves the kernel: system calls and interrupts.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "common/base/hash_map.hpp"
#include "common/kernel_abi/event_format.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite {

/// What a tracepoint of system calls or interrupts is; `other` for any other.
Tracepoint::Kind entry_kind(std::string_view system, std::string_view name);

/// One such tracepoint.
class EntryFormat {
 public:
  /// Nothing if the format lacks a field that is needed.
  static std::optional<EntryFormat> of(const EventFormat& format, std::string architecture, Catalog& catalog);

  std::size_t least_size() const { return least_size_; }
  /// For these two the record must be at least that long.
  void decode(ByteSpan record, ByteOrder order, Payload& payload);
  std::optional<SyscallArguments> more_arguments(ByteSpan record, ByteOrder order) const;

 private:
  bool describe_syscall(const EventFormat& format);
  bool describe_interrupt(const EventFormat& format);
  NameId name_of_number(std::int32_t number);

  Tracepoint::Kind kind_ = Tracepoint::Kind::other;
  Catalog* catalog_ = nullptr;
  std::string architecture_;
  std::size_t least_size_ = 0;
  NameId name_ = NameId::none;  // where the tracepoint's own name tells it
  NameId parameters_ = NameId::none;
  Field number_, result_, handler_;
  std::array<Field, 6> arguments_;
  Interrupt interrupt_;
  HashMap<std::int32_t, NameId> names_;  // by number
};

}  // namespace tsuite
