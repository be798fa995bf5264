#include "tests/support/paths.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "common/base/error.hpp"
#include "common/base/file.hpp"

namespace tsuite::test {
namespace {

std::filesystem::path tests_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

std::string_view samples_folder() {
  const char* folder = std::getenv("TSUITE_SAMPLE_TRACES");
  return folder == nullptr ? "" : folder;
}

}  // namespace

std::string tsuite_program() { return tests_folder().parent_path() / "tsuite"; }

std::string workload(std::string_view name) { return tests_folder() / "workloads" / name; }

std::string source_file(std::string_view path) { return std::filesystem::path(TSUITE_SOURCE_DIR) / path; }

const char* with_samples(const char* tags) noexcept { return samples_folder().empty() ? "[.]" : tags; }

std::string sample_trace(std::string_view path) {
  if (samples_folder().empty()) throw Error("TSUITE_SAMPLE_TRACES is not set");
  return std::filesystem::path(samples_folder()) / path;
}

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "tsuite-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw errno_error("cannot create " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::file(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

std::string TempDir::write(std::string_view name, std::string_view bytes) const {
  std::string path = file(name);
  const Fd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (!fd || !write_all(fd.get(), bytes)) throw errno_error("cannot write " + path);
  return path;
}

}  // namespace tsuite::test
