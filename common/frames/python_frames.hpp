// The frames of Python functions, and what those of its standard library mean.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/units.hpp"
#include "common/frames/names.hpp"

namespace tsuite {

/// The modules of a Python frame. The first is also the Call::mapping of a futex whose address has been
/// replaced by that of its lock.
inline constexpr std::string_view python_module = "[python]";
inline constexpr std::string_view python_library_module = "[python stdlib]";
/// The native function that runs them.
inline constexpr std::string_view python_loop = "_PyEval_EvalFrameDefault";

/// A thread that waits for the GIL wakes every 5 ms to ask for it, and sleeps again within this long, even if
/// interrupts or a hypervisor come between.
inline constexpr Nanos longest_gil_retry = 4_ms;

constexpr bool is_python_module(std::string_view module) {
  return module == python_module || module == python_library_module;
}

/// A Python function is no C function, even if it is called `free` or `wait`.
FunctionMeaning meaning_of_python(std::string_view function, std::string_view module);
/// Whether a native function is the interpreter's, or one of its standard modules', and so no call site. The
/// loop is one, where its Python frames are not known.
bool is_python_machinery(const FunctionMeaning& function, std::string_view module);
/// For a wait on a semaphore: the lock or signal of Python's that it is. Null if no Python code asked for it.
const NameRule* python_wait(const Catalog& catalog, StackId stack);
/// For a thread that runs only the standard library's code: its functions, innermost first.
std::vector<std::string> python_library_site(const Catalog& catalog, StackId stack, std::size_t most);

}  // namespace tsuite
