// What the words in an application's own function names suggest. It is a guess, which the rules outrank, and
// which counts only beside what the threads are seen to do.
#pragma once

#include <span>
#include <string>

#include "common/frames/kinds.hpp"

namespace tsuite {

/// What a thread is waiting for, from the functions that it sleeps in, innermost first: `await_job` suggests
/// work, and `waitForResult` a reply.
Intent hint_of_waiter(std::span<const std::string> functions);
/// The same, from the functions in which another thread woke it: `submit` brings work, and `complete` a
/// reply.
Intent hint_of_waker(std::span<const std::string> functions);

/// Whether any of them is named as a pool's worker is.
bool names_a_worker(std::span<const std::string> functions);
bool names_a_logger(std::span<const std::string> functions);
/// Whether a thread's name is a shell's.
bool is_shell(std::string_view comm);

}  // namespace tsuite
