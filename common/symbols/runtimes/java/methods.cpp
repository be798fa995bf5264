#include "common/symbols/runtimes/java/methods.hpp"

#include <algorithm>

#include "common/frames/java_names.hpp"

namespace tsuite::java {
namespace {

/// A method's address goes to another once its class is unloaded. That begins at a safepoint, and a
/// concurrent collector ends it a little later.
constexpr Nanos method_trusted_for = 100_ms;
constexpr Nanos between_safepoint_checks = 2_ms;
constexpr std::uint64_t has_lines = 1;
constexpr std::uint64_t longest_line_table = 16U << 10U;
constexpr std::size_t most_method_bytes = 16U << 20U;

bool is_glue(std::string_view class_name) {
  return class_name.find("$$Lambda") != std::string_view::npos ||
         class_name.starts_with("java.lang.invoke.LambdaForm$") ||
         (class_name.starts_with("java.lang.invoke.") && class_name.ends_with("$Holder"));
}

}  // namespace

Methods::Methods(Vm& vm, const Classes& classes)
    : vm_(vm),
      classes_(classes),
      catalog_(vm.process().catalog()),
      module_(catalog_.intern(java_module)),
      constant_part_(vm.need("Method::_constMethod")),
      constant_part_size_(vm.need_size("ConstMethod")),
      pool_(vm.need("ConstMethod::_constants")),
      words_(vm.need("ConstMethod::_constMethod_size")),
      flags_(vm.need("ConstMethod::_flags._flags ConstMethod::_flags")),
      bytecode_size_(vm.need("ConstMethod::_code_size")),
      name_index_(vm.need("ConstMethod::_name_index")),
      holder_(vm.need("ConstantPool::_pool_holder")),
      pool_file_index_(vm.find("ConstantPool::_source_file_name_index")),
      class_file_index_(vm.find("InstanceKlass::_source_file_name_index")) {
  if (const auto counter = vm.process().symbol("_ZN20SafepointSynchronize18_safepoint_counterE"))
    safepoint_counter_ = {*counter, sizeof(std::uint32_t)};
}

std::uint64_t Methods::safepoints(Nanos now) {
  if (now - safepoints_read_at_ > between_safepoint_checks) {
    safepoints_ = vm_.get_static(safepoint_counter_);
    safepoints_read_at_ = now;
  }
  return safepoints_;
}

const Method* Methods::find(std::uint64_t address) {
  const Nanos now = monotonic_now();
  const std::uint64_t passed = safepoints(now);
  const auto before = known_.find(address);
  const bool known = before != known_.end();
  if (known && before->second.safepoints == passed && now - before->second.read_at < method_trusted_for)
    return &before->second.method;

  std::optional<Method> method = read(address, known ? before->second.method.name : NameId::none);
  if (!method) return nullptr;
  known_bytes_ += sizeof(Known) + method->lines.size() * sizeof(Method::Line);
  if (known) known_bytes_ -= sizeof(Known) + before->second.method.lines.size() * sizeof(Method::Line);
  if (known_bytes_ > most_method_bytes) {
    known_.clear();
    known_bytes_ = sizeof(Known) + method->lines.size() * sizeof(Method::Line);
  }
  return &(known_[address] = {*std::move(method), now, passed}).method;
}

std::optional<Method> Methods::read(std::uint64_t address, NameId name_before) {
  const std::uint64_t part = vm_.get(address, constant_part_);
  const std::string header = vm_.process().bytes(part, constant_part_size_).value_or("");
  const std::uint64_t pool = pool_.in(header);
  const std::uint64_t klass = vm_.get(pool, holder_);
  const std::string class_name = classes_.name(klass);
  const std::string own_name = classes_.constant(pool, name_index_.in(header));
  if (class_name.empty() || own_name.empty()) return std::nullopt;

  Method method{.bytecode = part + constant_part_size_, .bytecode_size = bytecode_size_.in(header)};
  if (is_glue(class_name)) return method;
  const std::string name = class_name + '.' + own_name;
  if (names_.spent() && name != catalog_.name(name_before)) return std::nullopt;
  method.name = names_.charge(catalog_, catalog_.intern(name));
  method.file = names_.charge(catalog_, read_file(pool, klass, class_name));
  const std::uint64_t table = method.bytecode + method.bytecode_size;
  const std::uint64_t end = part + words_.in(header) * sizeof(std::uint64_t);
  if ((flags_.in(header)&has_lines) != 0 && end > table) method.lines = read_lines(table, end - table);
  return method;
}

/// "com/example/Shop.java", as it would lie in a source tree.
NameId Methods::read_file(std::uint64_t pool, std::uint64_t klass, std::string_view class_name) const {
  const std::string file = classes_.constant(
      pool, pool_file_index_ ? vm_.get(pool, pool_file_index_) : vm_.get(klass, class_file_index_));
  if (file.empty()) return NameId::none;
  std::string folder(class_name.substr(0, class_name.rfind('.') + 1));
  std::ranges::replace(folder, '.', '/');
  return catalog_.intern(folder + file);
}

// Each entry is a step in the bytecode and one in the lines: in one byte if they fit, or else after a mark.
std::vector<Method::Line> Methods::read_lines(std::uint64_t address, std::uint64_t size) const {
  constexpr std::uint8_t long_entry = 0xff;
  constexpr unsigned line_bits = 3;
  const std::string table = vm_.process().bytes(address, std::min(size, longest_line_table)).value_or("");
  PackedNumbers numbers(vm_, table);
  std::vector<Method::Line> lines;
  Method::Line line{};
  while (const std::uint32_t entry = numbers.byte()) {
    const bool is_long = entry == long_entry;
    line.position += is_long ? static_cast<std::uint32_t>(numbers.next_signed()) : entry >> line_bits;
    line.number += is_long ? static_cast<std::uint32_t>(numbers.next_signed()) : entry % (1U << line_bits);
    lines.push_back(line);
  }
  if (numbers.ran_out()) return {};
  std::ranges::stable_sort(lines, {}, &Method::Line::position);
  return lines;
}

bool Methods::follows_monitor_enter(const Method& method, std::uint64_t position) const {
  constexpr std::uint8_t monitor_enter = 0xc2;
  return position > 0 && vm_.process().get<std::uint8_t>(method.bytecode + position - 1) == monitor_enter;
}

// With no address, a line of a method is one frame however often it is compiled.
void Methods::add_frame(const Method& method, std::optional<std::uint64_t> position,
                        std::vector<FrameId>& frames) {
  if (method.name == NameId::none) return;
  Frame frame{.function = method.name, .module = module_, .space = Frame::Space::jit, .file = method.file};
  if (position) {
    const auto after = std::ranges::upper_bound(method.lines, *position, {}, &Method::Line::position);
    if (after != method.lines.begin()) frame.line = std::prev(after)->number;
  }
  frames.push_back(names_.charge(catalog_.intern(frame)));
}

}  // namespace tsuite::java
