#include "common/symbols/runtimes/java/classes.hpp"

#include <algorithm>

namespace tsuite::java {
namespace {

constexpr std::uint64_t longest_symbol = 512;
constexpr int most_ancestors = 32;
/// The classes whose fields are read are the JDK's, and small.
constexpr std::uint32_t most_fields = 128;
constexpr std::uint32_t longest_field_table = 2048;
constexpr std::size_t most_offsets = 4096;

}  // namespace

Classes::Classes(Vm& vm)
    : vm_(vm),
      symbol_length_(vm.need("Symbol::_length")),
      symbol_body_(vm.need("Symbol::_body")),
      name_(vm.need("Klass::_name")),
      super_(vm.need("Klass::_super")),
      pool_(vm.need("InstanceKlass::_constants")),
      pool_length_(vm.need("ConstantPool::_length")),
      pool_size_(vm.need_size("ConstantPool")),
      field_table_(vm.need("InstanceKlass::_fieldinfo_stream InstanceKlass::_fields")),
      field_count_(vm.find("InstanceKlass::_java_fields_count")) {}

std::string Classes::symbol(std::uint64_t address) const {
  const std::uint64_t length = std::min(vm_.get(address, symbol_length_), longest_symbol);
  return length == 0 ? "" : vm_.process().bytes(address + symbol_body_.offset, length).value_or("");
}

std::string Classes::name(std::uint64_t klass) const {
  std::string name = symbol(vm_.get(klass, name_));
  name.resize(std::min({name.size(), name.find("+0x"), name.find("/0x")}));
  std::ranges::replace(name, '/', '.');
  return name;
}

std::string Classes::constant(std::uint64_t pool, std::uint64_t index) const {
  if (index == 0 || index >= vm_.get(pool, pool_length_)) return {};
  return symbol(vm_.process().pointer(pool + pool_size_ + index * sizeof(std::uint64_t)));
}

std::optional<std::uint32_t> Classes::offset_of(std::uint64_t klass, const Member& member) {
  if (klass == 0) return std::nullopt;
  // An unloaded class leaves its address to another, which has another name.
  const std::uint64_t key = hash_of(klass, vm_.get(klass, name_), hash_text(member.name));
  if (const auto known = offsets_.find(key); known != offsets_.end()) return known->second;
  if (offsets_.size() == most_offsets) offsets_.clear();
  for (int depth = 0; depth < most_ancestors && klass != 0; ++depth, klass = vm_.get(klass, super_)) {
    if (name(klass) == member.holder) return offsets_[key] = declared_offset(klass, member.name);
  }
  return offsets_[key] = std::nullopt;
}

std::optional<std::uint32_t> Classes::declared_offset(std::uint64_t klass, std::string_view name) const {
  return field_count_ ? offset_in_rows(klass, name) : offset_in_stream(klass, name);
}

std::string Classes::array(std::uint64_t address, std::size_t element_size) const {
  const std::uint32_t length = vm_.process().get<std::uint32_t>(address).value_or(0);
  return vm_.process()
      .bytes(address + sizeof length, std::min(length, longest_field_table) * element_size)
      .value_or("");
}

// Up to Java 20, each field is six 16-bit numbers.
std::optional<std::uint32_t> Classes::offset_in_rows(std::uint64_t klass, std::string_view name) const {
  constexpr std::size_t row_size = 12;
  constexpr Field name_index{2, 2};
  constexpr Field tagged_offset{8, 4};
  constexpr unsigned tag_bits = 2;
  const std::string rows = array(vm_.get(klass, field_table_), sizeof(std::uint16_t));
  const std::uint64_t pool = vm_.get(klass, pool_);
  const auto count =
      std::min<std::uint64_t>({vm_.get(klass, field_count_), rows.size() / row_size, most_fields});
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view row = std::string_view(rows).substr(index * row_size);
    if (constant(pool, name_index.in(row)) == name) return tagged_offset.in(row) >> tag_bits;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> Classes::offset_in_stream(std::uint64_t klass, std::string_view name) const {
  // A field that has an initialiser, a generic signature or a contention group has one more number for each.
  constexpr std::uint32_t flags_with_numbers[] = {1U << 0U, 1U << 2U, 1U << 4U};
  const std::string stream = array(vm_.get(klass, field_table_), 1);
  const std::uint64_t pool = vm_.get(klass, pool_);
  PackedNumbers numbers(vm_, stream);
  const std::uint32_t count = std::min(numbers.next(), most_fields);
  numbers.next();  // how many the JVM has added after those
  for (std::uint32_t index = 0; index < count; ++index) {
    const std::uint32_t name_index = numbers.next();
    numbers.next();  // its type
    const std::uint32_t offset = numbers.next();
    numbers.next();  // its modifiers
    const std::uint32_t flags = numbers.next();
    if (numbers.ran_out()) break;
    if (constant(pool, name_index) == name) return offset;
    for (const std::uint32_t flag : flags_with_numbers) {
      if ((flags & flag) != 0) numbers.next();
    }
  }
  return std::nullopt;
}

}  // namespace tsuite::java
