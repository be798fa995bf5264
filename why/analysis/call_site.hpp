// The few frames of a stack that tell a reader where a thread is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/event/catalog.hpp"

namespace tsuite::why {

struct CallSite {
  /// The library function that the application called, such as "fdatasync"; may be empty.
  std::string call;
  /// The application's own functions, innermost first. The kernel's, where the stack has no others.
  std::vector<std::string> functions;
  bool in_kernel = false;
  bool nameless = false;  // the first is only an address
};

/// If the stack holds `innermost`, the frames that it calls are not the application's.
CallSite call_site(const Catalog& catalog, StackId stack, FrameId innermost = FrameId::none);
/// The names of a stack's kernel frames, innermost first; empty for a frame that has none.
std::vector<std::string_view> kernel_functions(const Catalog& catalog, StackId stack);
/// The names of the system libraries' frames that the application called, innermost first.
std::vector<std::string_view> library_functions(const Catalog& catalog, StackId stack);
/// Without its return type, template arguments, parameters and the compiler's suffix.
std::string short_function(std::string_view function);

}  // namespace tsuite::why
