// Folded text, read and then drawn. The first byte picks how it is read.
#include <cstddef>
#include <cstdint>

#include "common/base/error.hpp"
#include "common/render/profile/folded.hpp"
#include "common/render/svg/flame_graph.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite;
  if (size == 0) return 0;
  const bool compare = (data[0] & 1U) != 0;
  const FoldedReading reading{compare ? FoldedReading::Side::both : FoldedReading::Side::after,
                              (data[0] & 2U) != 0};
  CallTree tree;
  try {
    read_folded({reinterpret_cast<const char*>(data + 1), size - 1}, reading, tree);
  } catch (const Error&) {
    return 0;
  }
  if ((data[0] & 4U) != 0) normalize_before(tree);
  render_folded(tree, weight_per_folded_count);
  render_flame_graph(tree, {.weight_per_count = weight_per_folded_count, .compare = compare});
  return 0;
}
