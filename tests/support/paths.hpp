// Where tests find programs and files, and where they put their own.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tsuite::test {

std::string tsuite_program();
/// A program built from tests/workloads.
std::string workload(std::string_view name);
/// A file of the project, by its path from the top.
std::string source_file(std::string_view path);
/// A trace made by other tools, such as "guest/sched-6.12.perf.data", from the folder that
/// TSUITE_SAMPLE_TRACES names. Where there is none, the test should return: the skip has been printed.
std::optional<std::string> sample_trace(std::string_view path);

/// A folder that goes away with the object.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::string& path() const { return path_; }
  std::string file(std::string_view name) const;
  /// Creates a file, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;
};

}  // namespace tsuite::test
