// What the `op` argument of futex(2) says.
#pragma once

#include <cstdint>

namespace tsuite::futex {

enum class Command : std::uint8_t {
  wait = 0,
  lock_pi = 6,
  wait_bitset = 9,
  wait_requeue_pi = 11,
  lock_pi2 = 13
};

constexpr Command command_of(std::uint32_t operation) { return static_cast<Command>(operation & 0x7fU); }
/// Only the caller's process can reach the word.
constexpr bool is_private(std::uint32_t operation) { return (operation & 0x80U) != 0; }

constexpr bool inherits_priority(std::uint32_t operation) {
  return command_of(operation) == Command::lock_pi || command_of(operation) == Command::lock_pi2;
}

/// It sleeps while the word has the value in its third argument.
constexpr bool waits_on_value(std::uint32_t operation) {
  const Command command = command_of(operation);
  return command == Command::wait || command == Command::wait_bitset || command == Command::wait_requeue_pi;
}

}  // namespace tsuite::futex
