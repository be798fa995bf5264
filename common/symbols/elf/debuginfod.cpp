#include "common/symbols/elf/debuginfod.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/strings.hpp"

namespace tsuite {

// The client library brings in libcurl and all that it needs, so it is loaded only when asked for.
Fd ask_debuginfod(const std::string& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || trim(servers).empty()) return {};
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW);
  if (library == nullptr) return {};
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end"));
  const auto find =
      reinterpret_cast<int (*)(void*, const char*, int, char**)>(dlsym(library, "debuginfod_find_debuginfo"));
  void* client = begin != nullptr && end != nullptr && find != nullptr ? begin() : nullptr;
  if (client == nullptr) return {};
  const int fd = find(client, build_id.c_str(), 0, nullptr);
  end(client);
  return Fd(std::max(fd, -1));
}

}  // namespace tsuite
