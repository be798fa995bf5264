// The text of `perf script -F`, where it lacks a column that the usual layout has.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/summary.hpp"
#include "common/formats/text/event_line.hpp"

namespace tsuite::text {

class PerfLayout {
 public:
  /// From a file's first lines. Nothing if they are not perf's, or parse_event_line() reads them.
  static std::optional<PerfLayout> guess(const std::vector<std::string>& lines);

  /// Gives the samples of each name an id, if the text has none.
  std::optional<EventLine> parse(std::string_view line);
  bool is_frame(std::string_view line) const;
  /// A sample's line has so little that any short line passes for one, unless its frames are waited for.
  bool needs_frames() const { return chains_ && !fields_.time && !fields_.event; }
  /// Samples have no line at all, and blank lines part their frames.
  bool headless() const { return headless_; }
  std::vector<Warning> doubts() const;

 private:
  struct Fit {
    std::size_t tried = 0;
    std::size_t parsed = 0;
    std::size_t named = 0;       // lines with a thread's name
    std::size_t convincing = 0;  // lines with a frame, or of a tracepoint that is known
    std::size_t tracepoints = 0;
  };
  template <typename Parser>
  Fit fit(const std::vector<std::string>& lines, Parser parser) const;

  PerfFields fields_;
  bool chains_ = false;
  bool headless_ = false;
  bool numbers_names_ = false;
  HashMap<std::string, Tid> ids_by_name_;
};

/// Throws Error if perf's lines were printed in a way that leaves no right reading of them.
void check_perf_lines(const std::vector<std::string>& lines, const std::string& file_name);

}  // namespace tsuite::text
