// A program or library: the name and the unwind rule at each address, each looked up once.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/symbols/elf/mapped_file.hpp"
#include "common/symbols/unwind/unwind_rule.hpp"

namespace tsuite {

class MuslCode;
struct GoProgram;

struct CodeSite {
  FrameId frame = FrameId::none;
  bool entry = false;                // by its name or place, the stack may end here
  bool dead_end = false;             // what lies above its frame is not its caller
  bool has_tables = false;           // its binary has unwind tables
  bool rule_sought = false;          // and so `rule` and `has_tables` are final
  const UnwindRule* rule = nullptr;  // valid for the binary's life
  std::span<const FrameId> inlined;  // into `frame`, innermost first; valid as long
};

struct BinarySymbols {
  SymbolTable functions;
  SymbolTable variables;

  /// Reads the binary's own symbols, and if it is stripped, those of `debug_file` (which may be null) or
  /// of its .gnu_debugdata.
  void read(const ElfFile& binary, const ElfFile* debug_file);
};

class Binary {
 public:
  /// `carried` may be null.
  Binary(MappedFile file, const CarriedSymbols* carried, Catalog& catalog);
  ~Binary();

  MappedFile& file() { return file_; }
  /// With an `architecture`, it has the unwind rule too.
  CodeSite site(std::uint64_t file_offset, bool return_address, const Architecture* architecture);
  /// In file offsets.
  std::optional<AddressRange> function_at(std::uint64_t file_offset);
  const LoadLayout& layout();
  /// "name" or "name+0x40" for a virtual address; empty if no variable is there.
  std::string variable_at(std::uint64_t address);
  /// The virtual address of a variable or a function. It reads all the symbols, so keep the answer.
  std::optional<std::uint64_t> address_of(std::string_view name);
  /// Null unless Go built it. It reads no symbols.
  const GoProgram* go_program();

 private:
  void load_symbols();
  void load_carried_symbols();
  void load_tables();
  CodeSite name_site(std::uint64_t file_offset, bool return_address);
  std::optional<CodeSite> name_go_site(std::uint64_t address, bool return_address, const Frame& like);
  std::optional<UnwindRule> find_rule(std::uint64_t address, bool return_address,
                                      const Architecture& architecture);

  MappedFile file_;
  const CarriedSymbols* carried_;
  Catalog& catalog_;

  bool symbols_loaded_ = false;
  LoadLayout layout_;
  BinarySymbols symbols_;
  bool go_sought_ = false;
  std::unique_ptr<GoProgram> go_;
  bool tables_loaded_ = false;
  std::deque<UnwindTables> tables_;  // the binary's, and its debug file's if it has none
  std::shared_ptr<const MuslCode> musl_;

  HashMap<std::uint64_t, CodeSite> leaves_;
  HashMap<std::uint64_t, CodeSite> returns_;
  std::deque<UnwindRule> rules_;
  std::deque<std::vector<FrameId>> inlined_;
};

/// One Binary for each file, however many processes map it.
class BinaryCache {
 public:
  BinaryCache(bool live, std::string symfs, Catalog& catalog);

  void add_carried_symbols(const CarriedSymbols& symbols);
  /// Null for code that is in no binary: a JIT compiler's.
  std::shared_ptr<Binary> binary_of(LocalTid pid, const Mapping& mapping);

 private:
  void limit_open_files(const std::shared_ptr<Binary>& newest);
  void forget_unmapped();

  bool live_;
  std::string symfs_;
  Catalog& catalog_;
  std::map<std::string, CarriedSymbols> carried_;
  HashMap<std::string, std::shared_ptr<Binary>> binaries_;
  std::size_t forget_at_;
  std::deque<std::weak_ptr<Binary>> holding_;  // oldest first
};

}  // namespace tsuite
