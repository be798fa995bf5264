#include "common/symbols/unwind/machine_code.hpp"

#include <cstring>

#include "common/base/value_in.hpp"

namespace tsuite {
namespace {

std::uint32_t word_at(std::string_view code, std::size_t offset) {
  return value_in<std::uint32_t>(code, offset);
}

std::uint64_t sign_extend(std::uint64_t value, unsigned bits) {
  const std::uint64_t sign = 1ULL << (bits - 1);
  return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/// The bytes that follow a ModRM byte.
std::size_t x86_operand_size(unsigned modrm, unsigned next) {
  const unsigned mode = modrm >> 6U;
  const unsigned base = modrm & 7U;
  if (mode == 3) return 0;
  const std::size_t index = base == 4 ? 1 : 0;
  if (mode == 0) return index + ((base == 4 ? next & 7U : base) == 5 ? 4 : 0);
  return index + (mode == 1 ? 1 : 4);
}

std::optional<Branch> x86_branch(std::string_view code, std::uint64_t address) {
  const auto byte = [&](std::size_t at) {
    return at < code.size() ? static_cast<unsigned char>(code[at]) : 0U;
  };
  const auto relative = [&](Branch::Kind kind, bool call, std::size_t length) {
    return Branch{kind, call, address + length + sign_extend(word_at(code, length - 4), 32),
                  address + length};
  };
  if (byte(0) == 0xe8 || byte(0) == 0xe9) return relative(Branch::Kind::direct, byte(0) == 0xe8, 5);
  if (byte(0) == 0x0f && (byte(1) & 0xf0U) == 0x80) return relative(Branch::Kind::direct, false, 6);
  if (byte(0) == 0xeb)
    return Branch{Branch::Kind::direct, false, address + 2 + sign_extend(byte(1), 8), address + 2};
  const unsigned operation = byte(1) >> 3U & 7U;
  if (byte(0) != 0xff || (operation != 2 && operation != 4)) return std::nullopt;
  if ((byte(1) & 0xc7U) == 5) return relative(Branch::Kind::slot, operation == 2, 6);
  return Branch{Branch::Kind::computed, operation == 2, 0, address + 2 + x86_operand_size(byte(1), byte(2))};
}

std::optional<Branch> arm_branch(std::uint32_t instruction, std::uint64_t address) {
  if ((instruction & 0x7c000000U) == 0x14000000U) {  // b, bl
    return Branch{Branch::Kind::direct, instruction >> 31U != 0, address + 4 * sign_extend(instruction, 26),
                  address + 4};
  }
  if ((instruction & 0xfedff000U) == 0xd61f0000U) {  // br, blr, and their authenticating forms
    return Branch{Branch::Kind::computed, (instruction >> 21U & 1U) != 0, 0, address + 4};
  }
  return std::nullopt;
}

std::optional<std::uint64_t> x86_stub_slot(std::string_view code, std::uint64_t address) {
  std::size_t at = code.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;  // endbr64
  if (code.substr(at).starts_with('\xf2')) ++at;                  // bnd
  const auto branch = x86_branch(code.substr(at), address + at);
  if (!branch || branch->kind != Branch::Kind::slot || branch->call) return std::nullopt;
  return branch->target;
}

std::optional<std::uint64_t> arm_stub_slot(std::string_view code, std::uint64_t address) {
  const std::size_t at = word_at(code, 0) == 0xd503245fU ? 4 : 0;  // bti c
  const std::uint32_t page = word_at(code, at);                    // adrp x16, PAGE
  const std::uint32_t load = word_at(code, at + 4);                // ldr x17, [x16, OFFSET]
  if ((page & 0x9f00001fU) != 0x90000010U || (load & 0xffc003ffU) != 0xf9400211U) return std::nullopt;
  const std::uint64_t pages = sign_extend((page >> 5U & 0x7ffffU) << 2U | (page >> 29U & 3U), 21);
  return ((address + at) / 4096 + pages) * 4096 + 8ULL * (load >> 10U & 0xfffU);
}

}  // namespace

std::vector<Branch> find_branches(const Architecture& architecture, std::string_view code,
                                  std::uint64_t address) {
  const bool x86 = architecture.kind == Architecture::Kind::x86_64;
  std::vector<Branch> branches;
  for (std::size_t at = 0; at < code.size(); at += x86 ? 1 : 4) {
    const auto branch =
        x86 ? x86_branch(code.substr(at), address + at) : arm_branch(word_at(code, at), address + at);
    if (branch && branch->end - address <= code.size()) branches.push_back(*branch);
  }
  return branches;
}

std::optional<std::uint64_t> stub_slot(const Architecture& architecture, std::string_view code,
                                       std::uint64_t address) {
  return architecture.kind == Architecture::Kind::x86_64 ? x86_stub_slot(code, address)
                                                         : arm_stub_slot(code, address);
}

// "mov $NUMBER, %eax", with at most one short instruction between it and "syscall".
std::optional<std::int64_t> syscall_number(const Architecture& architecture, std::string_view code) {
  constexpr std::size_t move_length = 5;
  constexpr std::size_t longest_between = 4;
  if (architecture.kind != Architecture::Kind::x86_64 || !code.ends_with("\x0f\x05")) return std::nullopt;
  code.remove_suffix(2);
  if (code.ends_with("\x31\xc0")) return 0;  // xor %eax, %eax
  for (std::size_t between = 0; between <= longest_between && between + move_length <= code.size();
       ++between) {
    const std::string_view move = code.substr(code.size() - between - move_length, move_length);
    if (move[0] == '\xb8' && static_cast<unsigned char>(move[2]) <= 1 && move[3] == 0 && move[4] == 0)
      return static_cast<unsigned char>(move[1]) + 256 * move[2];
  }
  return std::nullopt;
}

}  // namespace tsuite
