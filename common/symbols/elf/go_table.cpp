#include "common/symbols/elf/go_table.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/base/value_in.hpp"
#include "common/base/varint.hpp"

namespace tsuite {
namespace {

constexpr std::uint32_t magic_since_1_18 = 0xfffffff0;
constexpr std::uint32_t magic_since_1_20 = 0xfffffff1;

struct Header {
  std::uint32_t magic;
  std::uint16_t padding;
  std::uint8_t instruction_size;
  std::uint8_t pointer_size;
  std::uint64_t function_count;
  std::uint64_t file_count;
  std::uint64_t text;  // not filled in since Go 1.26
  std::uint64_t names;
  std::uint64_t units;
  std::uint64_t files;
  std::uint64_t values;
  std::uint64_t functions;
};

/// Offsets in a function's record. It ends with its flags, a spare byte and its count of data offsets.
namespace field {
constexpr std::size_t name = 4;
constexpr std::size_t frame_sizes = 16;
constexpr std::size_t files = 20;
constexpr std::size_t lines = 24;
constexpr std::size_t table_count = 28;
constexpr std::size_t unit = 32;
constexpr std::size_t flags_from_end = 3;
constexpr std::size_t data_count_from_end = 1;
}  // namespace field

constexpr std::uint8_t outermost_flag = 1;
constexpr std::uint8_t moves_stack_pointer_flag = 2;
constexpr std::size_t inline_index_table = 2;
constexpr std::size_t inline_tree_data = 3;
constexpr std::uint32_t absent = 0xffffffff;
constexpr std::size_t word_size = 4;
constexpr std::size_t index_entry_size = 8;

struct InlinedCallLayout {
  std::size_t size;
  std::size_t name;
  std::size_t call_offset;  // of an instruction that has the position of the call
};
constexpr InlinedCallLayout inlined_call_1_18{20, 12, 16};
constexpr InlinedCallLayout inlined_call_1_20{16, 4, 8};

constexpr std::size_t longest_text = 1024;
constexpr std::size_t most_steps = 1U << 16U;
constexpr std::size_t deepest_inlining = 32;

/// Past the end of the bytes it is 0, which ends a table.
std::uint32_t take_number(std::string_view& bytes) {
  return static_cast<std::uint32_t>(take_varint(bytes).value_or(0));
}

}  // namespace

std::optional<GoTable> GoTable::open(std::string bytes, std::uint64_t text) {
  const auto header = value_in<Header>(bytes, 0);
  if ((header.magic != magic_since_1_18 && header.magic != magic_since_1_20) || header.padding != 0 ||
      header.pointer_size != sizeof text || header.instruction_size == 0)
    return std::nullopt;
  if (std::max({header.names, header.units, header.files, header.values, header.functions}) > bytes.size() ||
      header.function_count >= (bytes.size() - header.functions) / index_entry_size)
    return std::nullopt;
  GoTable table;
  table.bytes_ = std::move(bytes);
  table.text_ = text;
  table.start_lines_ = header.magic == magic_since_1_20;
  table.instruction_size_ = header.instruction_size;
  table.count_ = header.function_count;
  table.names_ = header.names;
  table.units_ = header.units;
  table.files_ = header.files;
  table.values_ = header.values;
  table.functions_ = header.functions;
  return table;
}

std::uint32_t GoTable::word(std::size_t offset) const { return value_in<std::uint32_t>(bytes_, offset); }

std::string_view GoTable::text_at(std::size_t offset) const { return text_in(bytes_, offset, longest_text); }

std::uint64_t GoTable::entry_of(std::size_t index) const {
  return text_ + word(functions_ + index * index_entry_size);
}

std::size_t GoTable::record_of(std::size_t index) const {
  return functions_ + word(functions_ + index * index_entry_size + word_size);
}

std::size_t GoTable::record_size() const { return start_lines_ ? 44 : 40; }

std::optional<std::uint32_t> GoTable::inline_tree_of(std::size_t record) const {
  const std::size_t end = record + record_size();
  if (value_in<std::uint8_t>(bytes_, end - field::data_count_from_end) <= inline_tree_data)
    return std::nullopt;
  const std::uint32_t offset = word(end + (word(record + field::table_count) + inline_tree_data) * word_size);
  return offset == absent ? std::nullopt : std::optional(offset);
}

std::uint32_t GoTable::last_inline_tree() const {
  std::uint32_t last = 0;
  for (std::size_t index = 0; index < count_; ++index)
    last = std::max(last, inline_tree_of(record_of(index)).value_or(0));
  return last;
}

std::optional<GoTable::Function> GoTable::function_at(std::uint64_t address) const {
  const std::size_t begun =
      count_leading(count_, [&](std::size_t index) { return entry_of(index) <= address; });
  const std::size_t low = std::max<std::size_t>(begun, 1) - 1;
  Function function{entry_of(low), entry_of(low + 1), record_of(low)};
  if (count_ == 0 || address < function.entry || address >= function.end ||
      word(function.record + field::frame_sizes) == 0)
    return std::nullopt;
  const auto flags = value_in<std::uint8_t>(bytes_, function.record + record_size() - field::flags_from_end);
  function.outermost = (flags & outermost_flag) != 0;
  function.moves_stack_pointer = (flags & moves_stack_pointer_flag) != 0;
  return function;
}

std::string_view GoTable::name_of(const Function& function) const {
  return text_at(names_ + word(function.record + field::name));
}

/// A table is a series of steps: a change of the value, with its sign in the lowest bit, and how many
/// instructions that holds for. Nothing for a negative value, which stands for none.
std::optional<std::uint32_t> GoTable::value_at(std::uint32_t table, const Function& function,
                                               std::uint64_t address) const {
  if (table == 0) return std::nullopt;
  std::string_view steps = std::string_view(bytes_).substr(std::min(values_ + table, bytes_.size()));
  std::uint32_t value = absent;
  std::uint64_t end = function.entry;
  for (std::size_t step = 0; step < most_steps; ++step) {
    const std::uint32_t change = take_number(steps);
    if (change == 0 && step > 0) break;
    value += unfold_sign(change);
    end += std::uint64_t{take_number(steps)} * instruction_size_;
    if (address < end) return value <= INT32_MAX ? std::optional(value) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> GoTable::frame_size(const Function& function, std::uint64_t address) const {
  return value_at(word(function.record + field::frame_sizes), function, address);
}

std::optional<std::uint32_t> GoTable::inline_index(const Function& function, std::uint64_t address) const {
  if (word(function.record + field::table_count) <= inline_index_table) return std::nullopt;
  return value_at(word(function.record + record_size() + inline_index_table * word_size), function, address);
}

GoTable::Call GoTable::call_at(std::string_view name, const Function& function, std::uint64_t address) const {
  const auto file = value_at(word(function.record + field::files), function, address);
  if (!file) return {name};
  const std::uint32_t offset =
      word(units_ + (std::size_t{word(function.record + field::unit)} + *file) * word_size);
  if (offset == absent) return {name};
  return {name, text_at(files_ + offset),
          value_at(word(function.record + field::lines), function, address).value_or(0)};
}

std::vector<GoTable::Call> GoTable::calls_at(const Function& function, std::uint64_t address) const {
  const InlinedCallLayout& layout = start_lines_ ? inlined_call_1_20 : inlined_call_1_18;
  const std::optional<std::uint32_t> tree = inline_tree_of(function.record);
  std::vector<Call> calls;
  while (const auto index = inline_index(function, address)) {
    const std::size_t at = tree.value_or(0) + *index * layout.size;
    // Without the tree the position is that of some other function.
    if (!tree || at + layout.size > inline_trees_.size() || calls.size() == deepest_inlining) {
      calls.push_back({name_of(function)});
      return calls;
    }
    calls.push_back(call_at(text_at(names_ + value_in<std::uint32_t>(inline_trees_, at + layout.name)),
                            function, address));
    address = function.entry + value_in<std::uint32_t>(inline_trees_, at + layout.call_offset);
  }
  calls.push_back(call_at(name_of(function), function, address));
  return calls;
}

}  // namespace tsuite
