// What live tests require of the machine.
#pragma once

#include <string_view>

namespace tsuite::test {

/// Live tests begin with `if (!can_trace()) return;`. The skip is printed, and it is a failure where
/// TSUITE_REQUIRE_LIVE is set.
bool can_trace();
/// The same for a program on PATH that the test needs. Its absence is a failure where TSUITE_REQUIRE_TOOLS is
/// set.
bool have_program(std::string_view name);
/// Prints that the current test is skipped for something that this kernel or machine lacks.
void skip(std::string_view reason);
/// Whether TSUITE_EMULATED is set: the machine is an emulator, many times slower, with its own tolerances.
bool emulated();

}  // namespace tsuite::test
