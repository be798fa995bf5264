#include "common/capture/stream/known_stacks.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "common/capture/perf/perf_record.hpp"

namespace tsuite {
namespace {

/// Past this many of any kind of entry, it starts afresh.
constexpr std::size_t most_entries = 50'000;
constexpr std::size_t most_sites_at_one_depth = 64;
constexpr std::uint32_t most_tries = 16;
/// The stacks of a process's threads begin at the same offset in a page.
constexpr std::uint64_t page_offset = 4095;

const Architecture& machine() { return *Architecture::host(); }

Registers registers_of(const RawStack& sample) {
  return machine().from_sample(sample.register_mask, sample.registers);
}

std::uint64_t top_of(const Registers& registers) {
  return registers.get(machine().stack_pointer).value_or(0);
}

std::optional<std::uint64_t> word_at(const RawStack& sample, std::uint64_t offset) {
  std::uint64_t word = 0;
  if (offset > Fingerprint::stack_bytes - sizeof word || offset + sizeof word > sample.memory.size())
    return std::nullopt;
  std::memcpy(&word, &sample.memory[offset], sizeof word);
  return word;
}

/// Without a copy of the stack, as much of the chain of frame pointers as a fingerprint holds tells sites
/// apart.
std::uint64_t key_of(const RawStack& sample, const Registers& registers) {
  std::uint64_t key =
      hash_of(registers.pc, top_of(registers), registers.get(machine().return_address).value_or(0));
  const std::span chain(std::ranges::find(sample.callchain, PERF_CONTEXT_USER), sample.callchain.end());
  for (const std::uint64_t address : chain.first(std::min(chain.size(), Fingerprint::stack_bytes / 8)))
    key = hash_of(key, address);
  return key;
}

int number_of(KnownStacks::Occasion occasion) { return occasion ? raw(*occasion) : -1; }

std::uint64_t lender_key(const Registers& registers, std::uint64_t kernel_names, CallId call) {
  return hash_of(registers.pc, top_of(registers) & page_offset, kernel_names, call);
}

}  // namespace

KnownStacks::Site* KnownStacks::find_site(const RawStack& sample, const Registers& registers) {
  const auto found = sites_.find(key_of(sample, registers));
  if (found == sites_.end()) return nullptr;
  for (Site& site : found.value()) {
    if (std::ranges::all_of(site.returns,
                            [&](const Return& slot) { return word_at(sample, slot.offset) == slot.address; }))
      return &site;
  }
  return nullptr;
}

KnownStacks::Site& KnownStacks::add_site(const RawStack& sample, const Registers& registers,
                                         const Symbolizer::Resolved& resolved) {
  std::vector<Site>& sites = sites_[key_of(sample, registers)];
  if (sites.size() == most_sites_at_one_depth) sites.erase(sites.begin());
  Site& site = sites.emplace_back(Site{.id = hash_of(++site_count_, true)});
  for (const std::uint64_t slot : resolved.return_slots) {
    const std::uint64_t offset = slot - top_of(registers);
    if (const auto address = word_at(sample, offset)) site.returns.push_back({offset, *address});
  }
  return site;
}

StackId KnownStacks::learn(const RawStack& sample, Occasion occasion, const Symbolizer::Resolved& resolved) {
  if (sample.registers.empty() || Architecture::host() == nullptr) return resolved.stack;
  if (std::max({sites_.size(), kernel_halves_.size(), lenders_.size(), halves_.size()}) > most_entries)
    clear();
  const Registers registers = registers_of(sample);
  StackHalves halves = split(resolved.stack);
  for (const CallId call : {resolved.call, CallId::none})
    lenders_[lender_key(registers, halves.kernel_names, call)] = halves.user;
  if (occasion && is_runnable(*occasion)) return resolved.stack;

  Site* site = find_site(sample, registers);
  if (site == nullptr) site = &add_site(sample, registers, resolved);
  if (std::exchange(site->partial, false)) site->user = {};
  const bool same = site->user.seen != 0 && std::ranges::equal(catalog_.stack(site->user.value).frames,
                                                               catalog_.stack(halves.user).frames);
  // A site that was first unwound from a fingerprint keeps its mark, so that it stays one row.
  if (same) halves.user = site->user.value;
  site->user.see(halves.user, same);
  ++site->edition;
  for (const std::uint64_t where : {site->id, registers.pc}) {
    Latest<Syscall>& syscall = syscalls_[where];
    syscall.see(resolved.syscall, syscall.value.name == resolved.syscall.name);
    Latest<StackHalves>& kernel = kernel_halves_[hash_of(where, kind_of(resolved.call, occasion))];
    kernel.see(halves, kernel.value.kernel_names == halves.kernel_names);
  }
  return join(halves.user, halves.kernel);
}

KnownStacks::Found KnownStacks::recognise(const RawStack& sample, Occasion occasion) {
  if (sites_.size() > most_entries) clear();
  const Registers registers = registers_of(sample);
  Site* site = find_site(sample, registers);
  // The outer frames are read from the live thread, which may be elsewhere at the first try.
  if (site == nullptr || (site->partial && site->user.seen < most_tries)) {
    const Symbolizer::Resolved resolved = symbolizer_.resolve(sample);
    if (site == nullptr) site = &add_site(sample, registers, resolved);
    site->user.see(resolved.stack, true);
    site->partial =
        !sample.memory.empty() && catalog_.stack(resolved.stack).quality == Stack::Quality::truncated;
    ++site->edition;
  }
  const auto argument = [&](std::size_t index) {
    return registers.get(machine().syscall_arguments[index]).value_or(0);
  };
  // poll() and futex_waitv() keep their object on the stack.
  const auto pointed_to = [&](std::uint64_t offset) {
    return word_at(sample, argument(0) + offset - top_of(registers)).value_or(0);
  };
  const std::uint64_t question =
      hash_of(site->id, site->edition, sample.pid, number_of(occasion), argument(0), argument(1),
              std::min<std::uint64_t>(argument(2), 3), pointed_to(0), pointed_to(8));
  const auto [known, added] = answers_.try_emplace(question);
  if (added) known.value() = answer(*site, sample, registers.pc, occasion);
  return known->second;
}

// A site that no whole sample has caught goes by the others that share its last instruction.
KnownStacks::Found KnownStacks::answer(const Site& site, const RawStack& sample, std::uint64_t pc,
                                       Occasion occasion) {
  Found found{site.user.value, CallId::none, site.user.varies()};
  auto seen = syscalls_.find(site.id);
  Syscall syscall;
  if (seen == syscalls_.end()) {
    const std::optional<Syscall> fixed = symbolizer_.syscall_before(sample, pc);
    syscall = fixed.value_or(Syscall());
    seen = syscalls_.find(pc);
    // One instruction may serve for any call, as in syscall().
    if (seen != syscalls_.end() && seen->second.varies()) return found;
    found.borrowed = found.borrowed || (seen != syscalls_.end() && !fixed);
  }
  found.call = symbolizer_.call_of(sample, seen != syscalls_.end() ? seen->second.value : syscall);
  const std::uint64_t kind = kind_of(found.call, occasion);
  auto kernel = kernel_halves_.find(hash_of(site.id, kind));
  if (kernel == kernel_halves_.end()) kernel = kernel_halves_.find(hash_of(pc, kind));
  if (kernel != kernel_halves_.end()) {
    found.stack = join(site.user.value, kernel->second.value.kernel);
    found.borrowed = found.borrowed || kernel->second.often_varies();
  }
  // One call can wait for the disk, a lock or a journal, and the rare one may be the long one.
  found.borrowed = found.borrowed || occasion == TaskState::uninterruptible;
  return found;
}

StackId KnownStacks::complete(const RawStack& sample, const Symbolizer::Resolved& resolved) {
  if (sample.registers.empty() || Architecture::host() == nullptr) return StackId::none;
  const Registers registers = registers_of(sample);
  const StackHalves halves = split(resolved.stack);
  for (const CallId call : {resolved.call, CallId::none}) {
    const auto lender = lenders_.find(lender_key(registers, halves.kernel_names, call));
    if (lender != lenders_.end()) return join(lender->second, halves.kernel);
  }
  return StackId::none;
}

/// A read of a pipe and one of a socket differ in the kernel, and so do the operations on a futex.
std::uint64_t KnownStacks::kind_of(CallId id, Occasion occasion) const {
  const Call& call = catalog_.call(id);
  const std::string_view object = call.address != 0 ? "" : catalog_.name(call.object);
  const std::string_view kind =
      object.starts_with("anon_inode:") ? object : object.substr(0, object.find_first_of(": /"));
  return hash_of(number_of(occasion), call.syscall, call.operation, hash_text(kind));
}

StackHalves KnownStacks::split(StackId id) {
  const auto [entry, added] = halves_.try_emplace(id);
  if (!added) return entry->second;
  const Stack stack = catalog_.stack(id);
  const std::vector<FrameId> frames(stack.frames.begin(), stack.frames.end());
  const auto kernel = frames.begin() + static_cast<std::ptrdiff_t>(catalog_.count_user_frames(frames));
  StackHalves halves{catalog_.intern(Stack{std::span(frames.begin(), kernel), stack.quality}),
                     catalog_.intern(Stack{std::span(kernel, frames.end())})};
  for (const FrameId frame : std::span(kernel, frames.end()))
    halves.kernel_names = hash_of(halves.kernel_names, catalog_.frame(frame).function);
  return entry.value() = halves;
}

StackId KnownStacks::join(StackId user, StackId kernel) {
  const auto [entry, added] = joined_.try_emplace(std::uint64_t{raw(user)} << 32U | raw(kernel));
  if (!added) return entry->second;
  const Stack outer = catalog_.stack(user);
  std::vector<FrameId> frames(outer.frames.begin(), outer.frames.end());
  const std::span<const FrameId> inner = catalog_.stack(kernel).frames;
  frames.insert(frames.end(), inner.begin(), inner.end());
  return entry.value() = catalog_.intern(Stack{frames, outer.quality});
}

void KnownStacks::clear() {
  sites_.clear();
  syscalls_.clear();
  kernel_halves_.clear();
  lenders_.clear();
  halves_.clear();
  joined_.clear();
}

}  // namespace tsuite
