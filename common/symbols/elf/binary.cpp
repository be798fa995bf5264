#include "common/symbols/elf/binary.hpp"

#include <fmt/core.h>

#include "common/frames/names.hpp"
#include "common/symbols/elf/debug_files.hpp"
#include "common/symbols/elf/plt_symbols.hpp"

namespace tsuite {
namespace {

/// How far the start-up code at an entry point reaches. The dynamic linker's has neither a rule nor a size.
constexpr std::uint64_t entry_code_size = 80;

bool is_signal_trampoline(std::string_view name) {
  return name == "__restore_rt" || name == "__kernel_rt_sigreturn";
}

}  // namespace

void BinarySymbols::read(const ElfFile& binary, const ElfFile* debug_file) {
  if (debug_file != nullptr && debug_file->has_section(".symtab")) {
    debug_file->read_symbols(functions, variables);
  } else {
    binary.read_symbols(functions, variables);
    if (const auto mini = open_mini_debug_info(binary)) mini->read_symbols(functions, variables);
  }
  add_plt_symbols(binary, functions);
  functions.sort();
  variables.sort();
}

Binary::Binary(MappedFile file, const CarriedSymbols* carried, Catalog& catalog)
    : file_(std::move(file)), carried_(carried), catalog_(catalog) {}

void Binary::load_symbols() {
  if (std::exchange(symbols_loaded_, true)) return;
  const auto binary = file_.open();
  if (binary) {
    layout_ = binary->layout();
    symbols_.read(*binary, binary->has_section(".symtab") ? nullptr : file_.open_debug_file(*binary).get());
  }
  if (carried_ != nullptr && (!binary || !binary->has_section(".symtab"))) load_carried_symbols();
}

void Binary::load_carried_symbols() {
  if (layout_.segments.empty())
    layout_.segments = {{0, carried_->address - carried_->file_offset, UINT64_MAX, true}};
  SymbolTable& table = symbols_.functions;
  for (const auto& function : carried_->functions) {
    table.add(function.address, function.size, table.add_names(function.name), false);
  }
  table.sort();
}

void Binary::load_tables() {
  if (std::exchange(tables_loaded_, true)) return;
  load_symbols();
  if (auto binary = file_.open()) {
    // Code built without unwind tables has only those of .eh_frame that the start-up files bring.
    constexpr std::size_t start_up_tables = 1024;
    const bool few = binary->section_bytes(".eh_frame").size() < start_up_tables;
    auto debug_file = few && !binary->has_section(".symtab") ? file_.open_debug_file(*binary) : nullptr;
    tables_.emplace_back(std::move(binary));
    if (debug_file && debug_file->has_section(".debug_frame")) tables_.emplace_back(std::move(debug_file));
  }
  file_.release();
}

const LoadLayout& Binary::layout() {
  load_symbols();
  return layout_;
}

CodeSite Binary::name_site(std::uint64_t file_offset, bool return_address) {
  Frame frame{.address = file_offset, .module = catalog_.intern(file_.path())};
  if (!file_.build_id().empty()) frame.build_id = catalog_.intern(file_.build_id());
  CodeSite site;
  if (const auto address = layout().code_address(file_offset)) {
    // A call may be the last instruction of its function. A signal handler returns to a function's start.
    auto symbol = symbols_.functions.find(*address);
    if (return_address && !(symbol && is_signal_trampoline(symbol->name))) {
      symbol = symbols_.functions.find(*address - 1);
    }
    if (symbol) {
      const std::string name = readable_name(symbol->name);
      frame.function = catalog_.intern(name);
      frame.offset = static_cast<std::uint32_t>(*address - symbol->start);
      site.entry = has_trait(name, Frame::Space::user, trait::entry);
      site.dead_end = return_address && has_trait(name, Frame::Space::user, trait::switches_stacks);
    } else {
      site.entry = layout_.entry_point != 0 && *address - layout_.entry_point < entry_code_size;
    }
  }
  site.frame = catalog_.intern(frame);
  return site;
}

std::optional<UnwindRule> Binary::find_rule(std::uint64_t address, bool return_address,
                                            const Architecture& architecture) {
  if (const auto symbol = symbols_.functions.find(address);
      symbol && symbol->name == architecture.signal_trampoline) {
    return signal_trampoline_rule(architecture);
  }
  for (const UnwindTables& tables : tables_) {
    if (auto rule = tables.rule_at(address - (return_address ? 1 : 0), architecture)) return rule;
  }
  return std::nullopt;
}

CodeSite Binary::site(std::uint64_t file_offset, bool return_address, const Architecture* architecture) {
  auto& known = return_address ? returns_ : leaves_;
  auto found = known.find(file_offset);
  if (found == known.end()) found = known.emplace(file_offset, name_site(file_offset, return_address)).first;
  CodeSite& site = found.value();
  if (architecture == nullptr || std::exchange(site.rule_sought, true)) return site;
  load_tables();
  site.has_tables = !tables_.empty() && !tables_.front().empty();
  if (const auto address = layout_.code_address(file_offset)) {
    if (auto rule = find_rule(*address, return_address, *architecture))
      site.rule = &rules_.emplace_back(*std::move(rule));
  }
  return site;
}

std::optional<AddressRange> Binary::function_at(std::uint64_t file_offset) {
  load_tables();
  const auto address = layout_.code_address(file_offset);
  if (!address) return std::nullopt;
  std::optional<AddressRange> range;
  if (const auto symbol = symbols_.functions.find(*address)) {
    range = {symbol->start, symbol->start + symbol->size};
  } else if (!tables_.empty()) {
    range = tables_.front().function_at(*address);
  }
  if (!range) return std::nullopt;
  return AddressRange{range->begin - *address + file_offset, range->end - *address + file_offset};
}

std::string Binary::variable_at(std::uint64_t address) {
  load_symbols();
  const auto symbol = symbols_.variables.find(address);
  if (!symbol) return {};
  const std::string name = readable_name(symbol->name);
  return address == symbol->start ? name : fmt::format("{}+{:#x}", name, address - symbol->start);
}

}  // namespace tsuite
