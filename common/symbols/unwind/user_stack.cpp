#include "common/symbols/unwind/user_stack.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/symbols/process/process_image.hpp"
#include "common/symbols/unwind/machine_code.hpp"
#include "common/symbols/unwind/stack_walker.hpp"
#include "common/symbols/unwind/thread_memory.hpp"
#include "common/symbols/word.hpp"

namespace tsuite {
namespace {

/// Reads a live process's code, to tell a true return address from one that an earlier call left behind.
class CallChecker {
 public:
  enum class Verdict : std::uint8_t {
    impossible,  // no call comes before the address, or it leads elsewhere
    possible,    // a call through a pointer
    proven,      // it leads to the function, perhaps through the PLT or tail calls
  };

  CallChecker(const Architecture& architecture, ProcessImage& process, LocalTid tid)
      : architecture_(architecture), process_(process), tid_(tid) {}

  /// Whether `return_address` can be that of the function that contains `callee`.
  Verdict check(std::uint64_t return_address, std::uint64_t callee);
  /// The call that comes before a return address, with a direct target wherever one can be found.
  std::optional<Branch> call_before(std::uint64_t return_address);
  /// The return addresses of the calls that the function at `caller` makes to that at `callee`.
  std::vector<std::uint64_t> calls_between(std::uint64_t caller, std::uint64_t callee);

 private:
  /// Nothing once the allowance is spent: crafted code could otherwise ask for millions of reads.
  std::string read(std::uint64_t address, std::size_t size);
  std::optional<Branch> resolve(Branch branch);
  std::vector<Branch> branches_in(AddressRange function);
  Verdict leads_to(std::uint64_t target, AddressRange callee, int tail_calls);

  const Architecture& architecture_;
  ProcessImage& process_;
  LocalTid tid_;
  int reads_left_ = 20'000;
};

constexpr std::size_t longest_call = 8;
constexpr std::size_t longest_stub = 16;
constexpr std::uint64_t most_code_read = 16U << 10U;
/// In a longer function a computed jump is more likely a switch, or no instruction at all, than a tail call.
constexpr std::uint64_t longest_wrapper = 256;
constexpr int most_tail_calls = 2;
constexpr int most_jumps_followed = 8;

std::string CallChecker::read(std::uint64_t address, std::size_t size) {
  if (reads_left_ == 0) return {};
  --reads_left_;
  return read_live_memory(tid_, address, size);
}

/// Nothing if the target is not code.
std::optional<Branch> CallChecker::resolve(Branch branch) {
  if (branch.kind == Branch::Kind::computed) return branch;
  std::optional<std::uint64_t> slot = branch.target;
  if (branch.kind == Branch::Kind::direct) {
    if (!process_.is_code(branch.target)) return std::nullopt;
    slot = stub_slot(architecture_, read(branch.target, longest_stub), branch.target);
    if (!slot) return branch;
  }
  const std::string bytes = read(*slot, sizeof branch.target);
  const auto target = ThreadMemory(*slot, std::as_bytes(std::span(bytes))).word(*slot);
  if (!target || !process_.is_code(*target & architecture_.address_bits)) return std::nullopt;
  branch.kind = Branch::Kind::direct;
  branch.target = *target & architecture_.address_bits;
  return branch;
}

std::optional<Branch> CallChecker::call_before(std::uint64_t return_address) {
  if (!process_.is_code(return_address - 1)) return std::nullopt;
  const std::uint64_t start = return_address - longest_call;
  std::optional<Branch> best;
  for (const Branch& branch : find_branches(architecture_, read(start, longest_call), start)) {
    if (!branch.call || branch.end != return_address) continue;
    const auto call = resolve(branch);
    if (call && (!best || call->kind == Branch::Kind::direct)) best = call;
  }
  return best;
}

std::vector<Branch> CallChecker::branches_in(AddressRange function) {
  const std::uint64_t size = std::min(function.end - function.begin, most_code_read);
  return find_branches(architecture_, read(function.begin, size), function.begin);
}

CallChecker::Verdict CallChecker::leads_to(std::uint64_t target, AddressRange callee, int tail_calls) {
  if (callee.contains(target)) return Verdict::proven;
  const auto function = process_.function_at(target);
  if (!function) return Verdict::possible;
  Verdict verdict = Verdict::impossible;
  if (tail_calls == 0) return verdict;
  int followed = 0;
  for (const Branch& branch : branches_in(*function)) {
    if (branch.call) continue;
    if (branch.kind == Branch::Kind::computed) {
      if (function->end - function->begin <= longest_wrapper) verdict = Verdict::possible;
      continue;
    }
    if (function->contains(branch.target)) continue;
    const auto jump = resolve(branch);
    if (!jump) continue;
    // A jump into the middle of the callee is one to the cold part of the same function.
    const bool to_start = process_.function_at(jump->target).value_or(AddressRange()).begin == jump->target;
    if (callee.contains(jump->target) && (to_start || branch.end - branch.target > longest_wrapper)) {
      return Verdict::proven;
    }
    if (to_start && ++followed <= most_jumps_followed) {
      verdict = std::max(verdict, leads_to(jump->target, callee, tail_calls - 1));
    }
  }
  return verdict;
}

CallChecker::Verdict CallChecker::check(std::uint64_t return_address, std::uint64_t callee) {
  const auto call = call_before(return_address);
  if (!call) return Verdict::impossible;
  const auto function = process_.function_at(callee);
  if (call->kind == Branch::Kind::computed || !function) return Verdict::possible;
  return leads_to(call->target, *function, most_tail_calls);
}

std::vector<std::uint64_t> CallChecker::calls_between(std::uint64_t caller, std::uint64_t callee) {
  const auto from = process_.function_at(caller);
  const auto to = process_.function_at(callee);
  std::vector<std::uint64_t> return_addresses;
  if (!from || !to) return return_addresses;
  for (const Branch& branch : branches_in(*from)) {
    const auto call = branch.call ? resolve(branch) : std::nullopt;
    if (call && call->kind == Branch::Kind::direct && leads_to(call->target, *to, 1) == Verdict::proven) {
      return_addresses.push_back(call->end);
    }
  }
  return return_addresses;
}

/// Carries on where unwinding has to stop, from the memory of the live thread. What it adds is inferred.
class StackRecovery {
 public:
  StackRecovery(const Architecture& architecture, ProcessImage& process, LocalTid tid, ThreadMemory& memory);

  /// For a walk that ran off the end of a sample's copy. The thread has run on since, so its outer frames
  /// are taken only if they still join the copy's, and reach the entry point.
  void complete(Walk& walk);
  /// For a walk that needs a register which /proc does not give: searches the stack for the caller.
  void scan(Walk& walk);
  /// For a sample in assembly that keeps its caller's stack pointer below its own, where no copy reaches, as
  /// OpenSSL's hashes do. They keep it in their frame too: a word that points up at a return address.
  void leave_realigned_frame(Walk& walk);

 private:
  std::optional<Walk> read_outer_frames(const Walk& walk);
  bool still_called_from_there(const Cursor& cursor);
  bool still_in_same_calls(const Walk& walk);
  std::uint64_t key_of(const Walk& walk) const;
  std::optional<Walk> try_frame_record(const Walk& walk, std::uint64_t slot, std::uint64_t return_address);
  std::optional<Walk> try_hidden_caller(const Walk& walk, std::uint64_t slot, std::uint64_t return_address);

  const Architecture& architecture_;
  ProcessImage& process_;
  LocalTid tid_;
  ThreadMemory& memory_;
  StackWalker walker_;
  CallChecker calls_;
};

using Verdict = CallChecker::Verdict;

constexpr std::uint64_t most_scanned = 256U << 10U;
constexpr std::uint64_t largest_realigned_frame = 4096;
constexpr int most_return_candidates = 256;
constexpr std::size_t most_remembered = 4096;

StackRecovery::StackRecovery(const Architecture& architecture, ProcessImage& process, LocalTid tid,
                             ThreadMemory& memory)
    : architecture_(architecture),
      process_(process),
      tid_(tid),
      memory_(memory),
      walker_(architecture, process, memory),
      calls_(architecture, process, tid) {}

/// Whether the slot that led to the cursor's frame still leads into its function.
bool StackRecovery::still_called_from_there(const Cursor& cursor) {
  ThreadMemory now;
  now.extend(tid_);
  const std::uint64_t address = now.word(cursor.return_slot).value_or(0) & architecture_.address_bits;
  return address == cursor.registers.pc ||
         process_.function_at(cursor.inside()).value_or(AddressRange()).contains(address - 1);
}

bool StackRecovery::still_in_same_calls(const Walk& walk) {
  ThreadMemory now;
  now.extend(tid_);
  return std::ranges::all_of(walk.return_slots,
                             [&](std::uint64_t slot) { return now.word(slot) == memory_.word(slot); });
}

/// Every call that switches stacks starts at the same place on the new one.
std::uint64_t StackRecovery::key_of(const Walk& walk) const {
  std::uint64_t key = hash_of(walk.cursor.registers.pc, walk.cursor.return_slot);
  if (walk.end != Walk::End::other_stack) return key;
  for (const FrameId frame : walk.frames) key = hash_of(key, frame);
  return hash_of(key, walk.cursor.registers.get(architecture_.frame_pointer).value_or(0));
}

std::optional<Walk> StackRecovery::read_outer_frames(const Walk& walk) {
  memory_.extend(tid_);
  Walk rest = walk;
  // What names an interpreted frame may have lain beyond the copy.
  if (!rest.named) walker_.enter(rest);
  if (!walker_.step(rest)) return rest.end == Walk::End::entry ? std::optional(rest) : std::nullopt;
  const Cursor caller = rest.cursor;
  walker_.finish(rest);
  if (rest.end != Walk::End::entry) return std::nullopt;
  if (walk.end == Walk::End::other_stack && !still_in_same_calls(walk)) return std::nullopt;
  const auto known = process_.outer_frames().find(key_of(walk));
  const auto outer = rest.frames.begin() + std::ssize(walk.frames);
  if (known != process_.outer_frames().end() &&
      std::equal(outer, rest.frames.end(), known->second.begin(), known->second.end())) {
    return rest;
  }
  // An interpreter pushes return addresses that follow no call.
  const bool generated = process_.runtime() != nullptr && !process_.space().find(caller.inside())->binary;
  const Verdict verdict = caller.interrupted || generated
                              ? Verdict::possible
                              : calls_.check(caller.registers.pc, walk.cursor.inside());
  if (verdict == Verdict::proven || (verdict == Verdict::possible && still_called_from_there(walk.cursor)))
    return rest;
  return std::nullopt;
}

void StackRecovery::complete(Walk& walk) {
  ProcessImage::OuterFrames& remembered = process_.outer_frames();
  const std::uint64_t key = key_of(walk);
  if (auto whole = read_outer_frames(walk)) {
    if (remembered.size() >= most_remembered) remembered.clear();
    const auto outer = whole->frames.begin() + std::ssize(walk.frames);
    const auto [entry, added] = remembered.try_emplace(key, outer, whole->frames.end());
    if (!added && !std::equal(outer, whole->frames.end(), entry->second.begin(), entry->second.end())) {
      entry.value().clear();
    }
    walk = *std::move(whole);
  } else if (const auto known = remembered.find(key); known != remembered.end() && !known->second.empty()) {
    walk.frames.insert(walk.frames.end(), known->second.begin(), known->second.end());
    walk.end = Walk::End::entry;
  }
  walk.inferred = true;
}

/// Supposes that the frame pointer points just below `slot`.
std::optional<Walk> StackRecovery::try_frame_record(const Walk& walk, std::uint64_t slot,
                                                    std::uint64_t return_address) {
  const std::uint64_t function = walk.cursor.inside();
  const Verdict verdict = calls_.check(return_address, function);
  if (verdict == Verdict::impossible) return std::nullopt;
  Walk trial = walk;
  trial.cursor.registers.set(architecture_.frame_pointer, slot - word_bytes);
  if (!walker_.step(trial) || trial.cursor.registers.pc != return_address) return std::nullopt;
  // A function that the true caller called earlier leaves a frame that joins the stack just as well. Then the
  // next return address is from a call to this function, not to that one.
  if (walker_.step(trial) && calls_.check(trial.cursor.registers.pc, function) == Verdict::proven &&
      calls_.check(trial.cursor.registers.pc, return_address - 1) != Verdict::proven) {
    return std::nullopt;
  }
  walker_.finish(trial);
  if (trial.end != Walk::End::entry && verdict != Verdict::proven) return std::nullopt;
  return trial;
}

/// The return address is in the link register alone. Supposes that `slot` holds the caller's own, which
/// tells what function the caller is.
std::optional<Walk> StackRecovery::try_hidden_caller(const Walk& walk, std::uint64_t slot,
                                                     std::uint64_t return_address) {
  const auto call = calls_.call_before(return_address);
  if (!call) return std::nullopt;
  if (call->kind == Branch::Kind::direct) {
    for (const std::uint64_t link : calls_.calls_between(call->target, walk.cursor.inside())) {
      Walk trial = walk;
      trial.cursor.registers.set(architecture_.return_address, link);
      trial.cursor.registers.set(architecture_.frame_pointer, slot - word_bytes);
      if (!walker_.step(trial) || !walker_.step(trial) || trial.cursor.return_slot != slot) continue;
      walker_.finish(trial);
      return trial;
    }
  }
  // The caller cannot be named, but its frame record leads on.
  Walk trial = walk;
  trial.cursor = {.registers = walk.cursor.registers, .interrupted = false, .stack_pointer_exact = false};
  trial.cursor.registers.pc = return_address;
  trial.cursor.registers.set(architecture_.stack_pointer, slot + word_bytes);
  trial.cursor.registers.set(architecture_.frame_pointer, memory_.word(slot - word_bytes));
  trial.frames.push_back(process_.unknown_frame());
  if (!walker_.enter(trial)) return std::nullopt;
  walker_.finish(trial);
  return trial.end == Walk::End::entry ? std::optional(trial) : std::nullopt;
}

void StackRecovery::scan(Walk& walk) {
  const bool hidden = walk.end == Walk::End::no_link_register;
  if (!hidden && walk.end != Walk::End::no_frame_pointer) return;
  const std::uint64_t bottom = walk.cursor.registers.get(architecture_.stack_pointer).value_or(0);
  std::optional<Walk> best;
  int candidates = 0;
  for (std::uint64_t slot = bottom; slot - bottom < most_scanned && candidates < most_return_candidates;
       slot += word_bytes) {
    const auto value = memory_.word(slot);
    if (!value) break;
    const std::uint64_t address = *value & architecture_.address_bits;
    if (!process_.is_code(address)) continue;
    ++candidates;
    auto trial = hidden ? try_hidden_caller(walk, slot, address) : try_frame_record(walk, slot, address);
    const bool whole = trial && trial->end == Walk::End::entry;
    // One that is whole only by leaving out a proven caller is no better.
    if (trial && (!best || (whole && trial->frames.size() >= best->frames.size()))) best = std::move(trial);
    if (whole) break;
  }
  if (!best) return;
  walk = *std::move(best);
  walk.inferred = true;
}

void StackRecovery::leave_realigned_frame(Walk& walk) {
  const auto site = process_.site(walk.cursor.registers.pc, false, &architecture_);
  if (!site || site->rule == nullptr || site->rule->frame_address.operations.empty()) return;
  const std::uint64_t bottom = walk.cursor.registers.get(architecture_.stack_pointer).value_or(0);
  for (std::uint64_t at = bottom; at - bottom < largest_realigned_frame; at += word_bytes) {
    const std::uint64_t slot = memory_.word(at).value_or(0);
    if (slot <= at || slot - bottom > largest_realigned_frame) continue;
    Walk trial = walk;
    trial.cursor = {.registers = walk.cursor.registers, .interrupted = false, .return_slot = slot};
    trial.cursor.registers.pc = memory_.word(slot).value_or(0);
    trial.cursor.registers.set(architecture_.stack_pointer, slot + word_bytes);
    for (const UnwindRule::Saved& saved : site->rule->saved) {
      if (saved.where.in_memory)
        trial.cursor.registers.set(saved.number, memory_.word(slot + word_bytes + saved.where.offset));
    }
    if (!walker_.enter(trial) ||
        calls_.check(trial.cursor.registers.pc, walk.cursor.inside()) != Verdict::proven)
      continue;
    trial.return_slots.push_back(slot);
    walker_.finish(trial);
    if (trial.end != Walk::End::entry && trial.end != Walk::End::past_copy) continue;
    walk = std::move(trial);
    walk.inferred = true;
    return;
  }
}

FrameId unmapped_frame(const ThreadView& thread, std::uint64_t address) {
  return thread.catalog.intern(Frame{.address = address});
}

Walk walk_from(const ThreadView& thread, StackWalker walker, const Registers& registers) {
  constexpr std::size_t usual_depth = 48;
  thread.process.expect_mapped(registers.pc, thread.tid);
  Walk walk{.cursor = {registers}};
  walk.frames.reserve(usual_depth);
  walk.return_slots.reserve(usual_depth);
  if (!walker.enter(walk)) walk.frames.push_back(unmapped_frame(thread, registers.pc));
  walker.finish(walk);
  return walk;
}

UserStack stack_of(Walk walk) {
  const Stack::Quality reached = walk.inferred ? Stack::Quality::inferred : Stack::Quality::whole;
  return {std::move(walk.frames), walk.end == Walk::End::entry ? reached : Stack::Quality::truncated,
          std::move(walk.return_slots)};
}

/// Adds to the frames that `stack` has, if any.
UserStack with_chain(UserStack stack, const ThreadView& thread, std::span<const std::uint64_t> chain,
                     std::uint64_t address_bits) {
  stack.quality = Stack::Quality::truncated;
  for (const std::uint64_t signed_address : chain) {
    const std::uint64_t address = signed_address & address_bits;
    const bool leaf = stack.frames.empty();
    if (const auto site = thread.process.site(address, !leaf, nullptr)) {
      stack.frames.insert(stack.frames.end(), site->inlined.begin(), site->inlined.end());
      stack.frames.push_back(site->frame);
      // A thread inside clone() is more likely the parent than the child.
      if (site->entry && !leaf) stack.quality = Stack::Quality::whole;
      if (site->entry && site->dead_end) break;  // The frame pointer leads to a goroutine that has left.
    } else if (leaf || (address != 0 && thread.process.space().empty())) {
      stack.frames.push_back(unmapped_frame(thread, address));
    } else {
      break;  // The frame pointer held some other value, and the kernel followed it.
    }
  }
  return stack;
}

/// The return addresses that the kernel found once it had come from the frame pointer `first` to `last`.
std::span<const std::uint64_t> chain_beyond(std::span<const std::uint64_t> chain,
                                            std::optional<std::uint64_t> first,
                                            std::optional<std::uint64_t> last, ThreadMemory& memory) {
  for (std::size_t passed = 1; first && passed < chain.size(); ++passed, first = memory.word(*first)) {
    if (first == last) return chain.subspan(passed);
  }
  return {};
}

}  // namespace

UserStack name_chain(const ThreadView& thread, std::span<const std::uint64_t> chain,
                     std::uint64_t address_bits) {
  thread.process.expect_mapped(chain[0], thread.tid);
  return with_chain({}, thread, chain, address_bits);
}

UserStack unwind_sample(const ThreadView& thread, const Architecture& architecture,
                        const Registers& registers, ThreadMemory memory,
                        std::span<const std::uint64_t> chain) {
  memory.thread = thread.tid;
  Walk walk = walk_from(thread, StackWalker(architecture, thread.process, memory), registers);
  if (walk.end == Walk::End::other_stack) {
    const auto rest = chain_beyond(chain, registers.get(architecture.frame_pointer),
                                   walk.cursor.registers.get(architecture.frame_pointer), memory);
    if (!rest.empty()) return with_chain(stack_of(std::move(walk)), thread, rest, architecture.address_bits);
  }
  if (walk.end != Walk::End::entry && walk.cursor.interrupted && thread.live)
    StackRecovery(architecture, thread.process, thread.tid, memory).leave_realigned_frame(walk);
  if ((walk.end == Walk::End::past_copy || walk.end == Walk::End::other_stack) && thread.live) {
    StackRecovery(architecture, thread.process, thread.tid, memory).complete(walk);
  }
  return stack_of(std::move(walk));
}

UserStack unwind_sleeper(const ThreadView& thread, const Architecture& architecture,
                         const Registers& registers) {
  ThreadMemory memory;
  memory.thread = thread.tid;
  memory.extend(thread.tid);
  Walk walk = walk_from(thread, StackWalker(architecture, thread.process, memory), registers);
  StackRecovery(architecture, thread.process, thread.tid, memory).scan(walk);
  return stack_of(std::move(walk));
}

}  // namespace tsuite
