// What `tsuite doctor` must say on any machine, for any user.
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("doctor makes every check, and gives a fix for each that does not pass", "[doctor]") {
  const Json report = Json::parse(run_tsuite({"doctor", "--format", "json"}).out);
  std::vector<std::string> names;
  for (const Json& check : report["checks"].items()) {
    INFO(check.dump());
    names.push_back(check["name"].text());
    CHECK(check["fix"].is_null() == (check["status"].text() == "ok"));
  }
  CHECK(names == std::vector<std::string>{"kernel", "privilege", "perf_event_paranoid", "kptr_restrict",
                                          "lockdown", "tracefs", "tracepoints", "locked memory",
                                          "descriptors"});
}

}  // namespace
}  // namespace tsuite::test
