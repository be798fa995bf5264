// Collects the frames that follow an event's line.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/formats/text/pattern.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite::text {

/// Whether a line is laid out as a frame of perf's call chains.
bool is_indented_frame(std::string_view line);
/// Whether it has an address and a module, as a frame still does without its indentation.
bool is_frame_with_module(std::string_view line);
/// What `perf script -F` adds under a frame: "  main.c:12" or "  libc.so.6[2724a]" for srcline, and
/// "|12  x = y;" for srccode.
bool is_source_line(std::string_view line);

class StackLines {
 public:
  /// The symbolizer names the kernel addresses that the text leaves bare.
  StackLines(Symbolizer& symbolizer, Catalog& catalog) : symbolizer_(symbolizer), catalog_(catalog) {}

  /// "ffffffff8100 read+0x1f (module)" from perf, or "=> read" from ftrace. False if it is neither.
  bool add(std::string_view line, bool keep);
  /// The frames that follow are in user space, whatever they look like.
  void begin_user_frames() { in_user_ = true; }
  /// The stack's outer frames are missing.
  void mark_truncated() { quality_ = Stack::Quality::truncated; }
  bool empty() const { return lines_ == 0; }
  /// The stack so far, on the root side of the frames of `inner`. Then starts afresh.
  StackId take(StackId inner);
  void clear();

  /// Stacks that passed the limit on depth.
  std::uint64_t cut_short = 0;

 private:
  struct Parts {
    std::uint64_t address = 0;
    std::string_view function;
    std::string_view module;
    bool kernel = false;
  };
  bool parse_perf(std::string_view line, Parts& parts);
  void parse_ftrace(std::string_view line, Parts& parts);
  void add_frame(Parts parts);

  Symbolizer& symbolizer_;
  Catalog& catalog_;
  Match match_;
  std::vector<FrameId> frames_;  // leaf first
  std::size_t lines_ = 0;
  Stack::Quality quality_ = Stack::Quality::whole;
  bool in_user_ = false;
};

}  // namespace tsuite::text
