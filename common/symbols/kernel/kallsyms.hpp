// The kernel's symbols, in the layout of /proc/kallsyms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tsuite {

class Kallsyms {
 public:
  struct Symbol {
    std::uint64_t start = 0;
    std::string_view name;
    std::string_view module;  // "[ext4]"; empty for the kernel proper
    bool code = false;
  };

  Kallsyms() = default;
  /// Skips lines that it does not understand, and those whose address is hidden.
  explicit Kallsyms(std::string text);

  bool empty() const { return entries_.empty(); }
  std::optional<std::uint64_t> address_of(std::string_view name) const;
  /// For another boot of the same kernel. Modules are dropped, as they do not move with it.
  void relocate(std::uint64_t distance);
  /// The list gives no sizes, so a symbol is taken to reach the next, except across what must be a gap.
  std::optional<Symbol> find(std::uint64_t address) const;

 private:
  struct Entry {
    std::uint64_t start;
    std::uint32_t name;  // in `text_`; a module's name follows, after one separator
    std::uint16_t name_length;
    std::uint8_t module_length;
    char type;
  };
  void add_line(std::string_view line);
  Symbol symbol_of(const Entry& entry) const;

  std::string text_;
  std::vector<Entry> entries_;
  bool lists_variables_ = false;  // without CONFIG_KALLSYMS_ALL the only data symbols are section labels
};

/// Reads /proc/kallsyms only as far as the symbol. Nothing if it is missing or hidden.
std::optional<std::uint64_t> running_kernel_symbol(std::string_view name);

}  // namespace tsuite
