// The man page and completions, as the programs that read them see them.
#include <fmt/core.h>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

/// What bash offers for the last of these words.
std::string bash_offers(const std::string& words) {
  const std::string script = run_tsuite({"completion", "bash"}).out;
  const Outcome outcome =
      run({"bash"}, fmt::format("{}\nCOMP_WORDS=({}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
                                "_tsuite; echo -n \"${{COMPREPLY[*]}}\"",
                                script, words));
  return outcome.out + outcome.err;
}

TEST_CASE("bash completes commands, options and their values", "[manual]") {
  CHECK(bash_offers("tsuite sc") == "sched script");
  CHECK(bash_offers("tsuite lock re") == "record report");
  CHECK(bash_offers("tsuite sched record --max") == "--max-size --max-stalls");
  CHECK(bash_offers("tsuite record -a --call-graph d") == "dwarf");
  CHECK(bash_offers("tsuite doctor --format ''") == "table json");
  CHECK(bash_offers("tsuite doctor --format = j") == "json");
}

TEST_CASE("zsh completes them too", "[manual]") {
  if (!have_program("zsh")) return;
  const TempDir folder;
  folder.write("_tsuite", run_tsuite({"completion", "zsh"}).out);
  const auto [typed, completed] = GENERATE(table<std::string, std::string>({
      {"sched lat", "sched latency"},
      {"record -a --max-si", "record -a --max-size="},
      {"lock record --call-graph dw", "lock record --call-graph dwarf"},
  }));
  // An interactive shell on a terminal of its own, where Ctrl-T saves the line as completed.
  folder.write(".zshrc",
               "fpath=($PWD $fpath); autoload compinit; compinit -u -D\n"
               "save() { print -r -- $BUFFER > line; exit }; zle -N save; bindkey -e; bindkey '^T' save\n"
               "PS1=ready");
  run({"zsh", "-f"},
      fmt::format("zmodload zsh/zpty; zpty shell ZDOTDIR=$PWD zsh -d -i; zpty -r shell out '*ready*'\n"
                  "zpty -wn shell $'tsuite {}\\t\\x14'; zpty -r shell",
                  typed),
      folder.path());
  CHECK(trim(read_file(folder.file("line")).value_or("")) == "tsuite " + completed);
}

TEST_CASE("The man page is clean roff, with each command's options", "[manual]") {
  const std::string page = run_tsuite({"manual"}).out;
  CHECK(contains(page, ".SS \"tsuite sched latency\"\n"));
  CHECK(contains(page, ".TP\n\\fB\\-o\\fR, \\fB\\-\\-output\\fR \\fIFILE\\fR\n"));
  if (!have_program("mandoc")) return;
  const Outcome lint = run({"mandoc", "-T", "lint", "-W", "warning"}, page);
  CAPTURE(lint.out, lint.err);
  CHECK((lint.out.empty() && lint.err.empty()));
}

}  // namespace
}  // namespace tsuite::test
