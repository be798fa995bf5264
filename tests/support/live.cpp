#include "tests/support/live.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#if __has_include(<catch2/interfaces/catch_interfaces_capture.hpp>)
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#endif

namespace tsuite::test {
namespace {

bool require(bool present, const char* insisting_variable, const std::string& reason) {
  if (present) return true;
  if (std::getenv(insisting_variable) != nullptr) FAIL(reason);
  skip(reason);
  return false;
}

}  // namespace

bool can_trace() {
  // Judged without tsuite, so that a broken tsuite cannot skip its own tests.
  const bool possible = geteuid() == 0 && contains(read_file("/proc/filesystems").value_or(""), "tracefs") &&
                        run({"unshare", "-m", "mount", "-t", "tracefs", "nodev", "/mnt"}).status == 0;
  return require(possible, "TSUITE_REQUIRE_LIVE", "tracing needs root and tracefs: run sudo scripts/test");
}

bool have_program(std::string_view name) {
  bool found = false;
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path == nullptr ? "" : path, ':')) {
    found = found || access(fmt::format("{}/{}", folder, name).c_str(), X_OK) == 0;
  }
  return require(found, "TSUITE_REQUIRE_TOOLS", fmt::format("{} is not installed", name));
}

void skip(std::string_view reason) {
  fmt::print("SKIPPED {}: {}\n", Catch::getResultCapture().getCurrentTestName(), reason);
}

bool emulated() { return std::getenv("TSUITE_EMULATED") != nullptr; }

}  // namespace tsuite::test
