// A container that is already running, named from the host by its pid.
#include <sys/stat.h>

#include "common/linux/proc.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/subject.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("from the host, -p names a running container's code from its own files", "[symbols]") {
  if (!can_trace()) return;
  const TempDir folder;
  mkdir(folder.file("files").c_str(), 0755);
  copy_workload("stack_shapes", folder, "files/app");
  if (run({workload("contained"), "bind", folder.path(), "/bin/true"}).status == 77)
    return skip("cannot make a container");
  const Subject runtime({workload("contained"), "bind", folder.path(), "/tmp/app", "jit"});
  std::vector<LocalTid> inside = with_descendants({runtime.pid()});
  std::erase(inside, runtime.pid());
  REQUIRE(inside.size() == 1);
  const Outcome outcome = run_tsuite({"offcpu", "-p", std::to_string(raw(inside[0])), "-d", "500ms"});
  CAPTURE(outcome.out, outcome.err);
  CHECK(outcome.status == 0);
  CHECK(contains(outcome.out, ";main;through_jit;Script::run hot;wait_here;"));
}

}  // namespace
}  // namespace tsuite::test
