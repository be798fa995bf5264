#include "common/symbols/runtimes/java/vm.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "common/base/strings.hpp"
#include "common/base/varint.hpp"
#include "common/frames/names.hpp"

namespace tsuite::java {
namespace {

constexpr std::size_t most_rows = 4096;
constexpr std::uint64_t longest_row = 256;
constexpr std::size_t longest_vm_name = 160;
constexpr std::uint64_t largest_structure = 1U << 14U;
constexpr std::uint64_t highest_version = 1000;
/// From this version on, no byte of a packed number is 0.
constexpr int first_without_zeros = 20;
constexpr std::string_view flags_of_interest =
    "UseCompressedOops UseCompressedClassPointers UseCompactObjectHeaders UseObjectMonitorTable UseZGC "
    "ZGenerational";

std::uint8_t width_of(std::string_view type) {
  for (const std::string_view qualifier : {"const ", "volatile ", "unsigned ", "signed "}) {
    if (type.starts_with(qualifier)) type.remove_prefix(qualifier.size());
  }
  if (type.ends_with('*')) return sizeof(std::uint64_t);
  if (matches("bool char u1 jbyte", type)) return 1;
  if (matches("short u2 int16_t uint16_t", type)) return 2;
  return matches("int uint jint u4 int32_t uint32_t pid_t *thread_id_t *ThreadState", type) ? 4 : 8;
}

std::string name_at(RuntimeProcess& process, std::uint64_t address) {
  return process.text(address, longest_vm_name).value_or("");
}

/// One of the exported tables. Each ends with a row that has no name.
class Table {
 public:
  /// `kind` is "Struct", "Type" or "IntConstant".
  Table(RuntimeProcess& process, std::string_view kind, std::string_view name_column)
      : process_(process), prefix_("gHotSpotVM" + std::string(kind)), name_(column(name_column)) {
    const std::uint64_t stride = exported("EntryArrayStride");
    std::uint64_t address = exported("s");
    for (; stride != 0 && stride <= longest_row && rows_.size() < most_rows; address += stride) {
      std::optional<std::string> row = process.bytes(address, stride);
      if (!row || name_.in(*row) == 0) break;
      rows_.push_back(*std::move(row));
    }
  }

  Field column(std::string_view name, std::uint8_t width = sizeof(std::uint64_t)) const {
    return {exported("Entry" + std::string(name) + "Offset"), width};
  }
  const std::vector<std::string>& rows() const { return rows_; }
  std::string name(std::string_view row) const { return name_at(process_, name_.in(row)); }

 private:
  std::uint64_t exported(const std::string& suffix) const {
    return process_.pointer(process_.symbol(prefix_ + suffix).value_or(0));
  }

  RuntimeProcess& process_;
  std::string prefix_;
  Field name_;
  std::vector<std::string> rows_;
};

}  // namespace

std::uint64_t Field::in(std::string_view bytes) const {
  std::uint64_t value = 0;
  if (width != 0 && offset <= bytes.size() && width <= bytes.size() - offset)
    std::memcpy(&value, bytes.data() + offset, width);
  return value;
}

std::optional<Vm> Vm::read(RuntimeProcess& process) {
  Vm vm(process);
  if (!vm.read_fields() || !vm.read_numbers()) return std::nullopt;
  vm.version_ = static_cast<int>(
      std::min(vm.get_static(vm.need("Abstract_VM_Version::_vm_major_version")), highest_version));
  vm.read_flags();
  return vm;
}

bool Vm::read_fields() {
  const Table table(*process_, "Struct", "TypeName");
  const Field name = table.column("FieldName");
  const Field type = table.column("TypeString");
  const Field is_static = table.column("IsStatic", sizeof(std::int32_t));
  const Field offset = table.column("Offset");
  const Field address = table.column("Address");
  for (const std::string& row : table.rows()) {
    if (is_static.in(row) == 0 && offset.in(row) > largest_structure) continue;
    fields_[table.name(row) + "::" + name_at(*process_, name.in(row))] = {
        (is_static.in(row) != 0 ? address : offset).in(row), width_of(name_at(*process_, type.in(row)))};
  }
  return !fields_.empty();
}

bool Vm::read_numbers() {
  const Table types(*process_, "Type", "TypeName");
  const Field size = types.column("Size");
  for (const std::string& row : types.rows()) {
    if (size.in(row) <= largest_structure) sizes_[types.name(row)] = size.in(row);
  }
  const auto add_constants = [&](std::string_view kind, std::uint8_t width) {
    const Table table(*process_, kind, "Name");
    const Field value = table.column("Value", width);
    for (const std::string& row : table.rows()) constants_[table.name(row)] = value.in(row);
  };
  add_constants("IntConstant", sizeof(std::int32_t));
  add_constants("LongConstant", sizeof(std::int64_t));
  return !sizes_.empty();
}

void Vm::read_flags() {
  const std::uint64_t first = get_static(need("JVMFlag::flags"));
  const std::uint64_t count = std::min<std::uint64_t>(get_static(need("JVMFlag::numFlags")), most_rows);
  const std::uint64_t size = std::min(need_size("JVMFlag"), longest_row);
  const Field name = need("JVMFlag::_name");
  const Field value = need("JVMFlag::_addr");
  const std::string rows = process_->bytes(first, count * size).value_or("");
  for (std::size_t at = 0; at < rows.size(); at += size) {
    const std::string_view row = std::string_view(rows).substr(at, size);
    std::string flag = name_at(*process_, name.in(row));
    if (matches(flags_of_interest, flag) && process_->get<std::uint8_t>(value.in(row)).value_or(0) != 0)
      flags_[std::move(flag)] = true;
  }
}

Field Vm::find(std::string_view names) const {
  for (const std::string_view name : split(names, ' ')) {
    if (const auto found = fields_.find(name); found != fields_.end()) return found->second;
  }
  return {};
}

Field Vm::need(std::string_view names) {
  const Field field = find(names);
  if (!field && missing_.empty()) missing_ = names.substr(0, names.find(' '));
  return field;
}

std::uint64_t Vm::need_size(std::string_view type) {
  const auto found = sizes_.find(type);
  if (found != sizes_.end()) return found->second;
  if (missing_.empty()) missing_ = type;
  return 0;
}

std::optional<std::uint64_t> Vm::constant(std::string_view name) const {
  const auto found = constants_.find(name);
  return found == constants_.end() ? std::nullopt : std::optional(found->second);
}

std::uint64_t Vm::at(std::uint64_t base, Field field) const {
  std::uint64_t value = 0;
  const auto into = std::as_writable_bytes(std::span(&value, 1)).first(field.width);
  return field && process_->read(base + field.offset, into) == into.size() ? value : 0;
}

PackedNumbers::PackedNumbers(const Vm& vm, std::string_view bytes)
    : bytes_(bytes), bias_(vm.version() >= first_without_zeros ? 1 : 0) {}

std::uint8_t PackedNumbers::byte() {
  ran_out_ = ran_out_ || bytes_.empty();
  if (ran_out_) return 0;
  const auto value = static_cast<std::uint8_t>(bytes_.front());
  bytes_.remove_prefix(1);
  return value;
}

std::uint32_t PackedNumbers::next() {
  constexpr std::uint32_t least_continued = 192;
  constexpr unsigned bits_of_a_place = 6;
  constexpr unsigned most_places = 5;
  std::uint32_t sum = 0;
  for (unsigned place = 0; place < most_places; ++place) {
    const std::uint32_t digit = byte();
    sum += (digit - bias_) << (place * bits_of_a_place);
    if (digit < least_continued) break;
  }
  return ran_out_ ? 0 : sum;
}

std::int32_t PackedNumbers::next_signed() { return static_cast<std::int32_t>(unfold_sign(next())); }

}  // namespace tsuite::java
