#include "common/symbols/elf/go_program.hpp"

#include <gelf.h>

#include <algorithm>
#include <array>

#include "common/base/strings.hpp"
#include "common/base/value_in.hpp"
#include "common/frames/user/go_names.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/word.hpp"

namespace tsuite {
namespace {

constexpr std::uint64_t largest_table = 256U << 20U;
constexpr std::uint64_t largest_inline_tree = 1U << 20U;
constexpr int most_candidates = 16;

/// The words of the runtime's `moduledata`, which says where the table and the variables are.
using Module = std::array<std::uint64_t, 41>;
namespace part {
constexpr std::size_t table = 0;
constexpr std::size_t names = 1;
constexpr std::size_t records = 13;
constexpr std::size_t records_size = 14;
constexpr std::size_t index = 16;
constexpr std::size_t code_begin = 20;
constexpr std::size_t code_end = 21;
constexpr std::size_t text = 22;
constexpr std::size_t bss = 28;
constexpr std::size_t bss_end = 29;
constexpr std::size_t function_data_1_18 = 38;
constexpr std::size_t function_data_1_20 = 40;
}  // namespace part

/// Since Go 1.18 it follows a header of 32 bytes, after its length.
std::string version_of(const ElfFile& file) {
  constexpr std::size_t flags_at = 15;
  constexpr std::size_t length_at = 32;
  constexpr std::uint8_t inline_strings = 2;
  constexpr std::size_t longest_version = 40;
  const std::string_view info = file.section_bytes(".go.buildinfo");
  if (info.size() <= length_at || (value_in<std::uint8_t>(info, flags_at) & inline_strings) == 0) return {};
  const std::size_t length = value_in<std::uint8_t>(info, length_at);
  return std::string(info.substr(length_at + 1, std::min(length, longest_version)));
}

/// A compiler that was built between releases says "devel", and may be like either.
int release_of(std::string_view version) {
  constexpr std::string_view prefix = "go1.";
  if (!version.starts_with(prefix) || version.find("devel") != std::string_view::npos) return 0;
  version.remove_prefix(prefix.size());
  return parse_integer<int>(version.substr(0, version.find_first_not_of("0123456789"))).value_or(0);
}

/// As the dynamic linker would leave a section, had it not moved the program.
std::string relocated(const ElfFile& file, std::string_view section, bool x86_64) {
  std::string bytes(file.section_bytes(section));
  const std::uint64_t address = file.section_address(section);
  for (const std::string_view list : {".rela.dyn", ".rela"}) {
    const std::string_view relocations = file.section_bytes(list);
    for (std::size_t at = 0; at < relocations.size(); at += sizeof(Elf64_Rela)) {
      const auto relocation = value_in<Elf64_Rela>(relocations, at);
      const std::uint64_t offset = relocation.r_offset - address;
      if (ELF64_R_TYPE(relocation.r_info) == (x86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE) &&
          bytes.size() >= word_bytes && offset <= bytes.size() - word_bytes)
        std::memcpy(bytes.data() + offset, &relocation.r_addend, word_bytes);
    }
  }
  return bytes;
}

std::string bytes_at(const ElfFile& file, const LoadLayout& layout, std::uint64_t address,
                     std::uint64_t size) {
  for (const LoadLayout::Segment& segment : layout.segments) {
    const std::uint64_t inside = address - segment.address;
    if (inside < segment.size)
      return read_at(file.descriptor(), segment.file_offset + inside,
                     std::min({size, segment.size - inside, largest_table}));
  }
  return {};
}

bool may_be_module(const Module& module) {
  constexpr std::uint64_t largest_header = 256;
  return module[part::names] - module[part::table] - 1 < largest_header &&
         module[part::records] == module[part::index] && module[part::records] > module[part::names] &&
         module[part::code_begin] < module[part::code_end];
}

/// The table has no section of its own in every kind of binary, and does not say where the code starts.
bool read_module(const ElfFile& file, const Module& module, GoProgram& program) {
  const LoadLayout layout = file.layout();
  const std::uint64_t size = module[part::records] + module[part::records_size] - module[part::table];
  std::optional<GoTable> table =
      GoTable::open(bytes_at(file, layout, module[part::table], size), module[part::text]);
  // They differ where a linker has split the code, and the table's offsets would then mislead.
  if (!table || table->code_begin() != module[part::code_begin] ||
      table->code_end() != module[part::code_end])
    return false;
  if (program.is_known_release()) {
    const std::uint64_t data =
        module[table->has_start_lines() ? part::function_data_1_20 : part::function_data_1_18];
    table->set_inline_trees(bytes_at(file, layout, data, table->last_inline_tree() + largest_inline_tree));
    program.pointer_variables = {module[part::bss], module[part::bss_end]};
  }
  for (const LoadLayout::Segment& segment : layout.segments) {
    if (table->code_begin() - segment.address < segment.size)
      program.code_offset = segment.file_offset - segment.address;
  }
  program.table = std::move(table);
  return true;
}

void find_module(const ElfFile& file, GoProgram& program) {
  const std::string data =
      relocated(file, file.has_section(".go.module") ? ".go.module" : ".noptrdata", program.x86_64);
  int candidates = 0;
  for (std::size_t at = 0; at < data.size() && candidates < most_candidates; at += word_bytes) {
    const auto module = value_in<Module>(data, at);
    if (!may_be_module(module)) continue;
    ++candidates;
    if (read_module(file, module, program)) return;
  }
}

/// A call may end its function's last line. The runtime also makes up returns to a function's start.
std::uint64_t inside(const GoTable::Function& function, std::uint64_t address, bool return_address) {
  return return_address && address > function.entry ? address - 1 : address;
}

/// As Go prints it: the arguments of a generic function are the compiler's, and can fill a page.
std::string printed_name(std::string_view name) {
  const std::size_t open = name.find('[');
  if (open == std::string_view::npos || name.starts_with("type:") || name.starts_with("type."))
    return std::string(name);
  const std::size_t close = name.rfind(']');
  const bool whole = close != std::string_view::npos && close > open;
  return std::string(name.substr(0, open)).append("[...]").append(whole ? name.substr(close + 1) : "");
}

}  // namespace

std::unique_ptr<GoProgram> GoProgram::read(const ElfFile& file) {
  if (!file.has_section(".go.buildinfo") && !file.has_section(".gopclntab")) return nullptr;
  auto program = std::make_unique<GoProgram>();
  program->version = version_of(file);
  program->release = release_of(program->version);
  const Elf64_Ehdr* header = elf64_getehdr(file.handle());
  if (header == nullptr || (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
    return program;
  program->x86_64 = header->e_machine == EM_X86_64;
  find_module(file, *program);
  return program;
}

std::vector<FrameId> GoProgram::frames_at(std::uint64_t address, bool return_address, Frame like,
                                          Catalog& catalog) const {
  const auto function = table ? table->function_at(address) : std::nullopt;
  std::vector<FrameId> frames;
  if (!function) return frames;
  const auto name = [&](std::string_view text) { return text.empty() ? NameId::none : catalog.intern(text); };
  like.offset = static_cast<std::uint32_t>(address - function->entry);
  for (const GoTable::Call& call : table->calls_at(*function, inside(*function, address, return_address))) {
    like.function = name(printed_name(call.function));
    like.file = name(call.file);
    like.line = call.line;
    frames.push_back(catalog.intern(like));
  }
  return frames;
}

std::optional<UnwindRule> GoProgram::rule_at(std::uint64_t address, bool return_address) const {
  const auto function = table && x86_64 ? table->function_at(address) : std::nullopt;
  const auto size =
      function ? table->frame_size(*function, inside(*function, address, return_address)) : std::nullopt;
  if (!size) return std::nullopt;
  const Architecture& architecture = *Architecture::named("x86_64");
  const std::string_view name = table->name_of(*function);
  UnwindRule rule{.outermost = function->outermost,
                  .signal_frame = go::is_injected(name),
                  .switches_stacks = function->moves_stack_pointer && !go::is_callback(name),
                  .frame_address = {.base = architecture.stack_pointer, .offset = *size + word_bytes},
                  .return_address = {.in_memory = true, .offset = 0 - word_bytes}};
  if (*size != 0)
    rule.saved = {{architecture.frame_pointer, {.in_memory = true, .offset = 0 - 2 * word_bytes}}};
  return rule;
}

}  // namespace tsuite
