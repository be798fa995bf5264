// Looks frames up in their binaries at report time: inlined calls, files and lines.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/source_line.hpp"

namespace tsuite {

/// Where a frame's code is, for a disassembler.
struct CodeLocation {
  std::string path;                  // opens the verified binary while its SourceLines lives; not for showing
  std::uint64_t address = 0;         // virtual, as the binary was linked
  std::uint64_t function_begin = 0;  // both 0 if no symbol covers the address
  std::uint64_t function_end = 0;
};

/// A binary is at hand if a file with the frame's build id is at the frame's path, under `symfs`, or in a
/// build-id folder. One without a build id is trusted only under `symfs`.
class SourceLines {
 public:
  SourceLines(const Catalog& catalog, std::string symfs);
  ~SourceLines();

  /// The frame's own function, with the catalog's label, and then those inlined into it, outermost first.
  /// Each has the line that it was at. Empty for kernel frames, without debug information, and where a
  /// runtime did not tell. `leaf`: the frame is the innermost user frame, so its address is not a return
  /// address. The result is cached, and stays valid for this object's life.
  const std::vector<SourceLine>& lines(FrameId frame, bool leaf);
  std::optional<CodeLocation> locate(FrameId frame);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// It owns a SourceLines, which opens no file until it is asked.
LineFinder line_finder(const Catalog& catalog, std::string symfs);

}  // namespace tsuite
