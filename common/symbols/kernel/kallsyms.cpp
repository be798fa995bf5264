#include "common/symbols/kernel/kallsyms.hpp"

#include <algorithm>
#include <fstream>
#include <tuple>

#include "common/base/strings.hpp"

namespace tsuite {
namespace {

constexpr std::uint64_t page_size = 4096;
constexpr std::uint64_t largest_function = 256U << 10U;
constexpr std::uint64_t largest_variable = 16U << 20U;

/// Labels that the linker puts at the edges of sections. What follows one that ends a section is nameless.
bool ends_section(std::string_view name) {
  return name == "_etext" || name == "_einittext" || name == "_edata" || name == "_end" ||
         name.starts_with("__stop_") || name.starts_with("__end_") ||
         (name.starts_with("__") &&
          (name.ends_with("_text_end") || name == "__bss_stop" || name == "__init_end"));
}

bool starts_section(std::string_view name) {
  return name == "_text" || name == "_stext" || name == "_sinittext" || name == "_sdata" ||
         name.starts_with("__start_") || (name.starts_with("__") && name.ends_with("_start"));
}

}  // namespace

Kallsyms::Kallsyms(std::string text) : text_(std::move(text)) {
  std::string_view rest = std::string_view(text_).substr(0, UINT32_MAX);
  while (!rest.empty()) {
    const std::size_t length = std::min(rest.find('\n'), rest.size());
    add_line(trim(rest.substr(0, length)));
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  // The best name for an address goes last, where a search lands. A syscall's stub beats its aliases.
  const auto rank = [&](const Entry& entry) {
    const std::string_view name = symbol_of(entry).name;
    return std::tuple(!ends_section(name), !starts_section(name), !name.starts_with("__ia32_"),
                      entry.type == 'T', ~name.find_first_not_of('_'), ~entry.name);
  };
  const auto before = [&](const Entry& a, const Entry& b) {
    return a.start != b.start ? a.start < b.start : rank(a) < rank(b);
  };
  std::sort(entries_.begin(), entries_.end(), before);
}

void Kallsyms::add_line(std::string_view line) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos || line.size() < space + 4 || line[space + 2] != ' ') return;
  const auto start = parse_integer<std::uint64_t>(line.substr(0, space), 16);
  const char type = line[space + 1];
  if (!start || *start == 0 || type == 'a' || type == 'A' || type == 'U') return;
  const std::string_view rest = line.substr(space + 3);
  const auto blank = std::find_if(rest.begin(), rest.end(), [](char c) { return c == '\t' || c == ' '; });
  const std::string_view name = rest.substr(0, static_cast<std::size_t>(blank - rest.begin()));
  const std::string_view module = rest.substr(std::min(name.size() + 1, rest.size()));
  // Arm's "$x" and "$d" mark code and data inside a function.
  if (name.empty() || name.size() > UINT16_MAX || module.size() > UINT8_MAX || name.starts_with('$')) return;
  lists_variables_ = lists_variables_ || (module.empty() && (type == 'b' || type == 'd'));
  entries_.push_back({*start, static_cast<std::uint32_t>(name.data() - text_.data()),
                      static_cast<std::uint16_t>(name.size()), static_cast<std::uint8_t>(module.size()),
                      type});
}

Kallsyms::Symbol Kallsyms::symbol_of(const Entry& entry) const {
  const char* name = text_.data() + entry.name;
  Symbol symbol{entry.start, {name, entry.name_length}};
  if (entry.module_length != 0) symbol.module = {name + entry.name_length + 1, entry.module_length};
  symbol.code = entry.type == 't' || entry.type == 'T' || entry.type == 'w' || entry.type == 'W';
  return symbol;
}

std::optional<std::uint64_t> Kallsyms::address_of(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.module_length == 0 && symbol_of(entry).name == name) return entry.start;
  }
  return std::nullopt;
}

void Kallsyms::relocate(std::uint64_t distance) {
  if (distance == 0) return;
  std::erase_if(entries_, [&](const Entry& entry) {
    const bool wraps = (entry.start + distance < entry.start) != (static_cast<std::int64_t>(distance) < 0);
    return entry.module_length != 0 || wraps;
  });
  for (Entry& entry : entries_) entry.start += distance;
}

std::optional<Kallsyms::Symbol> Kallsyms::find(std::uint64_t address) const {
  const auto next =
      std::upper_bound(entries_.begin(), entries_.end(), address,
                       [](std::uint64_t wanted, const Entry& entry) { return wanted < entry.start; });
  if (next == entries_.begin()) return std::nullopt;
  const Symbol symbol = symbol_of(next[-1]);
  if (ends_section(symbol.name)) return std::nullopt;
  if (!symbol.code && (!lists_variables_ || starts_section(symbol.name))) return std::nullopt;
  const bool reaches_next = next != entries_.end() && symbol_of(*next).module == symbol.module &&
                            next->start - symbol.start <= (symbol.code ? largest_function : largest_variable);
  if (!reaches_next && address / page_size != symbol.start / page_size) return std::nullopt;
  return symbol;
}

std::optional<std::uint64_t> running_kernel_symbol(std::string_view name) {
  std::ifstream file("/proc/kallsyms");
  for (std::string line; std::getline(file, line);) {
    if (!line.ends_with(name)) continue;
    if (const auto address = Kallsyms(line + '\n').address_of(name)) return address;
  }
  return std::nullopt;
}

}  // namespace tsuite
