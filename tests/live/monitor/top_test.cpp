#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/monitoring.hpp"
#include "tests/support/tmux.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("top opens a process's threads and chains, and gives the terminal back", "[top]") {
  if (!can_trace() || !have_program("tmux")) return;
  const Process deadlocked({workload("lock_standoff"), "cycles", "120"});
  const Process waiting({workload("lock_standoff"), "held", "120"});
  for (const Process* process : {&deadlocked, &waiting}) process->await("ready");
  const Tmux tmux;
  REQUIRE(tmux.shows("ready$"));
  const std::string usual = tmux.state();
  tmux.type(fmt::format("{} top -p {},{} -I 300ms", tsuite_program(), deadlocked.pid(), waiting.pid()));
  REQUIRE(tmux.shows("WHOSE FAULT"));
  REQUIRE(tmux.shows(" deadlock "));
  tmux.command({"send-keys", "Space"});
  REQUIRE(tmux.shows("Paused"));

  const std::string list = tmux.screen();
  const auto row_of = [&](const Process& process) { return list.find(fmt::format(" {} ", process.pid())); };
  if (row_of(deadlocked) > row_of(waiting)) tmux.command({"send-keys", "Down"});
  tmux.command({"send-keys", "Enter"});
  REQUIRE(tmux.shows(fmt::format("lock_standoff ({}), over 300 ms", deadlocked.pid())));
  CHECK(contains(tmux.screen(), "deadlock"));
  CHECK_FALSE(contains(tmux.screen(), "has-"));
  tmux.command({"send-keys", "PageDown"});
  CHECK(tmux.eventually([&] { return !contains(tmux.screen(), "over 300 ms"); }));

  tmux.command({"send-keys", "Escape"});
  REQUIRE(tmux.shows("WHOSE FAULT"));
  tmux.command({"send-keys", row_of(deadlocked) > row_of(waiting) ? "Up" : "Down", "Enter"});
  REQUIRE(tmux.shows(fmt::format("lock_standoff ({}), over", waiting.pid())));
  CHECK(contains(tmux.screen(), "has-"));
  tmux.command({"send-keys", "q"});
  CHECK(tmux.eventually([&] { return tmux.state() == usual; }));
}

TEST_CASE("top names a lock's holder on the whole machine, in lines of JSON", "[top]") {
  if (!can_trace()) return;
  Process top(tsuite_command({"top", "-I", "500ms", "--format", "json"}));
  top.await("tracing");
  const Process service({"sh", "-c", "while :; do \"$0\" slow-holder; done", workload("incidents")});
  CHECK(eventually([&] {
    for (const Json& period : json_lines(top.out())) {
      for (const Json& row : period["processes"].items()) {
        const bool named =
            row["object"].dump() == "\"catalog_mutex\"" && contains(row["culprit"].dump(), "indexer");
        if (named && row["comm"].text() == "incidents" && row["kind"].text() == "lock") return true;
      }
    }
    return false;
  }));
}

}  // namespace
}  // namespace tsuite::test
