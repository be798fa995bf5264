// What the names of Go's functions tell, beyond their rows of user_rules().
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/frames/task_wait.hpp"

namespace tsuite::go {

/// Whether it is in the standard library, or in a package of the Go project's that stands in for it.
bool is_library(std::string_view function);
bool is_runtime(std::string_view function);
/// Whether only a thread that looks for a goroutine to run is there.
bool is_scheduler(std::string_view function);
/// Whether a signal handler makes its calls up, so that its caller was interrupted.
bool is_injected(std::string_view function);
/// Whether it brings C code back to a goroutine. It builds a plain frame on the stack that it moves to.
bool is_callback(std::string_view function);

struct WaitRule {
  std::string_view names;
  TaskWait wait = TaskWait::other;
  std::uint8_t offset = 0;  // of the word that is waited on, in its object
};
/// What a parked goroutine under this function waits for. The innermost that has a rule holds.
const WaitRule* wait_rule(std::string_view function);
/// Whether its first argument is the address of what it waits on.
bool takes_object(std::string_view function);

}  // namespace tsuite::go
