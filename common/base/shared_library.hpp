// A library that is loaded only when it is needed, and then stays.
#pragma once

#include <dlfcn.h>

namespace tsuite {

class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW)) {}

  /// Null if the library or the function is missing.
  template <typename Function>
  Function* find(const char* name) const {
    return handle_ == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle_, name));
  }

 private:
  void* handle_;
};

}  // namespace tsuite
