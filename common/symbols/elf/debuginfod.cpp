#include "common/symbols/elf/debuginfod.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/base/shared_library.hpp"
#include "common/base/strings.hpp"

namespace tsuite {

// The client library brings in libcurl and all that it needs, so it is loaded only when asked for.
Fd ask_debuginfod(const std::string& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || trim(servers).empty()) return {};
  static const SharedLibrary library("libdebuginfod.so.1");
  const auto begin = library.find<void*()>("debuginfod_begin");
  const auto end = library.find<void(void*)>("debuginfod_end");
  const auto find = library.find<int(void*, const char*, int, char**)>("debuginfod_find_debuginfo");
  void* client = begin != nullptr && end != nullptr && find != nullptr ? begin() : nullptr;
  if (client == nullptr) return {};
  const int fd = find(client, build_id.c_str(), 0, nullptr);
  end(client);
  return Fd(std::max(fd, -1));
}

}  // namespace tsuite
