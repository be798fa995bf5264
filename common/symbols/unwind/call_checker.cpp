#include "common/symbols/unwind/call_checker.hpp"

#include <algorithm>

#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite {
namespace {

constexpr std::size_t longest_call = 8;
constexpr std::size_t longest_stub = 16;
constexpr std::uint64_t most_code_read = 16U << 10U;
/// In a longer function a computed jump is more likely a switch, or no instruction at all, than a tail call.
constexpr std::uint64_t longest_wrapper = 256;
constexpr int most_tail_calls = 2;
constexpr int most_jumps_followed = 8;

}  // namespace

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

}  // namespace tsuite
