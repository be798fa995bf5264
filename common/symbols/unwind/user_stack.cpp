#include "common/symbols/unwind/user_stack.hpp"

#include "common/symbols/unwind/stack_recovery.hpp"

namespace tsuite {
namespace {

FrameId unmapped_frame(const ThreadView& thread, std::uint64_t address) {
  return thread.catalog.intern(Frame{.address = address});
}

Walk walk_from(const ThreadView& thread, StackWalker walker, const Registers& registers) {
  constexpr std::size_t usual_depth = 48;
  thread.process.expect_mapped(registers.pc, thread.tid);
  Walk walk{.cursor = {registers}};
  walk.frames.reserve(usual_depth);
  if (!walker.enter(walk)) walk.frames.push_back(unmapped_frame(thread, registers.pc));
  walker.finish(walk);
  return walk;
}

UserStack stack_of(Walk walk) {
  if (walk.end != Walk::End::entry) return {std::move(walk.frames), Stack::Quality::truncated};
  return {std::move(walk.frames), walk.inferred ? Stack::Quality::inferred : Stack::Quality::whole};
}

}  // namespace

UserStack name_chain(const ThreadView& thread, std::span<const std::uint64_t> chain,
                     std::uint64_t address_bits) {
  thread.process.expect_mapped(chain[0], thread.tid);
  UserStack stack{.quality = Stack::Quality::truncated};
  for (const std::uint64_t signed_address : chain) {
    const std::uint64_t address = signed_address & address_bits;
    const bool leaf = stack.frames.empty();
    if (const auto site = thread.process.site(address, !leaf, nullptr)) {
      stack.frames.push_back(site->frame);
      // A thread inside clone() is more likely the parent than the child.
      if (site->entry && !leaf) stack.quality = Stack::Quality::whole;
    } else if (leaf || (address != 0 && thread.process.space().empty())) {
      stack.frames.push_back(unmapped_frame(thread, address));
    } else {
      break;  // The frame pointer held some other value, and the kernel followed it.
    }
  }
  return stack;
}

UserStack unwind_sample(const ThreadView& thread, const Architecture& architecture,
                        const Registers& registers, ThreadMemory memory) {
  Walk walk = walk_from(thread, StackWalker(architecture, thread.process, memory), registers);
  if (walk.end == Walk::End::past_copy && thread.live) {
    StackRecovery(architecture, thread.process, thread.tid, memory).complete(walk);
  }
  return stack_of(std::move(walk));
}

UserStack unwind_sleeper(const ThreadView& thread, const Architecture& architecture,
                         const Registers& registers) {
  ThreadMemory memory;
  memory.extend(thread.tid);
  Walk walk = walk_from(thread, StackWalker(architecture, thread.process, memory), registers);
  StackRecovery(architecture, thread.process, thread.tid, memory).scan(walk);
  return stack_of(std::move(walk));
}

}  // namespace tsuite
