// The parts of user_rules().
#pragma once

#include "common/frames/rules.hpp"

namespace tsuite {

std::span<const NameRule> python_rules();
std::span<const NameRule> java_rules();
std::span<const NameRule> server_rules();
std::span<const NameRule> go_rules();
std::span<const NameRule> node_rules();
std::span<const NameRule> library_rules();
std::span<const NameRule> libc_rules();

/// Those for the code that a runtime has made or interprets, where a `free` or a `clone` is not the C
/// library's.
std::span<const NameRule> jit_rules();

}  // namespace tsuite
