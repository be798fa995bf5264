#include "oncpu/profile/program_text.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("another user's binary shows only sources that its owner could read", "[oncpu]") {
  if (geteuid() != 0) return skip("giving a file away needs root");
  const TempDir folder;
  const std::string binary = folder.write("program", "code");
  REQUIRE(chown(binary.c_str(), 65534, 65534) == 0);
  REQUIRE(chmod(folder.path().c_str(), 0755) == 0);
  REQUIRE(mkdir(folder.file("closed").c_str(), 0700) == 0);
  const auto make = [&](const char* name, mode_t mode) {
    std::string path = folder.write(name, "text");
    REQUIRE(chmod(path.c_str(), mode) == 0);
    return path;
  };
  CHECK(oncpu::read_source(make("open.c", 0644), binary) == "text");
  CHECK(oncpu::read_source(make("secret.c", 0600), binary).empty());
  CHECK(oncpu::read_source(make("closed/inner.c", 0644), binary).empty());
  REQUIRE(symlink("closed/inner.c", folder.file("link.c").c_str()) == 0);
  CHECK(oncpu::read_source(folder.file("link.c"), binary).empty());
  REQUIRE(mkfifo(folder.file("fifo.c").c_str(), 0644) == 0);
  CHECK(oncpu::read_source(folder.file("fifo.c"), binary).empty());
  CHECK(oncpu::read_source(folder.file("closed/inner.c"), folder.write("roots", "code")) == "text");
}

}  // namespace
}  // namespace tsuite::test
