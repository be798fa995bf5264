#include <fmt/core.h>

#include <csignal>

#include "tests/live/oncpu/fixture.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tmux.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("cpu top follows a resize, and gives the terminal back however it ends", "[oncpu]") {
  if (!can_trace() || !have_program("tmux")) return;
  const Process target({workload("cpu_split"), "120000"});
  const Tmux tmux;
  REQUIRE(tmux.shows("ready$"));
  const std::string usual = tmux.state();
  const auto restored = [&] { return tmux.eventually([&] { return tmux.state() == usual; }); };
  const auto start = [&] {
    tmux.type(fmt::format("sh -c 'ulimit -c 0; echo $$ > pid; exec {} cpu top -p {} -I 200ms'",
                          tsuite_program(), target.pid()));
    REQUIRE(tmux.shows("[.] three_quarters"));
    CHECK(tmux.state() != usual);
  };

  start();
  tmux.command({"resize-window", "-x", "70", "-y", "8"});
  CHECK(tmux.eventually([&] {
    const std::string screen = tmux.screen();
    return screen.starts_with("Last") && screen.ends_with("\nq: quit  space: pause  Enter: open\n");
  }));
  tmux.command({"send-keys", "C-z"});
  CHECK(restored());
  tmux.type("fg");
  CHECK(tmux.shows("[.] three_quarters"));
  tmux.command({"send-keys", "q"});
  CHECK(restored());
  tmux.type("echo status $?");
  CHECK(tmux.shows("status 0"));

  for (const int signal : {SIGINT, SIGTERM, SIGABRT}) {
    INFO("signal " << signal);
    start();
    kill(std::stoi(read_file(tmux.file("pid")).value()), signal);
    CHECK(restored());
    tmux.type(fmt::format("echo after $(({}))", signal));
    REQUIRE(tmux.shows(fmt::format("after {}", signal)));
  }
}

TEST_CASE("Enter in cpu top opens a function's callers and its code", "[oncpu][top]") {
  if (!can_trace() || !have_program("tmux") || !have_program("objdump")) return;
  const Process target({workload("cpu_split"), "120000"});
  const Tmux tmux;
  tmux.command({"resize-window", "-x", "100", "-y", "60"});
  REQUIRE(tmux.shows("ready$"));
  tmux.type(fmt::format("{} cpu top -g -p {} -I 500ms", tsuite_program(), target.pid()));
  REQUIRE(tmux.shows("[.] three_quarters"));
  tmux.command({"send-keys", "Space"});
  REQUIRE(tmux.shows("Paused"));
  const std::string list = tmux.screen();
  const std::size_t name = list.find("] ", list.find("\n> ")) + 2;
  const std::string function = list.substr(name, list.find_first_of(" \n", name) - name);
  tmux.command({"send-keys", "Enter"});
  REQUIRE(tmux.shows("Callers of " + function));
  for (const char* part : {"main", "cpu_split.cpp:", "INSTRUCTION"}) CHECK(contains(tmux.screen(), part));
  tmux.command({"send-keys", "Left"});
  CHECK(tmux.shows("Paused"));
}

TEST_CASE("cpu top prints plain snapshots into a pipe", "[oncpu]") {
  if (!can_trace()) return;
  const Process target({workload("cpu_split"), "120000"});
  const Outcome outcome =
      run_tsuite({"cpu", "top", "-p", std::to_string(target.pid()), "-g", "-I", "400ms", "-n", "3"});
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
  int snapshots = 0;
  for (const std::string_view line : split(outcome.out, '\n'))
    snapshots += line.starts_with("Last 400 ms: ") ? 1 : 0;
  CHECK(snapshots == 3);
  CHECK(contains(outcome.out, "[.] three_quarters"));
  CHECK(contains(outcome.out, " from main"));
  CHECK_FALSE(contains(outcome.out, "\x1b"));
}

}  // namespace
}  // namespace tsuite::test
