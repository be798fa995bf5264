#include "tests/support/report_collector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/render/report/json.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

namespace fs = std::filesystem;

struct Launch {
  std::vector<std::string> arguments;
  std::string folder;
};

std::mutex mutex;
std::map<pid_t, Launch> launches;

/// What went to -o, if that names a file.
std::string written(const std::vector<std::string>& arguments, const std::string& folder) {
  const auto option = std::ranges::find(arguments, "-o");
  if (arguments.end() - option < 2) return {};
  const fs::path path = fs::path(folder) / option[1];
  std::error_code failure;
  return fs::is_regular_file(path, failure) ? read_file(path).value_or("") : "";
}

bool is_sample(const std::string& argument) {
  const char* samples = std::getenv("TSUITE_SAMPLE_TRACES");
  return samples != nullptr && *samples != '\0' && argument.starts_with(samples);
}

}  // namespace

void expect_report(pid_t pid, const std::vector<std::string>& words, const std::string& folder) {
  const auto program = std::ranges::find(words, "tsuite", base_name);
  const std::lock_guard lock(mutex);
  launches.erase(pid);
  if (program != words.end()) launches[pid] = {{program + 1, std::find(program, words.end(), "--")}, folder};
}

void collect_report(pid_t pid, std::string_view out) {
  const std::lock_guard lock(mutex);
  const auto launch = launches.extract(pid);
  if (!launch) return;
  const auto& [arguments, folder] = launch.mapped();
  const std::string file = written(arguments, folder);
  const std::string_view report = file.empty() ? out : file;
  if (!report.starts_with("{\"") && !report.starts_with("{\n")) return;

  // Only a golden test on a generated trace gives the same fields on every machine.
  const bool steady = fs::read_symlink("/proc/self/exe").filename() == "golden_tests" &&
                      std::ranges::none_of(arguments, is_sample);
  const std::string text =
      fmt::format("{}\n{}", Json::object().set("arguments", arguments).set("steady", steady).dump(), report);
  // In a guest the build folder is read-only, and nothing is kept.
  const fs::path reports = fs::path(tsuite_program()).parent_path() / "tests" / "reports";
  std::error_code ignored;
  fs::create_directory(reports, ignored);
  std::ofstream(reports / fmt::format("{:016x}", std::hash<std::string>()(text))) << text;
}

}  // namespace tsuite::test
