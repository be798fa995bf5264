#include "common/symbols/calls/calls.hpp"

#include <linux/futex.h>

#include <algorithm>

namespace tsuite {
namespace {

constexpr std::uint64_t shared_key = 1ULL << 63U;

Call with_operation(Call call, std::uint64_t operation, std::uint64_t value) {
  call.operation = static_cast<std::uint32_t>(operation);
  const std::uint32_t command = call.operation & 0x7fU;
  if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_WAIT_REQUEUE_PI) {
    call.expected = std::min(static_cast<std::uint32_t>(value), 3U);
  }
  return call;
}

}  // namespace

bool CallNamer::admit(std::uint64_t fingerprint) {
  if (admitted_.size() < most_calls) admitted_.emplace(fingerprint, true);
  const bool admitted = admitted_.size() < most_calls || admitted_.contains(fingerprint);
  if (!admitted) ++overflows_;
  return admitted;
}

CallId CallNamer::descriptor_call(Call call, std::uint64_t fd, const ProcessImage& process, LocalTid tid) {
  const std::string_view name = descriptors_.name(process.pid(), tid, static_cast<std::int32_t>(fd));
  if (!name.empty() && admit(hash_of(call.syscall, std::hash<std::string_view>()(name)))) {
    call.object = catalog_.intern(name);
  }
  return catalog_.intern(call);
}

CallId CallNamer::futex_call(Call call, std::uint64_t address, ProcessImage& process, LocalTid tid) {
  if (address == 0 || !admit(hash_of(process.pid(), address, call.operation))) return catalog_.intern(call);
  process.expect_mapped(address, tid);
  call.address = call.key_offset = address;
  call.key_space = static_cast<std::uint32_t>(raw(process.pid()));
  if (const auto variable = process.variable_at(address)) {
    if (!variable->name.empty()) call.object = catalog_.intern(variable->name);
    call.mapping = catalog_.intern(variable->path);
    return catalog_.intern(call);
  }
  const Region* region = process.space().find(address);
  if (region == nullptr) return catalog_.intern(call);
  call.mapping = catalog_.intern(process.name_of(*region));
  // Anonymous shared memory has an inode too, and System V's may be numbered 0.
  const Mapping& file = region->mapping;
  if ((call.operation & FUTEX_PRIVATE_FLAG) == 0 && (file.inode != 0 || file.device_minor != 0)) {
    call.key_space = hash_of(file.device_major, file.device_minor, file.inode) | shared_key;
    call.key_offset = region->file_offset(address);
  }
  return catalog_.intern(call);
}

CallId CallNamer::name(Syscall syscall, const Arguments& arguments, ProcessImage& process, LocalTid tid,
                       ThreadMemory& memory) {
  const Call call{.syscall = syscall.name};
  const auto [first, second, third, fourth] = arguments;
  const bool single = static_cast<std::uint32_t>(second) == 1;
  switch (syscall.shape) {
    case Syscall::Shape::descriptor: return descriptor_call(call, first, process, tid);
    case Syscall::Shape::poll:
      if (const auto entry = single ? memory.word(first) : std::nullopt)
        return descriptor_call(call, *entry, process, tid);
      break;
    case Syscall::Shape::futex: return futex_call(with_operation(call, second, third), first, process, tid);
    case Syscall::Shape::futex_wait:
      return futex_call(with_operation(call, FUTEX_WAIT_BITSET | (fourth & FUTEX_PRIVATE_FLAG), second),
                        first, process, tid);
    case Syscall::Shape::futex_wake:
      return futex_call(with_operation(call, FUTEX_WAKE_BITSET | (fourth & FUTEX_PRIVATE_FLAG), 0), first,
                        process, tid);
    case Syscall::Shape::futex_vector: {
      // Each entry is a value, an address and flags. Of several, none can be said to be the one.
      const auto field = [&](std::uint64_t index) {
        return single ? memory.word(arguments[0] + 8 * index).value_or(0) : 0;
      };
      return futex_call(with_operation(call, FUTEX_WAIT_BITSET | (field(2) & FUTEX_PRIVATE_FLAG), field(0)),
                        field(1), process, tid);
    }
    case Syscall::Shape::exec:
    case Syscall::Shape::other: break;
  }
  return catalog_.intern(call);
}

}  // namespace tsuite
