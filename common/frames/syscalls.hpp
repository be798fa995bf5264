// Tells which system call a thread is in, without the syscall tracepoints that would slow all of them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"

namespace tsuite {

struct Syscall {
  /// What its first arguments are.
  enum class Shape : std::uint8_t {
    other,
    descriptor,
    poll,
    futex,
    futex_wait,
    futex_wake,
    futex_vector,
    exec
  };

  NameId name = NameId::none;
  Shape shape = Shape::other;
};

class SyscallFinder {
 public:
  explicit SyscallFinder(Catalog& catalog) : catalog_(catalog) {}

  /// From kernel frames, leaf first. No name outside a system call.
  Syscall in_stack(std::span<const FrameId> frames);
  /// From its number on this machine, for the calls that commonly block.
  Syscall numbered(std::int64_t number);

 private:
  struct Role {
    bool gate = false;  // leads from user mode to any system call
    Syscall syscall;
  };
  Role role_of(FrameId frame);
  Syscall named(std::string_view name);

  Catalog& catalog_;
  HashMap<FrameId, Role> roles_;
};

}  // namespace tsuite
