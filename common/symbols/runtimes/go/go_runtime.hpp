// Go's runtime. Its frames need no reader, as its binary names them: this is for its goroutines.
#pragma once

#include <memory>

#include "common/symbols/elf/go_program.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {

std::unique_ptr<Runtime> find_go(RuntimeProcess& process);
/// For a process whose binary is `program`, which must outlive the reader.
std::unique_ptr<Runtime> read_go(RuntimeProcess& process, const GoProgram& program);

}  // namespace tsuite
