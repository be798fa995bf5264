// The user frames of a sample or of a sleeping thread.
#pragma once

#include <span>
#include <vector>

#include "common/symbols/unwind/stack_walker.hpp"

namespace tsuite {

struct UserStack {
  std::vector<FrameId> frames;  // leaf first
  Stack::Quality quality = Stack::Quality::whole;
  std::vector<std::uint64_t> return_slots;  // see Walk
};

/// One thread of a process, at one moment.
struct ThreadView {
  ProcessImage& process;
  LocalTid tid;
  bool live;
  Catalog& catalog;
};

/// From the addresses that the kernel found by following frame pointers, leaf first. There is one at least.
UserStack name_chain(const ThreadView& thread, std::span<const std::uint64_t> chain,
                     std::uint64_t address_bits);

/// From a sample's registers and its copy of the stack. `chain` is as above, and may be empty.
UserStack unwind_sample(const ThreadView& thread, const Architecture& architecture,
                        const Registers& registers, ThreadMemory memory,
                        std::span<const std::uint64_t> chain);

/// From the memory of a thread that is asleep, with only its stack pointer and program counter for sure.
UserStack unwind_sleeper(const ThreadView& thread, const Architecture& architecture,
                         const Registers& registers);

}  // namespace tsuite
