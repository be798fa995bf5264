// Node.js: the JavaScript functions in its stacks, and the long turns of its event loops.
#pragma once

#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {

std::unique_ptr<Runtime> find_node(RuntimeProcess& process);

}  // namespace tsuite
