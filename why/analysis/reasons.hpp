// The table of kernel functions that tells why a thread sleeps, and what an interrupt was for.
// Functions are listed innermost first, as the kernel names them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "why/analysis/activity.hpp"

namespace tsuite::why {

struct Reason {
  Activity doing = Activity::other;
  std::string_view object;  // where the function alone says what is waited for
  bool wants_work = false;  // a kernel thread with nothing to do
};

/// Locks inside the kernel, and what a futex is for, are left to lock/.
Reason reason_of(std::span<const std::string_view> functions);
/// For a wait whose kernel frames have no names.
Reason reason_of_call(std::string_view syscall, std::string_view object);

/// For a wait of which only the C library's frames are known.
Reason reason_of_library(std::span<const std::string_view> functions);

enum class Source : std::uint8_t { unknown, timer, disk, network };
struct Interrupt {
  Source source = Source::unknown;
  std::size_t frames = 0;  // how many are its own, and not those of the thread that it landed on
};
Interrupt interrupt_of(std::span<const std::string_view> functions);

/// Without the compiler's suffix, and with every wrapper of a system call spelled "sys_read".
std::string_view plain_kernel_name(std::string_view function);
/// The scheduler, and the functions that any wait or wakeup passes through.
bool is_wait_plumbing(std::string_view function);

}  // namespace tsuite::why
