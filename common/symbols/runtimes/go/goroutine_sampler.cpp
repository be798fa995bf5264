#include "common/symbols/runtimes/go/goroutine_sampler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "common/symbols/elf/binary.hpp"

namespace tsuite::go {
namespace {

// What a round may read.
constexpr std::size_t sweep_reads = 12;
constexpr std::size_t whole_sweep_reads = 65'536;
constexpr std::size_t lively_reads = 32;
constexpr std::size_t stacks_of_lock_shape = 8;
constexpr std::size_t stacks_of_other_shape = 2;
constexpr std::size_t most_strata = 2048;
/// Records are allocated side by side, so one call can bring dozens.
constexpr std::uint64_t longest_read = 16U << 10U;
constexpr std::uint64_t longest_stack = 16U << 10U;

constexpr std::uint8_t reads_while_still = 25;
/// Goroutines are taken for lively at first sight, until this many have had their shape.
constexpr std::uint32_t crowd = 64;
constexpr std::size_t most_shapes = 16'384;

}  // namespace

GoroutineSampler::GoroutineSampler(RuntimeProcess& process, const GoProgram& program, GoroutineList& list)
    : process_(process), list_(list), stacks_(process, program) {}

void GoroutineSampler::take(Nanos now, bool whole, std::vector<Event>& events) {
  for (const std::uint64_t address : list_.additions())
    entries_.push_back(
        {.address = address, .last_read = last_round_.value_or(now), .was_there = !last_round_});
  if (!last_round_) first_round_ = now;
  last_round_ = now;
  if (first_shapes_.size() > most_shapes) first_shapes_.clear();
  if (last_stacks_.size() > most_shapes) last_stacks_.clear();
  sweep(now, whole);
  read_lively(now);
  phase_ = std::fmod(phase_ + std::numbers::phi, 1);
  for (const auto& [key, stratum] : strata_) report(key, stratum, events);
  strata_.clear();
}

void GoroutineSampler::sweep(Nanos now, bool whole) {
  std::size_t left = entries_.size();
  for (std::size_t reads = whole ? whole_sweep_reads : sweep_reads; reads > 0 && left > 0; --reads) {
    if (next_ == entries_.size()) next_ = 0;
    const std::size_t count = read_neighbours(next_, std::min(left, entries_.size() - next_), now);
    next_ += count;
    left -= count;
  }
}

/// Returns how many it has read: one at least.
std::size_t GoroutineSampler::read_neighbours(std::size_t first, std::size_t most, Nanos now) {
  const std::uint64_t base = entries_[first].address;
  const auto offset = [&](std::size_t index) { return entries_[index].address - base; };
  std::size_t end = first + 1;
  while (end < first + most && offset(end) < longest_read &&
         offset(end) >= offset(end - 1) + list_.record_size())
    ++end;
  buffer_.resize(offset(end - 1) + list_.record_size());
  const std::string_view copy(buffer_.data(),
                              process_.read(base, std::as_writable_bytes(std::span(buffer_))));
  for (std::size_t index = first; index < end; ++index)
    count(index, list_.decode(entries_[index].address, copy.substr(std::min(offset(index), copy.size()))),
          now);
  return end - first;
}

void GoroutineSampler::read_lively(Nanos now) {
  for (std::size_t left = std::min(lively_.size(), lively_reads); left > 0; --left) {
    const std::size_t index = lively_.front();
    lively_.pop_front();
    Entry& entry = entries_[index];
    if (entry.last_read != now) count(index, list_.read(entry.address), now);
    if (--entry.extra_reads > 0) lively_.push_back(index);
  }
}

void GoroutineSampler::count(std::size_t index, const std::optional<Goroutine>& goroutine, Nanos now) {
  Entry& entry = entries_[index];
  const Nanos weight = now - std::exchange(entry.last_read, now);
  const bool is_new = std::exchange(entry.is_new, false);
  if (!goroutine || goroutine->state == Goroutine::State::dead) return;
  const auto turn = static_cast<std::uint32_t>(goroutine->turn);
  const bool same_turn = std::exchange(entry.turn, turn) == turn;
  if (is_new ? ++first_shapes_[goroutine->shape] <= crowd : !same_turn) {
    if (entry.extra_reads == 0) lively_.push_back(index);
    entry.extra_reads = reads_while_still;
  }
  if (!goroutine->has_stack() || weight <= 0_ns) return;
  const int scale = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(weight.count()))) / 2;
  const StratumKey key{goroutine->shape, is_new ? entry.was_there : same_turn,
                       now - weight == first_round_ ? 0 : scale};
  if (strata_.size() == most_strata && !strata_.contains(key)) return;
  Stratum& stratum = strata_[key];
  stratum.members.push_back({entry.address, weight});
  stratum.weight += weight;
}

/// The goroutine is not stopped, so a copy counts only if it is in the same wait before and after.
std::optional<ParkedStack> GoroutineSampler::read_stack(std::uint64_t address, std::uint64_t shape) {
  const std::optional<Goroutine> before = list_.read(address);
  if (!before || !before->has_stack() || before->shape != shape) return std::nullopt;
  const std::optional<std::string> copy = process_.bytes(
      before->stack_pointer, std::min(before->stack_end - before->stack_pointer, longest_stack));
  const std::optional<Goroutine> after = list_.read(address);
  if (!copy || !after || after->turn != before->turn || after->stack_pointer != before->stack_pointer)
    return std::nullopt;
  return stacks_.unwind(*before, *copy);
}

/// Each with the time that it was picked for. The picks are evenly spaced along the members' weights.
std::vector<GoroutineSampler::Pick> GoroutineSampler::pick_stacks(const StratumKey& key,
                                                                  const Stratum& stratum) {
  // A short wait must not take the stack of a long one that only has its shape.
  const std::uint64_t kind = hash_of(key.shape, key.unmoved);
  const auto known = last_stacks_.find(kind);
  const std::size_t most =
      known == last_stacks_.end() || known->second.has_locks ? stacks_of_lock_shape : stacks_of_other_shape;
  const bool all = stratum.members.size() <= most;
  const Nanos spacing = stratum.weight / static_cast<std::int64_t>(most) + 1_ns;
  Nanos next_pick = fraction_of(spacing, phase_);
  Nanos passed;
  std::vector<Pick> picks;
  for (const Member& member : stratum.members) {
    Nanos weight = all ? member.weight : 0_ns;
    for (passed += member.weight; !all && next_pick < passed; next_pick += spacing) weight += spacing;
    const auto parked = weight > 0_ns ? read_stack(member.address, key.shape) : std::nullopt;
    if (!parked) continue;
    LastStack& last = last_stacks_[kind];
    last = {*parked, last.has_locks || is_lock(parked->wait)};
    const auto same = std::ranges::find(picks, *parked, &Pick::parked);
    (same == picks.end() ? picks.emplace_back(Pick{*parked}) : *same).weight += weight;
  }
  // Short waits are over by the time that their stacks are read, and must not count for less.
  if (const auto last = last_stacks_.find(kind); picks.empty() && last != last_stacks_.end())
    picks.push_back({last->second.parked, stratum.weight});
  return picks;
}

void GoroutineSampler::report(const StratumKey& key, const Stratum& stratum, std::vector<Event>& events) {
  const std::vector<Pick> picks = pick_stacks(key, stratum);
  Nanos picked;
  for (const Pick& pick : picks) picked += pick.weight;
  for (const auto& [parked, weight] : picks) {
    if (parked.left_out) continue;
    const double share = ratio(weight, picked);
    const auto tasks = static_cast<std::uint32_t>(
        std::max(1.0, std::round(share * static_cast<double>(stratum.members.size()))));
    events.push_back({.stack = parked.stack,
                      .payload = TaskSample{.object = parked.object,
                                            .weight = fraction_of(stratum.weight, share),
                                            .tasks = tasks,
                                            .unmoved = key.unmoved ? tasks : 0,
                                            .reason = process_.catalog().intern(wait_name(parked.wait)),
                                            .name = name_of(parked.object)}});
  }
}

NameId GoroutineSampler::name_of(std::uint64_t object) {
  Binary* binary = object == 0 ? nullptr : process_.binary();
  const std::string name = binary == nullptr ? "" : binary->variable_at(object - process_.loaded(0));
  return name.empty() ? NameId::none : process_.catalog().intern(name);
}

}  // namespace tsuite::go
