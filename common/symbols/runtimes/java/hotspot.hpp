// The reader of the HotSpot JVM.
#pragma once

#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite::java {

/// Null unless the binary is a libjvm.so.
std::unique_ptr<Runtime> find_hotspot(RuntimeProcess& process);

}  // namespace tsuite::java
