// task_rename without a pid field does not say whose name changed.
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("a rename without a pid goes to the one thread that fits its old name", "[timeline]") {
  const auto [kind, child, from, expected] =
      GENERATE(table<Fork::Kind, std::string, std::string, std::string>({
          {Fork::Kind::thread, "idle", "app", "worker idle"},
          {Fork::Kind::thread, "idle", "idle", "app worker"},
          {Fork::Kind::thread, "idle", "stranger", "app idle"},
          {Fork::Kind::thread, "app", "app", "app app"},
          {Fork::Kind::process, "app", "app", "worker app"},
      }));
  Story story;
  const auto name = [&](std::string_view text) { return story.catalog.intern(text); };
  story.thread(7, "app").begin(0).run(0, 0, 7).add(10, 0, Fork{Tid{8}, name(child), kind});
  story.add(20, 0, Rename{name(from), name("worker")}).end(30).play({});
  const auto comm = [&](int tid) {
    return std::string(story.catalog.name(story.timeline().find(Tid{tid})->comm));
  };
  CHECK(comm(7) + " " + comm(8) == expected);
}

}  // namespace
}  // namespace tsuite::test
