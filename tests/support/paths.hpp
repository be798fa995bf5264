// Where tests find programs and files, and where they put their own.
#pragma once

#include <string>
#include <string_view>

namespace tsuite::test {

std::string tsuite_program();
/// A program built from tests/workloads.
std::string workload(std::string_view name);
/// A file of the project, by its path from the top.
std::string source_file(std::string_view path);
/// The tags of a test on other people's real traces, which are not part of the project. It is hidden unless
/// TSUITE_SAMPLE_TRACES names their folder. Each such test has a twin on a generated trace.
const char* with_samples(const char* tags) noexcept;
/// One of those traces, such as "guest/sched-6.12.perf.data".
std::string sample_trace(std::string_view path);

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
