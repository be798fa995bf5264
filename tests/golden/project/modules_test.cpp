// The modules of the build, and what the architecture page says of them.
#include <map>
#include <regex>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

/// What each module uses, from the lines of a file that match.
std::map<std::string, std::string> modules_in(std::string_view path, const std::regex& pattern) {
  std::map<std::string, std::string> modules;
  const std::string text = read_file(source_file(path)).value_or("");
  for (std::sregex_iterator match(text.begin(), text.end(), pattern); match != std::sregex_iterator();
       ++match) {
    std::string uses = match->str(2);
    std::erase(uses, ',');
    modules[match->str(1)] = trim(uses);
  }
  return modules;
}

TEST_CASE("The architecture page has the build's own table of modules", "[project]") {
  const auto built =
      modules_in("CMakeLists.txt", std::regex(R"(tsuite_module\(([a-z_/]+)(?: USES ([a-z_ ]+))?)"));
  CHECK(built.at("session") == "capture recording");
  CHECK(built == modules_in("docs/architecture.md",
                            std::regex(R"(\n\| `((?!cli|tests)[a-z_/]+)` \|[^|\n]*\|([^|\n]*)\|)")));
}

TEST_CASE("An include from a module that is not used fails the build", "[project]") {
  if (!have_program("cmake")) return;
  const auto [header, allowed] =
      GENERATE(table<std::string, bool>({{"common/base/units.hpp", true},
                                         {"sched/blame/blame.hpp", true},
                                         {"lock/analysis.hpp", false},
                                         {"common/base/../linux/proc.hpp", false}}));
  const TempDir folder;
  folder.write("part.hpp", "#include <vector>\n#include \"" + header + "\"\n");
  const Outcome outcome = run({"cmake", "-DFOLDER=" + folder.path(), "-DVISIBLE=sched;common/base", "-P",
                               source_file("cmake/CheckIncludes.cmake")});
  CAPTURE(header, outcome.err);
  CHECK((outcome.status == 0) == allowed);
  CHECK(contains(outcome.err, header) != allowed);
}

}  // namespace
}  // namespace tsuite::test
