#include "common/frames/user/tables.hpp"

#include <vector>

namespace tsuite {
namespace {

using namespace trait;

constexpr NameRule files[] = {
    // musl's conditions wait with the operation and value of glibc's mutexes, so its calls tell nothing.
    {.names = "libc.so ld-musl* libc.musl*",
     .traits = c_library | system_library | library | locking | raw_syscall},
    {.names = "libc.so* libc-2* libc-*.so libpthread*",
     .traits = c_library | system_library | library | locking},
    {.names = "librt.* librt-* libdl.* ld-linux* ld-2* libstdc++* libc++* libgcc* [vdso] libaio.* "
              "liburing.*",
     .traits = system_library | library},
    {.names = "libabsl_synchronization.* libgomp* libomp.so* libomp-* libiomp5*",
     .traits = library | locking},
    {.names = "python python2* python3* libpython*", .traits = cpython},
    {.names = "libjvm.so libjli.so [jvm]", .traits = library | locking},
    {.names = "libjava.so libnio.so libnet.so", .traits = library | locking | boilerplate},
};

/// A runtime's locks come before the parking that they are built on, and the C library comes last.
std::vector<NameRule> joined_tables() {
  std::vector<NameRule> all;
  for (const auto table : {python_rules(), java_rules(), server_rules(), go_rules(), node_rules(),
                           library_rules(), libc_rules()})
    all.insert(all.end(), table.begin(), table.end());
  return all;
}

}  // namespace

std::span<const NameRule> user_rules() {
  static const std::vector<NameRule> all = joined_tables();
  return all;
}

std::span<const NameRule> jit_rules() {
  return user_rules().first(user_rules().size() - library_rules().size() - libc_rules().size());
}

std::span<const NameRule> file_rules() { return files; }

const NameRule& gil_rule() { return user_rules().front(); }
bool holds_gil(std::string_view symbol) { return symbol.starts_with("_PyRuntime+"); }

}  // namespace tsuite
