#include "common/symbols/runtimes/node/v8_code.hpp"

#include <algorithm>

#include "common/symbols/runtimes/node/js_names.hpp"

namespace tsuite::node {
namespace {

constexpr std::uint32_t instructions_code = 8;
constexpr std::uint32_t wrapped_function = 8;
constexpr std::uint64_t object_alignment = 16;
constexpr std::uint64_t block_size = 4096;
constexpr std::uint64_t largest_code = 512U << 10U;
constexpr std::uint64_t highest_address = 1ULL << 47U;
constexpr std::size_t most_known = 65'536;
constexpr int most_tries = 64;
constexpr std::size_t deepest_inlining = 32;

/// A call that was inlined.
struct Inlining {
  SourcePosition call;
  std::int32_t function = 0;  // among the code's literals; negative for the code's own
};

}  // namespace

/// Code lies in an object, which begins with a map like any other.
Tagged V8Code::instructions_before(std::uint64_t address) {
  std::array<Tagged, block_size / V8Heap::word> words;
  for (std::uint64_t block = address / block_size * block_size; address - block < largest_code;
       block -= block_size) {
    if (heap_.read(block, std::as_writable_bytes(std::span(words))) != block_size) break;
    for (std::uint64_t at = block_size; at != 0;) {
      at -= object_alignment;
      const Tagged map = words[at / V8Heap::word];
      const bool may_be_map =
          map.bits % V8Heap::word == 1 && map.bits > block_size && map.bits < highest_address;
      if (may_be_map && block + at < address && heap_.type_in_map(map) == heap_.layout().types.instructions)
        return {block + at + 1};
    }
  }
  return {};
}

std::optional<Object> V8Code::code_of(Tagged instructions) {
  const V8Layout::Types& types = heap_.layout().types;
  const auto object = heap_.object(instructions, types.instructions);
  if (!object || types.instructions == types.code) return object;
  return heap_.object(object->field(instructions_code), types.code);
}

std::uint64_t V8Code::identity_of(const Object& code) const {
  const V8Layout::Fields& fields = heap_.layout().fields;
  return hash_of(code.self.bits, code.field(fields.code_deoptimization).bits,
                 code.field(fields.code_positions).bits, code.field<std::uint32_t>(fields.code_size));
}

FrameId V8Code::frame_of(Tagged function, SourcePosition position) {
  const auto object = functions_.find(function);
  const auto frame = object ? functions_.frame(*object, position) : std::nullopt;
  return frame ? *frame : heap_.catalog().intern(unknown_js_frame(heap_.catalog()));
}

// What V8 keeps for undoing an optimisation tells which functions went into the code.
std::optional<V8Code::Site> V8Code::read_site(const Object& code, std::uint64_t offset) {
  const V8Layout::Fields& fields = heap_.layout().fields;
  const auto data = heap_.object(code.field(fields.code_deoptimization));
  const std::uint32_t inlinings_at = fields.deoptimization_function + V8Heap::word;
  const std::int64_t length = data ? data->field(V8Heap::array_length).integer().value_or(0) : 0;
  if (!data || data->type == heap_.layout().types.bytecode ||
      V8Heap::array_data + length * V8Heap::word <= inlinings_at)
    return std::nullopt;
  Site site{.function = data->field(fields.deoptimization_function)};
  if (!functions_.find(site.function)) site.function = heap_.field(site.function, wrapped_function);
  if (!functions_.find(site.function)) return std::nullopt;

  SourcePosition position =
      find_position(heap_.byte_array(code.field(fields.code_positions)), offset, fields.position_flags);
  const std::string inlinings = position.inlining() ? heap_.byte_array(data->field(inlinings_at)) : "";
  while (const auto index = position.inlining()) {
    if (*index >= inlinings.size() / sizeof(Inlining) || site.frames.size() == deepest_inlining)
      return Site{site.function, {frame_of(site.function, {})}};
    Inlining inlining;
    std::memcpy(&inlining, inlinings.data() + *index * sizeof inlining, sizeof inlining);
    const std::uint64_t literal =
        V8Heap::array_data + V8Heap::word * static_cast<std::uint64_t>(inlining.function);
    site.frames.push_back(frame_of(inlining.function < 0
                                       ? site.function
                                       : heap_.field(data->field(fields.deoptimization_literals), literal),
                                   position));
    position = inlining.call;
  }
  site.frames.push_back(frame_of(site.function, position));
  return site;
}

void V8Code::try_site(Known& known, const Object& code, std::uint64_t address) {
  known.site = read_site(code, address - known.instructions.address() - heap_.layout().fields.instructions);
  const FrameId unknown = heap_.catalog().intern(unknown_js_frame(heap_.catalog()));
  const bool whole = known.site && std::ranges::count(known.site->frames, unknown) == 0;
  known.tries_left = whole ? 0 : known.tries_left - 1;
}

const V8Code::Site* V8Code::find(std::uint64_t address) {
  if (const auto entry = known_.find(address); entry != known_.end()) {
    Known& known = entry->second;
    const auto code = code_of(known.instructions);
    if (code ? identity_of(*code) == known.identity : heap_.is_gone()) {
      if (code && known.tries_left > 0) try_site(known, *code, address);
      return known.site ? &*known.site : nullptr;
    }
  }
  const V8Layout::Fields& fields = heap_.layout().fields;
  const Tagged instructions = instructions_before(address);
  const auto code = code_of(instructions);
  const std::uint64_t offset = address - instructions.address() - fields.instructions;
  if (!code || offset >= code->field<std::uint32_t>(fields.code_size)) return nullptr;
  if (known_.size() == most_known) known_.clear();
  Known& known = known_[address] = {instructions, identity_of(*code), {}, most_tries};
  try_site(known, *code, address);
  return known.site ? &*known.site : nullptr;
}

}  // namespace tsuite::node
