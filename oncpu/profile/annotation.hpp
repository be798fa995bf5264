// Where inside a function its samples fell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/symbols/elf/source_lines.hpp"
#include "oncpu/profile/functions.hpp"
#include "oncpu/profile/samples.hpp"

namespace tsuite::oncpu {

// In both of these, a share is of the function's own samples.

struct AnnotatedLine {
  SourceLine place;                         // the innermost: that of an inlined function, if there is one
  std::optional<std::uint32_t> inlined_at;  // then, the line of the function's own that led there
  std::optional<std::string> text;
  Amount self;
};

struct AnnotatedInstruction {
  std::uint64_t offset = 0;  // from the start of the function
  std::optional<std::string> text;
  std::optional<SourceLine> place;  // only where there are samples
  Amount self;
};

struct Annotation {
  Function function;
  Amount self;
  std::vector<AnnotatedLine> lines;                // those with samples, in the source's order
  std::vector<AnnotatedInstruction> instructions;  // all of them; without a disassembly, those with samples
  std::vector<std::string> obstacles;              // why lines or instructions are missing
};

/// The sampled functions that `name` stands for, hottest first. It is a whole name, a C++ name without its
/// parameters or scope, or a glob. Throws Error if there is none.
std::vector<Annotation> annotate(const Samples& samples, const std::string& name, SourceLines& sources);

}  // namespace tsuite::oncpu
