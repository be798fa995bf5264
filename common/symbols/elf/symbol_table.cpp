#include "common/symbols/elf/symbol_table.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace tsuite {
namespace {

constexpr std::uint32_t largest_field = 0x7fffffff;
constexpr std::size_t longest_name = 4096;
/// How many symbols may lie inside another before the outer one is overlooked.
constexpr int deepest_nesting = 8;

}  // namespace

std::size_t SymbolTable::add_names(std::string_view names) {
  const std::size_t base = names_.size();
  names_.append(names).push_back('\0');
  return base;
}

void SymbolTable::add(std::uint64_t start, std::uint64_t size, std::size_t name_offset, bool local) {
  if (name_offset >= std::min<std::size_t>(names_.size(), largest_field) || names_[name_offset] == '\0')
    return;
  entries_.push_back({start, static_cast<std::uint32_t>(std::min<std::uint64_t>(size, largest_field)),
                      static_cast<std::uint32_t>(name_offset) & largest_field, local});
}

std::string_view SymbolTable::name_of(const Entry& entry) const {
  const char* name = names_.c_str() + entry.name;
  return {name, strnlen(name, longest_name)};
}

void SymbolTable::sort() {
  const auto rank = [&](const Entry& entry) {
    std::string_view name = name_of(entry);
    name = name.substr(0, name.find('@'));
    return std::tuple(entry.size == 0, name.find_first_not_of('_'), entry.local != 0, name.size(), name);
  };
  // Ranking reads the names, so it stays out of the sort: any number of long ones may share an address.
  std::sort(entries_.begin(), entries_.end(),
            [](const Entry& a, const Entry& b) { return a.start < b.start; });
  std::size_t kept = 0;
  for (const Entry entry : entries_) {
    if (kept == 0 || entries_[kept - 1].start != entry.start) {
      entries_[kept++] = entry;
    } else if (rank(entry) < rank(entries_[kept - 1])) {
      entries_[kept - 1] = entry;
    }
  }
  entries_.resize(kept);
  entries_.shrink_to_fit();
}

std::optional<std::uint64_t> SymbolTable::address_of(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (names_.compare(entry.name, name.size(), name) != 0) continue;
    const char next = names_[entry.name + name.size()];
    if (next == '\0' || next == '@') return entry.start;
  }
  return std::nullopt;
}

std::optional<Symbol> SymbolTable::find(std::uint64_t address) const {
  auto at = std::upper_bound(entries_.begin(), entries_.end(), address,
                             [](std::uint64_t wanted, const Entry& entry) { return wanted < entry.start; });
  for (int tried = 0; tried < deepest_nesting && at != entries_.begin(); ++tried) {
    --at;
    if (address - at->start < std::max(at->size, 1U)) return Symbol{at->start, at->size, name_of(*at)};
  }
  return std::nullopt;
}

}  // namespace tsuite
