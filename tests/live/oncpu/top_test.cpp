#include <fmt/core.h>

#include <csignal>

#include "tests/live/oncpu/fixture.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

/// A shell with job control, in a tmux server of its own.
class Tmux {
 public:
  Tmux() {
    command({"new-session", "-d", "-x", "100", "-y", "20", "-c", folder_.path(), "PS1='ready$ ' ENV= sh -i"});
  }
  ~Tmux() { command({"kill-server"}); }
  Tmux(const Tmux&) = delete;
  Tmux& operator=(const Tmux&) = delete;

  std::string command(std::vector<std::string> words) const {
    words.insert(words.begin(), {"tmux", "-S", folder_.file("socket"), "-f", "/dev/null"});
    return run(words).out;
  }
  void type(const std::string& line) const { command({"send-keys", line, "Enter"}); }
  std::string screen() const { return command({"capture-pane", "-p"}); }
  std::string ask(const std::string& format) const {
    return std::string(trim(command({"display", "-p", format})));
  }

  bool eventually(const std::function<bool()>& condition) const {
    if (test::eventually(condition)) return true;
    UNSCOPED_INFO(screen());
    return false;
  }
  bool shows(std::string_view text) const {
    return eventually([&] { return contains(screen(), text); });
  }

  /// The screen, the cursor, wrapping and the keyboard's modes.
  std::string state() const {
    return ask("#{alternate_on} #{cursor_flag} #{wrap_flag} ") +
           run({"stty", "-g", "-F", ask("#{pane_tty}")}).out;
  }
  std::string file(std::string_view name) const { return folder_.file(name); }

 private:
  TempDir folder_;
};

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
    return screen.starts_with("Last") && screen.ends_with("\nq: quit  space: pause\n");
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
