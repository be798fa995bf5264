#include "common/symbols/unwind/x86_decoder.hpp"

#include <array>
#include <utility>

namespace tsuite {
namespace {

using Effect = X86Instruction::Effect;

// What follows each opcode, sixteen to a row:
//   . nothing     m an operand     b a byte      w two bytes    z four bytes, or two after 0x66
//   x unknown     M m and b        Z m and z     q z, or eight bytes if the instruction is wide
//   p a prefix    t m, and for `test` b          T the same with z
constexpr std::string_view one_byte_forms =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "xxxxxxxxxxxxxxxx"
    "................"
    "xxxmppppzZbM...."
    "bbbbbbbbbbbbbbbb"
    "MZxMmmmmmmmmmmmm"
    "..........x....."
    "xxxx....bz......"
    "bbbbbbbbqqqqqqqq"
    "MMw.xxMZx.xx.bxx"
    "mmmmxxx.mmmmmmmm"
    "bbbbxxxxzzxbxxxx"
    "pxpp..tT......mm";
/// After 0x0f.
constexpr std::string_view two_byte_forms =
    "xmxxx.xxxxx.xmxx"
    "mmmmmmmmmmmmmmmm"
    "xxxxxxxxmmmmmmmm"
    "x.xxxxxxxxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "MMMMmmm.xxxxmmmm"
    "zzzzzzzzzzzzzzzz"
    "mmmmmmmmmmmmmmmm"
    "xx.mMmxxxxxmMmmm"
    "mmmmmmmmmxMmmmmm"
    "mmMmMMMm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmx";

constexpr unsigned escape = 0x0f;
constexpr std::size_t longest_instruction = 15;
constexpr unsigned encoded_rsp = 4;  // as instructions number the registers
constexpr unsigned encoded_rbp = 5;
constexpr std::array<std::uint8_t, 16> dwarf_numbers = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

struct Fields {
  unsigned rex = 0;
  bool narrow = false;
  unsigned opcode = 0;  // with the escape above it, if there is one
  unsigned reg = 0;     // or, in its low bits, the rest of the opcode
  bool direct = false;  // the operand is the register `base`, and not memory
  std::optional<unsigned> base;
  std::int64_t displacement = 0;
  std::int64_t immediate = 0;

  bool wide() const { return (rex & 8U) != 0; }
};

class Decoder {
 public:
  explicit Decoder(std::string_view code) : code_(code.substr(0, longest_instruction)) {}

  std::optional<Fields> decode() {
    unsigned first = byte();
    for (; one_byte_forms[first] == 'p'; first = byte()) fields_.narrow = fields_.narrow || first == 0x66;
    if ((first & 0xf0U) == 0x40) fields_.rex = std::exchange(first, byte());
    fields_.opcode = first == escape ? escape << 8U | byte() : first;
    const char form = (first == escape ? two_byte_forms : one_byte_forms)[fields_.opcode & 0xffU];
    if (std::string_view("mMZtT").find(form) != std::string_view::npos) read_operand();
    fields_.immediate = number(immediate_size(form));
    return form == 'x' || form == 'p' || used_ > code_.size() ? std::nullopt : std::optional(fields_);
  }
  std::size_t used() const { return used_; }

 private:
  unsigned byte() { return ++used_ <= code_.size() ? static_cast<std::uint8_t>(code_[used_ - 1]) : 0U; }

  std::int64_t number(unsigned size) {
    std::uint64_t value = 0;
    for (unsigned index = 0; index < size; ++index) value |= std::uint64_t{byte()} << (8 * index);
    const std::uint64_t sign = size == 0 ? 0 : 1ULL << (8 * size - 1);
    return static_cast<std::int64_t>((value ^ sign) - sign);
  }

  void read_operand() {
    const unsigned modrm = byte();
    const unsigned mode = modrm >> 6U;
    fields_.reg = (modrm >> 3U & 7U) | (fields_.rex & 4U) << 1U;
    fields_.direct = mode == 3;
    unsigned base = modrm & 7U;
    bool indexed = false;
    if (!fields_.direct && base == encoded_rsp) {
      const unsigned scaled = byte();
      base = scaled & 7U;
      indexed = (scaled >> 3U & 7U) != encoded_rsp || (fields_.rex & 2U) != 0;
    }
    const bool absolute = mode == 0 && base == encoded_rbp;
    fields_.displacement = number(mode == 1 ? 1 : (mode == 2 || absolute ? 4 : 0));
    if (!absolute && !indexed) fields_.base = base | (fields_.rex & 1U) << 3U;
  }

  unsigned immediate_size(char form) const {
    const unsigned full = fields_.narrow && !fields_.wide() ? 2 : 4;
    const bool test = (fields_.reg & 7U) == 0;
    switch (form) {
      case 'b':
      case 'M': return 1;
      case 'w': return 2;
      case 'z':
      case 'Z': return full;
      case 'q': return fields_.wide() ? 8 : full;
      case 't': return test ? 1 : 0;
      case 'T': return test ? full : 0;
      default: return 0;
    }
  }

  std::string_view code_;
  std::size_t used_ = 0;
  Fields fields_;
};

using Meaning = std::pair<Effect, std::int64_t>;

/// Of an instruction that moves or computes between a register and an operand.
Meaning effect_of_arithmetic(const Fields& fields) {
  const unsigned opcode = fields.opcode;
  const bool on_stack_pointer = fields.direct && fields.base == encoded_rsp;
  if ((opcode == 0x81 || opcode == 0x83) && on_stack_pointer) {
    const unsigned operation = fields.reg & 7U;
    if (operation == 0) return {Effect::add_to_stack_pointer, fields.immediate};
    if (operation == 5) return {Effect::add_to_stack_pointer, -fields.immediate};
    return {operation == 7 ? Effect::none : Effect::lose_stack_pointer, 0};
  }
  if (opcode == 0x8d && fields.reg == encoded_rsp) {
    if (fields.base == encoded_rsp) return {Effect::add_to_stack_pointer, fields.displacement};
    return {fields.base == encoded_rbp ? Effect::stack_from_frame : Effect::lose_stack_pointer,
            fields.displacement};
  }
  if (opcode == 0x89 && fields.direct && fields.base == encoded_rbp && fields.reg == encoded_rsp)
    return {Effect::frame_from_stack, 0};
  if (opcode == 0x89 && on_stack_pointer && fields.reg == encoded_rbp) return {Effect::stack_from_frame, 0};
  const bool to_operand = opcode == 0x89 || opcode == 0x01 || opcode == 0x21 || opcode == 0x29;
  const bool to_register = opcode == 0x8b || opcode == 0x03 || opcode == 0x23 || opcode == 0x2b;
  const bool lost = (to_operand && on_stack_pointer) || (to_register && fields.reg == encoded_rsp);
  return {lost ? Effect::lose_stack_pointer : Effect::none, 0};
}

Meaning effect_of(const Fields& fields) {
  const unsigned opcode = fields.opcode;
  if (opcode >> 3U == 0x50 >> 3U) return {Effect::push, 0};
  if (opcode >> 3U == 0x58 >> 3U)
    return {Effect::pop, dwarf_numbers[(opcode & 7U) | (fields.rex & 1U) << 3U]};
  if (opcode >> 4U == 0x7 || opcode >> 4U == 0xf8 || opcode >> 2U == 0xe0 >> 2U)
    return {Effect::branch, fields.immediate};
  switch (opcode) {
    case 0x68:
    case 0x6a:
    case 0x9c: return {Effect::push, 0};
    case 0x8f:
    case 0x9d: return {Effect::pop, 0};
    case 0xc3: return {Effect::ret, 0};
    case 0xc9: return {Effect::leave, 0};
    case 0xe8: return {Effect::call, 0};
    case 0xe9:
    case 0xeb: return {Effect::jump, fields.immediate};
    case 0xc2:
    case 0xcc:
    case 0xf4:
    case 0xf0b: return {Effect::stop, 0};
    case 0xff: {
      constexpr std::array effects = {Effect::none, Effect::none, Effect::call, Effect::stop,
                                      Effect::stop, Effect::stop, Effect::push, Effect::stop};
      return {effects[fields.reg & 7U], 0};
    }
    default: return effect_of_arithmetic(fields);
  }
}

}  // namespace

std::optional<X86Instruction> decode_x86(std::string_view code) {
  Decoder decoder(code);
  const auto fields = decoder.decode();
  if (!fields) return std::nullopt;
  const auto [effect, value] = effect_of(*fields);
  return X86Instruction{decoder.used(), effect, value};
}

}  // namespace tsuite
