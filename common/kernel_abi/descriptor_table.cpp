#include "common/kernel_abi/descriptor_table.hpp"

#include <algorithm>

namespace tsuite {
namespace {

using Effect = SyscallTraits::Effect;

/// A program may try every number that there could be.
constexpr std::size_t most_slots = 1U << 20U;

}  // namespace

bool DescriptorTable::is_changing(std::int32_t descriptor) const {
  return std::ranges::any_of(
      changes_, [&](const Change& change) { return change.descriptor.value_or(descriptor) == descriptor; });
}

DescriptorTable::File DescriptorTable::file_of(std::int32_t descriptor) {
  if (descriptor < 0) return nullptr;
  // While another thread closes it, this may be the old file or the next.
  if (is_changing(descriptor) || slots_.size() >= most_slots)
    return std::make_shared<OpenFile>(OpenFile{.descriptor = descriptor, .closed = true});
  File& file = slots_[descriptor].file;
  if (!file) file = std::make_shared<OpenFile>(OpenFile{.descriptor = descriptor});
  return file;
}

void DescriptorTable::close(std::int32_t descriptor, Nanos settled) {
  if (slots_.size() >= most_slots) return forget(settled);
  Slot& slot = slots_[descriptor];
  if (slot.file) slot.file->closed = true;
  slot = {nullptr, std::max(slot.settled, settled)};
}

DescriptorTable::File DescriptorTable::on_enter(Tid thread, const SyscallEnter& call, SyscallTraits traits) {
  const auto first = static_cast<std::int32_t>(call.first);
  File file = traits.on_descriptor ? file_of(first) : nullptr;
  if (traits.effect == Effect::closes_many) {
    changes_.push_back({thread, std::nullopt});
  } else if (traits.effect == Effect::closes_first) {
    changes_.push_back({thread, first});
  } else if (traits.effect == Effect::replaces_second) {
    changes_.push_back({thread, static_cast<std::int32_t>(call.second)});
  }
  return file;
}

void DescriptorTable::settle(Nanos time, Tid thread) {
  std::erase_if(changes_, [&](const Change& change) {
    if (change.thread != thread) return false;
    if (change.descriptor) {
      close(*change.descriptor, time);
    } else {
      forget(time);
    }
    return true;
  });
}

DescriptorTable::File DescriptorTable::on_exit(Nanos time, Tid thread, const SyscallExit& call,
                                               SyscallTraits traits) {
  // The other threads are gone, and this one may have a new id.
  if (traits.flow == SyscallTraits::Flow::execs && call.result == 0) changes_.clear();
  if (traits.effect == Effect::closes_many) forget(time);
  settle(time, thread);
  if (traits.effect != Effect::opens || call.result < 0 || call.result > INT32_MAX) return nullptr;
  const auto descriptor = static_cast<std::int32_t>(call.result);
  close(descriptor, time);  // io_uring closes descriptors with no call to show it.
  return file_of(descriptor);
}

void DescriptorTable::on_reading(const DescriptorName& reading) {
  const auto slot = slots_.find(reading.descriptor);
  if (slot == slots_.end() || !slot->second.file || is_changing(reading.descriptor)) return;
  OpenFile& file = *slot->second.file;
  if (reading.since >= std::max(settled_, slot->second.settled) && file.name == NameId::none)
    file.name = reading.name;
}

void DescriptorTable::forget(Nanos until) {
  for (const auto& [descriptor, slot] : slots_) {
    if (slot.file) slot.file->closed = true;
  }
  slots_ = {};
  settled_ = std::max(settled_, until);
}

}  // namespace tsuite
