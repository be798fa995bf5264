// Finds the symbol that covers an address.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tsuite {

struct Symbol {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::string_view name;  // as in the file
};

class SymbolTable {
 public:
  /// Keeps names that each end in a NUL, and returns what to add to an offset into them.
  std::size_t add_names(std::string_view names);
  /// A symbol without a size covers its own address alone.
  void add(std::uint64_t start, std::uint64_t size, std::size_t name_offset, bool local);
  /// Call it after adding. Of several names for one address it keeps the one that a programmer would write.
  void sort();

  /// Nothing for an address between symbols.
  std::optional<Symbol> find(std::uint64_t address) const;
  /// By the name in the file, without a version. It reads the whole table.
  std::optional<std::uint64_t> address_of(std::string_view name) const;
  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    std::uint64_t start;
    std::uint32_t size;
    std::uint32_t name : 31;
    std::uint32_t local : 1;
  };
  std::string_view name_of(const Entry& entry) const;

  std::vector<Entry> entries_;
  std::string names_;
};

}  // namespace tsuite
