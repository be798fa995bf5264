// Counted stacks, read into a tree as `tsuite flame` reads them.
#pragma once

#include <string_view>

#include "common/formats/stacks/stack_text.hpp"
#include "common/render/profile/stack_list.hpp"

namespace tsuite::test {

inline text::StackTextSummary read_stacks(std::string_view bytes, StackList& stacks,
                                          bool two_counts = false) {
  return text::read_stack_text(
      *Input::from_bytes("the file", as_byte_span(bytes)), {two_counts},
      [&](const text::CountedStack& stack) { stacks.add(stack.frames, stack.weight, stack.before); });
}

inline text::StackTextSummary read_stacks(std::string_view bytes, CallTree& tree, bool reverse = false) {
  StackList stacks(reverse);
  text::StackTextSummary summary = read_stacks(bytes, stacks);
  if (stacks.from_offcpu()) stacks.mark_threads();
  stacks.fill(tree, {});
  return summary;
}

}  // namespace tsuite::test
