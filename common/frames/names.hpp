// From the names that linkers keep to those that people read.
#pragma once

#include <string>
#include <string_view>

namespace tsuite {

/// Demangles C++ and Rust. Leaves out parameters, symbol versions, hashes, anonymous namespaces and the
/// suffixes of a compiler's clones, so that each function has one short name.
std::string readable_name(std::string_view symbol);

/// Whether a kernel function is part of the tracing machinery.
bool is_tracer_function(std::string_view name);

/// Whether a thread's stack ends at this function, or so near it that only start-up code is left.
bool is_entry_function(std::string_view name);

/// Whether a function of Go's runtime moves to another stack, which its unwind rule does not say.
bool switches_stacks(std::string_view name);

}  // namespace tsuite
