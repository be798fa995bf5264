#include "common/symbols/elf/binary.hpp"

#include <fmt/core.h>
#include <gelf.h>
#include <sys/resource.h>

#include <algorithm>

#include "common/base/hash_map.hpp"
#include "common/base/strings.hpp"
#include "common/base/value_in.hpp"
#include "common/frames/names.hpp"
#include "common/symbols/elf/debug_files.hpp"
#include "common/symbols/elf/elf_file.hpp"
#include "common/symbols/elf/go_program.hpp"
#include "common/symbols/unwind/machine_code.hpp"
#include "common/symbols/unwind/musl_code.hpp"

namespace tsuite {
namespace {

constexpr std::size_t largest_plt = 1U << 20U;
constexpr std::size_t longest_stub_name = 1024;

template <typename Entry>
Entry entry_of(std::string_view table, std::size_t index) {
  return value_in<Entry>(table, index * sizeof(Entry));
}

/// By the slot that each jumps through.
HashMap<std::uint64_t, Symbol> find_stubs(const ElfFile& binary, const Architecture& architecture) {
  const bool x86 = architecture.kind == Architecture::Kind::x86_64;
  HashMap<std::uint64_t, Symbol> stubs;
  for (const std::string_view section : {".plt", ".plt.sec", ".plt.got"}) {
    const std::string_view code = binary.section_bytes(section).substr(0, largest_plt);
    const std::uint64_t address = binary.section_address(section);
    const std::size_t size = code.starts_with("\xff\x25") && section == ".plt.got" ? 8 : 16;
    for (std::size_t at = 0; at < code.size(); at += x86 ? size : 4) {
      const std::string_view stub = code.substr(at, size);
      auto slot = stub_slot(architecture, stub, address + at);
      // Some linkers load a register before the jump.
      for (const Branch& branch : find_branches(architecture, stub, address + at)) {
        if (!slot && branch.kind == Branch::Kind::slot) slot = branch.target;
      }
      if (slot) stubs.try_emplace(*slot, Symbol{address + at, size});
    }
  }
  return stubs;
}

/// Names the stubs through which a binary calls into libraries, as they have no symbols of their own.
/// Adds "memcpy@plt" and the like, on x86-64 and arm64.
void add_plt_symbols(const ElfFile& binary, SymbolTable& functions) {
  const Elf64_Ehdr* header = elf64_getehdr(binary.handle());
  if (header == nullptr || (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64)) return;
  auto stubs = find_stubs(binary, *Architecture::named(header->e_machine == EM_X86_64 ? "x86_64" : "arm64"));
  const std::string_view symbols = binary.section_bytes(".dynsym");
  const std::string_view names = binary.section_bytes(".dynstr");
  for (const std::string_view section : {".rela.plt", ".rela.dyn"}) {
    const std::string_view relocations = binary.section_bytes(section);
    for (std::size_t index = 0; index < relocations.size() / sizeof(Elf64_Rela); ++index) {
      const auto relocation = entry_of<Elf64_Rela>(relocations, index);
      const auto stub = stubs.find(relocation.r_offset);
      if (stub == stubs.end()) continue;
      const std::size_t offset = entry_of<Elf64_Sym>(symbols, ELF64_R_SYM(relocation.r_info)).st_name;
      const std::string_view name = text_in(names, offset, longest_stub_name);
      // The C library chooses among versions of its own functions at load time, without naming them.
      const std::string label = std::string(name.empty() ? "ifunc" : name) + "@plt";
      functions.add(stub->second.start, stub->second.size, functions.add_names(label), false);
      stubs.erase(stub);
    }
  }
}

/// How far the start-up code at an entry point reaches. The dynamic linker's has neither a rule nor a size.
constexpr std::uint64_t entry_code_size = 80;

bool is_signal_trampoline(std::string_view name) {
  return name == "__restore_rt" || name == "__kernel_rt_sigreturn";
}

constexpr std::size_t spare_binaries = 512;

/// Most descriptors are left to the capture.
std::size_t most_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<std::size_t>(limit.rlim_cur / 8, 1, 256);
}

bool is_anonymous(std::string_view path) {
  if (path == "[vdso]" || path == "[vsyscall]" || path == "[uprobes]") return false;
  return path.empty() || path.starts_with('[') || path.starts_with("//anon") || path == "/dev/zero" ||
         path == "/anon_hugepage" || path.starts_with("/SYSV");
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

Binary::~Binary() = default;

const GoProgram* Binary::go_program() {
  if (std::exchange(go_sought_, true)) return go_.get();
  if (const auto binary = file_.open()) go_ = GoProgram::read(*binary);
  return go_.get();
}

void Binary::load_symbols() {
  if (std::exchange(symbols_loaded_, true)) return;
  const auto binary = file_.open();
  if (binary) {
    layout_ = binary->layout();
    if (!std::exchange(go_sought_, true)) go_ = GoProgram::read(*binary);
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
    musl_ = MuslCode::read(*binary);
    tables_.emplace_back(std::move(binary));
    if (debug_file && debug_file->has_section(".debug_frame")) tables_.emplace_back(std::move(debug_file));
  }
  file_.release();
}

const LoadLayout& Binary::layout() {
  load_symbols();
  return layout_;
}

std::optional<CodeSite> Binary::name_go_site(std::uint64_t address, bool return_address, const Frame& like) {
  std::vector<FrameId> frames = go_->frames_at(address, return_address, like, catalog_);
  if (frames.empty()) return std::nullopt;
  CodeSite site{.frame = frames.back()};
  frames.pop_back();
  if (!frames.empty()) site.inlined = inlined_.emplace_back(std::move(frames));
  const std::string_view name = catalog_.name(catalog_.frame(site.frame).function);
  site.entry = has_trait(name, Frame::Space::user, trait::entry);
  if (auto rule = go_->rule_at(address, return_address)) {
    site.rule = &rules_.emplace_back(*std::move(rule));
    site.rule_sought = site.has_tables = true;
  }
  site.dead_end = return_address && (site.entry || site.rule == nullptr) &&
                  has_trait(name, Frame::Space::user, trait::switches_stacks);
  return site;
}

CodeSite Binary::name_site(std::uint64_t file_offset, bool return_address) {
  Frame frame{.address = file_offset, .module = catalog_.intern(file_.path())};
  if (!file_.build_id().empty()) frame.build_id = catalog_.intern(file_.build_id());
  CodeSite site;
  if (const auto address = layout().code_address(file_offset)) {
    if (const auto go_site = go_ ? name_go_site(*address, return_address, frame) : std::nullopt)
      return *go_site;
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
  const bool x86 = architecture.kind == Architecture::Kind::x86_64;
  return musl_ && x86 ? musl_->rule_at(address, return_address) : std::nullopt;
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
  const auto address = layout().code_address(file_offset);
  if (!address) return std::nullopt;
  std::optional<AddressRange> range;
  if (const auto function = go_ && go_->table ? go_->table->function_at(*address) : std::nullopt) {
    range = {function->entry, function->end};
  } else if (const auto symbol = symbols_.functions.find(*address)) {
    range = {symbol->start, symbol->start + symbol->size};
  } else {
    load_tables();
    if (!tables_.empty()) range = tables_.front().function_at(*address);
  }
  if (!range) return std::nullopt;
  return AddressRange{range->begin - *address + file_offset, range->end - *address + file_offset};
}

std::string Binary::variable_at(std::uint64_t address) {
  load_symbols();
  const auto symbol = symbols_.variables.find(address);
  if (!symbol) return {};
  return with_offset(readable_name(symbol->name), address - symbol->start);
}

std::optional<std::uint64_t> Binary::address_of(std::string_view name) {
  load_symbols();
  const auto variable = symbols_.variables.address_of(name);
  return variable ? variable : symbols_.functions.address_of(name);
}

BinaryCache::BinaryCache(bool live, std::string symfs, Catalog& catalog)
    : live_(live), symfs_(std::move(symfs)), catalog_(catalog), forget_at_(spare_binaries) {}

void BinaryCache::add_carried_symbols(const CarriedSymbols& symbols) {
  carried_.emplace(symbols.path, symbols);
}

std::shared_ptr<Binary> BinaryCache::binary_of(LocalTid pid, const Mapping& mapping) {
  if (is_anonymous(mapping.path)) return nullptr;
  const LocalTid user = live_ ? pid : LocalTid::none;
  const bool narrow_vdso = mapping.path == "[vdso]" && mapping.start <= UINT32_MAX;
  const std::string key = fmt::format("{} {}:{} {} {} {}", mapping.build_id, mapping.device_major,
                                      mapping.device_minor, mapping.inode, narrow_vdso, mapping.path);
  if (const auto known = binaries_.find(key);
      known != binaries_.end() && known->second->file().adopt(mapping, user)) {
    return known->second;
  }
  MappedFile file(mapping, user, symfs_);
  if (live_) file.hold();
  // Some JIT compilers write their code to a file in memory, to map it twice.
  if (mapping.path.starts_with("/memfd:") && !file.held() && mapping.build_id.empty()) return nullptr;
  const auto carried = carried_.find(mapping.path);
  auto binary = std::make_shared<Binary>(std::move(file),
                                         carried == carried_.end() ? nullptr : &carried->second, catalog_);
  if (binary->file().held()) limit_open_files(binary);
  if (binaries_.size() >= forget_at_) forget_unmapped();
  binaries_[key] = binary;
  return binary;
}

void BinaryCache::limit_open_files(const std::shared_ptr<Binary>& newest) {
  holding_.push_back(newest);
  const std::size_t limit = most_open_files();
  if (holding_.size() <= limit) return;
  std::erase_if(holding_,
                [](const auto& holder) { return holder.expired() || !holder.lock()->file().held(); });
  for (; holding_.size() > limit; holding_.pop_front()) holding_.front().lock()->file().release();
}

void BinaryCache::forget_unmapped() {
  erase_where(binaries_, [](const auto& /*file*/, const auto& binary) { return binary.use_count() == 1; });
  forget_at_ = 2 * binaries_.size() + spare_binaries;
}

}  // namespace tsuite
