#include "common/symbols/unwind/stack_walker.hpp"

#include "common/symbols/runtimes/runtime.hpp"
#include "common/symbols/word.hpp"

namespace tsuite {
namespace {

/// A frame pointer further up than this is some other value.
constexpr std::uint64_t largest_frame = 8U << 20U;
/// How far above a frame record its frame's end is looked for.
constexpr std::uint64_t largest_search = 512;

}  // namespace

Walk::End StackWalker::unreadable(std::uint64_t address) const {
  return memory_.is_past_copy(address) ? Walk::End::past_copy : Walk::End::lost;
}

std::optional<std::uint64_t> StackWalker::frame_address(const UnwindRule& rule, const Cursor& cursor) {
  if (cursor.stack_pointer_exact || rule.frame_address.base != architecture_.stack_pointer) {
    return rule.frame_address.evaluate(cursor.registers, std::nullopt, memory_);
  }
  // The frame pointer points to where the caller's is saved, and the rule says where in the frame that is.
  const auto pointer = cursor.registers.get(architecture_.frame_pointer);
  for (const UnwindRule::Saved& saved : rule.saved) {
    if (pointer && saved.number == architecture_.frame_pointer) return *pointer - saved.where.offset;
  }
  return std::nullopt;
}

StackWalker::Stop StackWalker::follow_rule(const UnwindRule& rule, const Cursor& from, Cursor& to) {
  if (rule.outermost) return Walk::End::entry;
  const std::uint64_t stack_pointer = from.registers.get(architecture_.stack_pointer).value_or(0);
  const auto frame = frame_address(rule, from);
  if (!frame) {
    const auto pointer = from.registers.get(architecture_.frame_pointer);
    if (rule.signal_frame) return Walk::End::past_copy;
    return pointer ? unreadable(*pointer) : Walk::End::no_frame_pointer;
  }
  // A signal handler may have a stack of its own. Only a function that has called none can lack a frame.
  if (!rule.signal_frame && *frame < stack_pointer + (from.interrupted ? 0 : 1)) return Walk::End::lost;
  to.registers.set(architecture_.stack_pointer, frame);

  auto caller = rule.return_address.evaluate(from.registers, frame, memory_);
  if (!caller) return architecture_.link_register ? Walk::End::no_link_register : Walk::End::lost;
  if (rule.return_address.in_memory) {
    to.return_slot = *caller;
    caller = memory_.word(to.return_slot);
    if (!caller) return unreadable(to.return_slot);
    // The rule for arm64's lazy binding leaves out the two words that the PLT pushed.
    if (to.return_slot == *frame + word_bytes)
      to.registers.set(architecture_.stack_pointer, *frame + 2 * word_bytes);
  } else if (!from.interrupted) {
    return Walk::End::lost;
  }
  to.registers.pc = *caller & architecture_.address_bits;
  to.interrupted = rule.signal_frame;

  for (const UnwindRule::Saved& saved : rule.saved) {
    auto value = saved.where.evaluate(from.registers, frame, memory_);
    if (value && saved.where.in_memory) {
      const std::uint64_t slot = *value;
      value = memory_.word(slot);
      // An epilogue has popped it already, though the rule still points below the stack.
      if (!value && slot < stack_pointer) continue;
      if (!value) return unreadable(slot);
    }
    to.registers.set(saved.number, value);
  }
  return std::nullopt;
}

StackWalker::Stop StackWalker::follow_frame_pointer(const Cursor& from, Cursor& to) {
  const auto pointer = from.registers.get(architecture_.frame_pointer);
  if (!pointer) return Walk::End::no_frame_pointer;
  const std::uint64_t height = *pointer - from.registers.get(architecture_.stack_pointer).value_or(0);
  if (height > largest_frame || *pointer % word_bytes != 0) return Walk::End::lost;
  const auto outer_pointer = memory_.word(*pointer);
  const auto caller = memory_.word(*pointer + word_bytes);
  if (!outer_pointer || !caller) return unreadable(*pointer + word_bytes);
  to.registers.pc = *caller & architecture_.address_bits;
  to.registers.set(architecture_.frame_pointer, outer_pointer);
  to.registers.set(architecture_.stack_pointer, *pointer + 2 * word_bytes);
  to.return_slot = *pointer + word_bytes;
  // With a link register, the pair may be anywhere in the frame.
  to.stack_pointer_exact = !architecture_.link_register;
  return std::nullopt;
}

/// Where the function has no frame of its own, the pointer is still its caller's. The return address is then
/// the one whose frame would end just above that pointer.
StackWalker::Stop StackWalker::cross_stacks(const UnwindRule& rule, const Cursor& from, Cursor& to) {
  const auto pointer = from.registers.get(architecture_.frame_pointer);
  if (!pointer) return Walk::End::no_frame_pointer;
  const auto leave_by = [&](std::uint64_t slot) {
    to.registers.pc = memory_.word(slot).value_or(0);
    to.registers.set(architecture_.stack_pointer, slot + word_bytes);
    to.return_slot = slot;
  };
  if (!memory_.word(*pointer + word_bytes)) return Walk::End::other_stack;
  if (!rule.saved.empty()) {
    leave_by(*pointer + word_bytes);
    to.registers.set(architecture_.frame_pointer, memory_.word(*pointer));
    return std::nullopt;
  }
  for (std::uint64_t depth = word_bytes; depth <= largest_search; depth += word_bytes) {
    leave_by(*pointer - depth);
    const auto caller = process_.site(to.registers.pc, true, &architecture_);
    if (caller && caller->rule != nullptr && caller->rule->frame_address.offset == depth + word_bytes)
      return std::nullopt;
  }
  return Walk::End::lost;
}

/// What has no rule in a binary with unwind tables is a stub, or assembly such as clone().
bool StackWalker::leave_frameless_function(const Cursor& from, Cursor& to) {
  if (architecture_.link_register) {
    to.registers.pc =
        from.registers.get(architecture_.return_address).value_or(0) & architecture_.address_bits;
    return process_.is_code(to.registers.pc);
  }
  // On its way to the dynamic linker, the PLT pushes two words.
  std::uint64_t slot = from.registers.get(architecture_.stack_pointer).value_or(0);
  for (int pushed = 0; pushed <= 2; ++pushed, slot += word_bytes) {
    if (!process_.is_code(memory_.word(slot).value_or(0))) continue;
    to.registers.pc = *memory_.word(slot);
    to.registers.set(architecture_.stack_pointer, slot + word_bytes);
    return true;
  }
  return false;
}

/// Without tables, as in arm64's vDSO. The link register is stale if it leads into the function's own
/// mapping, and is not needed if it is in the frame record.
bool StackWalker::leave_by_link_register(const Cursor& from, Cursor& to) {
  const auto pointer = from.registers.get(architecture_.frame_pointer);
  const auto link = from.registers.get(architecture_.return_address);
  if (!architecture_.link_register || !pointer || !link) return false;
  const std::uint64_t caller = *link & architecture_.address_bits;
  if (!process_.is_code(caller) ||
      process_.space().find(caller) == process_.space().find(from.registers.pc) ||
      (memory_.word(*pointer + word_bytes).value_or(0) & architecture_.address_bits) == caller) {
    return false;
  }
  to.registers.pc = caller;
  to.stack_pointer_exact = false;
  return true;
}

void StackWalker::add_frames(Walk& walk, const CodeSite& site) {
  const std::size_t before = walk.frames.size();
  if (runtime_ == nullptr || !runtime_->name_frame(walk.cursor, site, memory_, walk.frames)) {
    walk.frames.insert(walk.frames.end(), site.inlined.begin(), site.inlined.end());
    walk.frames.push_back(site.frame);
  }
  walk.named = walk.frames.size() > before;
}

bool StackWalker::advance(Walk& walk, const CodeSite& site, CodeSite& next) {
  const Cursor& from = walk.cursor;
  Cursor to{.registers = from.registers, .interrupted = false};
  Stop stop;
  bool guessed = false;
  const bool too_deep = std::max(walk.frames.size(), walk.return_slots.size()) >= most_frames;
  if (const auto step =
          runtime_ == nullptr || too_deep ? std::nullopt : runtime_->leave_frame(from, site, memory_)) {
    to = step->caller;
    stop = step->end;
  } else if (site.dead_end || too_deep) {
    stop = Walk::End::lost;
  } else if (site.rule != nullptr) {
    const bool crosses = site.rule->switches_stacks && !site.entry;
    stop = crosses ? cross_stacks(*site.rule, from, to) : follow_rule(*site.rule, from, to);
  } else if (from.interrupted && site.has_tables && leave_frameless_function(from, to)) {
    guessed = !architecture_.link_register;
  } else if (!from.interrupted || !leave_by_link_register(from, to)) {
    stop = follow_frame_pointer(from, to);
  }
  if (!stop) {
    if (const auto found = process_.site(to.registers.pc, !to.interrupted, &architecture_)) {
      if (!architecture_.link_register) to.registers.set(architecture_.return_address, to.registers.pc);
      next = *found;
      walk.cursor = to;
      add_frames(walk, *found);
      walk.return_slots.push_back(to.return_slot);
      walk.inferred = walk.inferred || guessed;
      return true;
    }
  }
  walk.end = stop.value_or(Walk::End::lost);
  if (site.entry && (walk.end == Walk::End::lost || site.rule == nullptr)) walk.end = Walk::End::entry;
  return false;
}

bool StackWalker::enter(Walk& walk) {
  const auto site = process_.site(walk.cursor.registers.pc, !walk.cursor.interrupted, &architecture_);
  if (site) add_frames(walk, *site);
  return site.has_value();
}

bool StackWalker::step(Walk& walk) {
  const auto site = process_.site(walk.cursor.registers.pc, !walk.cursor.interrupted, &architecture_);
  CodeSite next;
  return advance(walk, site.value_or(CodeSite()), next);
}

void StackWalker::step_to_end(Walk& walk) {
  CodeSite site =
      process_.site(walk.cursor.registers.pc, !walk.cursor.interrupted, &architecture_).value_or(CodeSite());
  for (CodeSite next; advance(walk, site, next);) site = next;
}

void StackWalker::finish(Walk& walk) {
  step_to_end(walk);
  if (walk.end == Walk::End::entry || walk.cursor.stack_pointer_exact) return;
  // A frame without a frame pointer, over one that does not tell its size: try each size.
  const std::uint64_t least = walk.cursor.registers.get(architecture_.stack_pointer).value_or(0);
  for (std::uint64_t size = 0; size <= largest_search; size += 2 * word_bytes) {
    Walk trial = walk;
    trial.cursor.registers.set(architecture_.stack_pointer, least + size);
    trial.cursor.stack_pointer_exact = trial.inferred = true;
    step_to_end(trial);
    if (trial.end != Walk::End::entry) continue;
    walk = std::move(trial);
    return;
  }
}

}  // namespace tsuite
