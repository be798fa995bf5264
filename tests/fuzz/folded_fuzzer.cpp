// Counted stacks in any format, read and then drawn. The first byte picks how they are read.
#include <cstddef>
#include <cstdint>

#include "common/base/error.hpp"
#include "common/render/profile/folded.hpp"
#include "common/render/svg/flame_graph.hpp"
#include "common/render/svg/flame_layout.hpp"
#include "tests/support/stack_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite;
  if (size == 0) return 0;
  const bool compare = (data[0] & 1U) != 0;
  StackList stacks((data[0] & 2U) != 0);
  try {
    test::read_stacks({reinterpret_cast<const char*>(data + 1), size - 1}, stacks, compare);
  } catch (const Error&) {
    return 0;
  }
  if (stacks.from_offcpu()) stacks.mark_threads();
  if ((data[0] & 4U) != 0) stacks.normalize_before();
  const FlameOptions options{.weight_per_count = text::weight_per_count, .compare = compare};
  CallTree tree;
  stacks.fill(tree, flame_room(stacks.total(), options));
  render_folded(tree, text::weight_per_count);
  render_flame_graph(tree, options);
  return 0;
}
