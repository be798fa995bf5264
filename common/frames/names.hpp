// From the names that linkers keep to those that people read, and to what they mean.
#pragma once

#include <string>
#include <string_view>

#include "common/event/catalog.hpp"
#include "common/frames/rules.hpp"

namespace tsuite {

/// Demangles C++ and Rust. Leaves out parameters, symbol versions, hashes, anonymous namespaces and the
/// suffixes of a compiler's clones, so that each function has one short name.
std::string readable_name(std::string_view symbol);

/// The form that rules match and call sites show, whichever tool named the frame: without a return type,
/// template arguments, parameters, version or suffix. Each wrapper of a system call is spelled "sys_read".
std::string plain_name(std::string_view function, Frame::Space space);

/// `patterns` are between spaces, and `*` stands for any text. The name's leading underscores and glibc's
/// "__GI_" are ignored, except by a pattern that itself starts with an underscore.
bool matches(std::string_view patterns, std::string_view name);

/// All that the rules say of one function.
struct FunctionMeaning {
  std::string name;  // plain; empty if the frame has none
  Traits traits = 0;
  const NameRule* reason = nullptr;  // the first row with an `activity`
  const NameRule* takes = nullptr;
  const NameRule* uses = nullptr;
  Intent intent = Intent::unknown;
  std::optional<LockKind> wakes;
  InterruptSource source = InterruptSource::unknown;
  std::string_view syscall;

  bool is(Traits any) const { return (traits & any) != 0; }
};

/// Reads whole tables, so keep the answer. `module` is the path of the function's file.
FunctionMeaning meaning_of(std::string_view function, Frame::Space space, std::string_view module = {});

/// Whether a function's name gives it any of these traits. Reads only the rows that have one.
bool has_trait(std::string_view function, Frame::Space space, Traits any);

inline bool is_tracer_function(std::string_view function) {
  return has_trait(function, Frame::Space::kernel, trait::tracer);
}
inline bool is_interrupt_entry(std::string_view function) {
  return has_trait(function, Frame::Space::kernel, trait::interrupt_entry);
}

}  // namespace tsuite
