#include "common/symbols/runtimes/node/source_positions.hpp"

#include "common/base/varint.hpp"

namespace tsuite::node {

// An entry is two steps, one in the code and one in the source. The second has its sign in the lowest bit.
SourcePosition find_position(std::string_view table, std::uint64_t offset, std::uint32_t flag_bits) {
  SourcePosition position;
  std::uint64_t code = 0;  // one more than the offset, as the function's entry is at -1
  while (true) {
    const auto code_step = take_varint(table);
    const auto source_step = take_varint(table);
    if (!code_step || !source_step) return position;
    code += *code_step >> flag_bits;
    if (code > offset + 1) return position;
    position.bits += unfold_sign(*source_step);
  }
}

}  // namespace tsuite::node
