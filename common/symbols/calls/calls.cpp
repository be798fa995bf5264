#include "common/symbols/calls/calls.hpp"

#include <linux/futex.h>

#include <algorithm>

#include "common/event/futex.hpp"
#include "common/frames/python_frames.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {
namespace {

constexpr std::uint64_t shared_key = 1ULL << 63U;
/// The Call::key_space of the private futexes of all passing processes. No pid is so high.
constexpr std::uint64_t passing_processes = UINT32_MAX;

Call with_operation(Call call, std::uint64_t operation, std::uint64_t value) {
  call.operation = static_cast<std::uint32_t>(operation);
  if (futex::waits_on_value(call.operation)) {
    const auto word = static_cast<std::uint32_t>(value);
    call.expected = word == UINT32_MAX ? word : std::min(word, 3U);
  }
  return call;
}

/// Its variable is left out, as one inside _PyRuntime would pass for the GIL.
CallId as_python_lock(Catalog& catalog, CallId id) {
  Call call = catalog.call(id);
  call.object = NameId::none;
  call.mapping = catalog.intern(python_module);
  return catalog.intern(call);
}

}  // namespace

bool CallNamer::admit(std::uint64_t fingerprint) {
  if (admitted_.size() < most_calls) admitted_.emplace(fingerprint, true);
  const bool admitted = admitted_.size() < most_calls || admitted_.contains(fingerprint);
  if (!admitted) ++overflows_;
  return admitted;
}

bool CallNamer::after_many_processes(const ProcessImage& process) const {
  return admitted_.size() >= many_processes && process.ended_processes() >= many_processes;
}

bool CallNamer::is_passing(const ProcessImage& process) const {
  return after_many_processes(process) && process.age() < lasting_time;
}

CallId CallNamer::descriptor_call(Call call, std::uint64_t fd, const ProcessImage& process, LocalTid tid) {
  const auto fingerprint_of = [&](std::string_view text) { return hash_of(call.syscall, hash_text(text)); };
  std::string_view name = descriptors_.name(process.pid(), tid, static_cast<std::int32_t>(fd));
  std::uint64_t fingerprint = fingerprint_of(name);
  std::string shared;
  if (!name.empty() && !admitted_.contains(fingerprint)) {
    shared = shared_descriptor_name(name);
    const bool crowded = shared.empty()
                             ? is_passing(process)
                             : pipes_and_sockets_ >= many_pipes_and_sockets || after_many_processes(process);
    if (crowded && !sightings_.lasts(fingerprint, monotonic_now())) {
      ++overflows_;
      fingerprint = fingerprint_of(name = shared);
    } else if (!shared.empty()) {
      ++pipes_and_sockets_;
    }
  }
  if (!name.empty() && admit(fingerprint)) call.object = catalog_.intern(name);
  return catalog_.intern(call);
}

CallId CallNamer::futex_call(Call call, std::uint64_t address, ProcessImage& process, LocalTid tid) {
  if (address == 0) return catalog_.intern(call);
  const Call bare = call;
  process.expect_mapped(address, tid);
  call.address = call.key_offset = address;
  call.key_space = static_cast<std::uint32_t>(raw(process.pid()));
  const auto variable = process.variable_at(address);
  const Region* region = variable ? nullptr : process.space().find(address);
  // Anonymous shared memory has an inode too, and System V's may be numbered 0.
  if (region != nullptr && !futex::is_private(call.operation)) {
    if (const Mapping& file = region->mapping; file.inode != 0 || file.device_minor != 0) {
      call.key_space = hash_of(file.device_major, file.device_minor, file.inode) | shared_key;
      call.key_offset = region->file_offset(address);
    }
  }

  const std::uint64_t fingerprint = hash_of(call.key_space, call.key_offset, address, call.operation);
  const bool shared = (call.key_space & shared_key) != 0;
  if (!admitted_.contains(fingerprint) && is_passing(process) &&
      !(shared && sightings_.lasts(fingerprint, monotonic_now()))) {
    ++overflows_;
    call.address = call.key_offset = 0;
    call.key_space = passing_processes;
  } else if (!admit(fingerprint)) {
    return catalog_.intern(bare);
  }
  if (variable && !variable->name.empty()) call.object = catalog_.intern(variable->name);
  if (variable) call.mapping = catalog_.intern(variable->path);
  if (region != nullptr) call.mapping = catalog_.intern(process.name_of(*region));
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
    case Syscall::Shape::futex: {
      Runtime* runtime = process.known_runtime();
      const auto lock = runtime != nullptr ? runtime->lock_behind(first, memory) : std::nullopt;
      const CallId id = futex_call(with_operation(call, second, third), lock.value_or(first), process, tid);
      return lock ? as_python_lock(catalog_, id) : id;
    }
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
