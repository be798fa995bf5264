// The parts of user_rules().
#pragma once

#include "common/frames/rules.hpp"

namespace tsuite {

std::span<const NameRule> python_rules();
std::span<const NameRule> java_rules();
std::span<const NameRule> server_rules();
std::span<const NameRule> go_rules();
std::span<const NameRule> library_rules();
std::span<const NameRule> libc_rules();

}  // namespace tsuite
