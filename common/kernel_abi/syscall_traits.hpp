// What tsuite knows of system calls, by their names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/event/event.hpp"

namespace tsuite {

/// Whether syscall_name() knows this machine's numbers.
bool has_syscall_numbers(std::string_view architecture);
/// For a number from raw_syscalls: "read", or else "syscall_471".
std::string syscall_name(std::string_view architecture, std::int32_t number);
/// The name in the manual for one in the kernel's source: "fstat" for "newfstat".
std::string_view usual_syscall_name(std::string_view name);

constexpr bool is_syscall_error(std::int64_t result) { return result < 0 && result >= -4095; }

struct SyscallTraits {
  /// What it does to its process's descriptors.
  enum class Effect : std::uint8_t { none, opens, closes_first, replaces_second, closes_many };
  enum class Flow : std::uint8_t {
    returns,
    ends_thread,
    leaves_handler,  // sigreturn, whose end is not traced
    forks,           // it also returns in the child
    execs,
    resumes,  // restart_syscall
  };
  Effect effect = Effect::none;
  Flow flow = Flow::returns;
  bool on_descriptor = false;  // its first argument is one
};

/// Whether a parameter with this name is a descriptor.
bool names_descriptor(std::string_view parameter);

/// Looks each call up once.
class SyscallTraitsCache {
 public:
  explicit SyscallTraitsCache(const Catalog& catalog) : catalog_(catalog) {}
  SyscallTraits of(NameId name, NameId parameters = NameId::none);

 private:
  const Catalog& catalog_;
  HashMap<std::uint64_t, SyscallTraits> known_;
};

}  // namespace tsuite
