// The stored form of each kind of event: its code, and a numbered column for each field but the time.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite::recording {

/// An integer inside an Event.
struct EventField {
  enum class Type : std::uint8_t { number, cpu, name, stack, call };

  std::uint32_t column = 0;
  Type type = Type::number;
  std::size_t offset = 0;  // in the Event
  std::size_t size = 0;
  std::int64_t least = 0;  // The valid values; a CPU may also be `no_cpu`.
  std::int64_t most = 0;

  /// One value for each event.
  void load(std::span<const Event> events, std::span<std::int64_t> values) const;
  void store(std::span<const std::int64_t> values, std::span<Event> events) const;
};

/// The bytes of an Event, eight at a time.
using EventWords = std::array<std::uint64_t, sizeof(Event) / 8>;

struct EventSchema {
  std::uint32_t code = 0;
  Event blank;  // what a field keeps when a file has no column for it
  std::vector<EventField> fields;
  EventWords mask{};  // the bytes that the fields take: not the time, and no padding
};

/// One for each kind, in the order of Payload.
std::span<const EventSchema> schemas();

}  // namespace tsuite::recording
