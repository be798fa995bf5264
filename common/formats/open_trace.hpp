// Opens a trace file of any supported format, recognised by its content.
#pragma once

#include <memory>
#include <string>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"

namespace tsuite {

class Input;

struct ReadOptions {
  std::string kallsyms;  // the recording machine's kernel symbols
  std::string symfs;     // a folder that holds its binaries
  /// Without this, readers may leave stacks out, which is much faster.
  bool stacks = true;
  /// Fill in Other::text. The catalog then grows with the trace.
  bool describe_other = false;
};

/// `path` is "-" for standard input. `catalog` must outlive the source. Throws Error.
std::unique_ptr<Source> open_trace(const std::string& path, const ReadOptions& options, Catalog& catalog);
std::unique_ptr<Source> open_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                   Catalog& catalog);

}  // namespace tsuite
