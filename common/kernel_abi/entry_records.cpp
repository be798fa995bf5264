#include "common/kernel_abi/entry_records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/kernel_abi/syscall_traits.hpp"

namespace tsuite {
namespace {

using Kind = Tracepoint::Kind;

constexpr std::string_view enter_prefix = "sys_enter_";
constexpr std::string_view exit_prefix = "sys_exit_";
/// A program can ask for any number.
constexpr std::size_t most_numbers = 4096;

/// As in /proc/softirqs.
constexpr auto softirq_names = std::to_array<std::string_view>(
    {"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"});

std::int64_t signed_number(const Field& field, ByteSpan record, ByteOrder order) {
  const std::uint64_t value = field.number(record, order);
  return field.size == 4 ? static_cast<std::int32_t>(value) : static_cast<std::int64_t>(value);
}

}  // namespace

Kind entry_kind(std::string_view system, std::string_view name) {
  if (system == "syscalls" || system == "raw_syscalls") {
    if (name == "sys_enter" || name.starts_with(enter_prefix)) return Kind::syscall_enter;
    if (name == "sys_exit" || name.starts_with(exit_prefix)) return Kind::syscall_exit;
  }
  const bool edge = name.ends_with("_entry") || name.ends_with("_exit");
  const bool of_handler = name.starts_with("irq_handler_") || name.starts_with("softirq_");
  if (system == "irq" && of_handler && (edge || name == "softirq_raise")) return Kind::interrupt;
  return system == "irq_vectors" && edge ? Kind::interrupt : Kind::other;
}

std::optional<EntryFormat> EntryFormat::of(const EventFormat& format, std::string architecture,
                                           Catalog& catalog) {
  EntryFormat made;
  made.kind_ = entry_kind(format.system, format.name);
  made.catalog_ = &catalog;
  made.architecture_ = std::move(architecture);
  if (!(made.kind_ == Kind::interrupt ? made.describe_interrupt(format) : made.describe_syscall(format)))
    return std::nullopt;
  made.least_size_ = std::max({made.number_.end(), made.result_.end(), made.handler_.end()});
  for (const Field& argument : made.arguments_) made.least_size_ = std::max(made.least_size_, argument.end());
  return made;
}

bool EntryFormat::describe_syscall(const EventFormat& format) {
  const bool enters = kind_ == Kind::syscall_enter;
  const std::size_t prefix = (enters ? enter_prefix : exit_prefix).size();
  if (format.name.size() > prefix) {
    name_ = catalog_->intern(std::string_view(format.name).substr(prefix));
  } else if (!(number_ = format.field("id"))) {
    return false;
  }
  if (!enters) return static_cast<bool>(result_ = format.field("ret"));
  if (number_) {
    const Field all = format.field("args");
    const auto size = static_cast<std::uint16_t>(all.size / arguments_.size());
    for (std::size_t index = 0; index < arguments_.size(); ++index)
      arguments_[index] = {.offset = static_cast<std::uint16_t>(all.offset + index * size), .size = size};
    return size != 0;
  }
  // The call's number comes first. After the arguments, newer kernels put copies of what they point to.
  std::vector<std::string> names;
  bool past_number = false;
  for (const EventFormat::NamedField& field : format.fields) {
    if (field.name.starts_with("common_") || !std::exchange(past_number, true)) continue;
    if (field.place.storage != Field::Storage::in_place || names.size() == arguments_.size()) break;
    arguments_[names.size()] = field.place;
    names.push_back((field.type == EventFormat::NamedField::Type::number ? "" : "*") + field.name);
  }
  parameters_ = catalog_->intern(names.empty() ? "void" : join(names, ","));
  return true;
}

bool EntryFormat::describe_interrupt(const EventFormat& format) {
  const std::string_view name = format.name;
  interrupt_.tracepoint = catalog_->intern(format.system + ":" + format.name);
  if (name.ends_with("_exit")) interrupt_.phase = Interrupt::Phase::exit;
  if (name.ends_with("_raise")) interrupt_.phase = Interrupt::Phase::raise;
  if (format.system == "irq_vectors") {
    interrupt_.kind = Interrupt::Kind::vector;
    interrupt_.name = catalog_->intern(name.substr(0, name.rfind('_')));
    number_ = format.field("vector");
  } else if (name.starts_with("softirq_")) {
    interrupt_.kind = Interrupt::Kind::soft;
    number_ = format.field("vec");
  } else {
    number_ = format.field("irq");
    handler_ = format.field("name");
  }
  return static_cast<bool>(number_);
}

NameId EntryFormat::name_of_number(std::int32_t number) {
  if (const auto known = names_.find(number); known != names_.end()) return known->second;
  if (names_.size() >= most_numbers) return catalog_->intern("[others]");
  const auto index = static_cast<std::size_t>(number);
  std::string name;
  if (kind_ != Kind::interrupt) {
    name = syscall_name(architecture_, number);
  } else {
    name =
        index < softirq_names.size() ? std::string(softirq_names[index]) : fmt::format("softirq_{}", number);
  }
  return names_[number] = catalog_->intern(name);
}

void EntryFormat::decode(ByteSpan record, ByteOrder order, Payload& payload) {
  const auto number = static_cast<std::int32_t>(number_.number(record, order));
  if (kind_ == Kind::interrupt) {
    Interrupt& interrupt = payload.emplace<Interrupt>(interrupt_);
    interrupt.number = static_cast<std::uint32_t>(number);
    if (interrupt.kind == Interrupt::Kind::soft) interrupt.name = name_of_number(number);
    if (handler_) interrupt.name = catalog_->intern(c_string(handler_.data(record, order)));
    return;
  }
  const NameId name = number_ ? name_of_number(number) : name_;
  if (kind_ == Kind::syscall_exit) {
    payload.emplace<SyscallExit>(SyscallExit{signed_number(result_, record, order), name, number_.size != 0});
  } else {
    payload.emplace<SyscallEnter>(SyscallEnter{arguments_[0].number(record, order),
                                               arguments_[1].number(record, order),
                                               arguments_[2].number(record, order), name, parameters_});
  }
}

std::optional<SyscallArguments> EntryFormat::more_arguments(ByteSpan record, ByteOrder order) const {
  if (!arguments_[3]) return std::nullopt;
  return SyscallArguments{arguments_[3].number(record, order), arguments_[4].number(record, order),
                          arguments_[5].number(record, order)};
}

}  // namespace tsuite
