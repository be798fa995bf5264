// A static program that loaded the host's client library would get a second, mismatched libc with it.
#include "common/symbols/elf/debuginfod.hpp"

namespace tsuite {

Fd ask_debuginfod(const std::string& /*build_id*/) { return {}; }

}  // namespace tsuite
