#include "common/symbols/runtimes/java/turnover.hpp"

#include <algorithm>

namespace tsuite::java {
namespace {

constexpr Nanos between_readings = 2_ms;
/// A method gets its number when it joins the compiler's queue, and its place when it leaves.
constexpr Nanos longest_compilation = 1_s;
constexpr std::size_t longest_history = 1024;

}  // namespace

// Code that a thread was in is freed only after a search of the stacks that began later. The sweeper makes
// those up to Java 19, and the collector from then on.
Turnover::Turnover(RuntimeProcess& process)
    : process_(process),
      compiled_(process.symbol("_ZN13CompileBroker15_compilation_idE")),
      searches_(process.symbol("_ZN14NMethodSweeper11_traversalsE")) {
  if (!searches_) searches_ = process.symbol("_ZN9CodeCache9_gc_epochE");
  read();
}

std::uint32_t Turnover::counter(std::optional<std::uint64_t> address) const {
  return address ? process_.get<std::uint32_t>(*address).value_or(0) : 0;
}

void Turnover::read() {
  if (!readings_.empty() && monotonic_now() - read_at_ < between_readings) return;
  const std::uint32_t compiled = counter(compiled_);
  const std::uint32_t searches = counter(searches_);
  read_at_ = monotonic_now();
  if (!readings_.empty() && readings_.back().compiled == compiled && readings_.back().searches == searches)
    return;
  if (readings_.size() == longest_history) readings_.pop_front();
  readings_.push_back({read_at_, compiled, searches});
}

const Turnover::Reading& Turnover::reading_at(Nanos time) const {
  const auto after = std::ranges::upper_bound(readings_, time, {}, &Reading::time);
  return after == readings_.begin() ? *after : *std::prev(after);
}

bool Turnover::may_have_replaced(std::uint64_t compile_id, Nanos sampled_at) const {
  return compile_id > reading_at(sampled_at - longest_compilation).compiled &&
         counter(searches_) != reading_at(sampled_at).searches;
}

}  // namespace tsuite::java
