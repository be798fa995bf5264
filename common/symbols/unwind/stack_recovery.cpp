#include "common/symbols/unwind/stack_recovery.hpp"

#include <algorithm>

namespace tsuite {
namespace {

using Verdict = CallChecker::Verdict;

constexpr std::uint64_t word = 8;
constexpr std::uint64_t most_scanned = 256U << 10U;
constexpr int most_candidates = 256;
constexpr std::size_t most_remembered = 4096;

}  // namespace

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

std::optional<Walk> StackRecovery::read_outer_frames(const Walk& walk) {
  memory_.extend(tid_);
  Walk rest = walk;
  if (!walker_.step(rest)) return rest.end == Walk::End::entry ? std::optional(rest) : std::nullopt;
  const Cursor caller = rest.cursor;
  walker_.finish(rest);
  if (rest.end != Walk::End::entry) return std::nullopt;
  const auto known = process_.outer_frames().find(hash_of(walk.cursor.registers.pc, walk.cursor.return_slot));
  const auto outer = rest.frames.begin() + std::ssize(walk.frames);
  if (known != process_.outer_frames().end() &&
      std::equal(outer, rest.frames.end(), known->second.begin(), known->second.end())) {
    return rest;
  }
  const Verdict verdict =
      caller.interrupted ? Verdict::possible : calls_.check(caller.registers.pc, walk.cursor.inside());
  if (verdict == Verdict::proven || (verdict == Verdict::possible && still_called_from_there(walk.cursor)))
    return rest;
  return std::nullopt;
}

void StackRecovery::complete(Walk& walk) {
  ProcessImage::OuterFrames& remembered = process_.outer_frames();
  const std::uint64_t key = hash_of(walk.cursor.registers.pc, walk.cursor.return_slot);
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
  trial.cursor.registers.set(architecture_.frame_pointer, slot - word);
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
      trial.cursor.registers.set(architecture_.frame_pointer, slot - word);
      if (!walker_.step(trial) || !walker_.step(trial) || trial.cursor.return_slot != slot) continue;
      walker_.finish(trial);
      return trial;
    }
  }
  // The caller cannot be named, but its frame record leads on.
  Walk trial = walk;
  trial.cursor = {.registers = walk.cursor.registers, .interrupted = false, .stack_pointer_exact = false};
  trial.cursor.registers.pc = return_address;
  trial.cursor.registers.set(architecture_.stack_pointer, slot + word);
  trial.cursor.registers.set(architecture_.frame_pointer, memory_.word(slot - word));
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
  for (std::uint64_t slot = bottom; slot - bottom < most_scanned && candidates < most_candidates;
       slot += word) {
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

}  // namespace tsuite
