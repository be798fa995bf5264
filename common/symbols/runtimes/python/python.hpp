// The reader for CPython.
#pragma once

#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {

std::unique_ptr<Runtime> find_python(RuntimeProcess& process);

}  // namespace tsuite
