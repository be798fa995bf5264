#include "common/symbols/runtimes/java/pauses.hpp"

#include <algorithm>
#include <utility>

#include "common/base/value_in.hpp"

namespace tsuite::java {
namespace {

constexpr std::uint64_t largest_block = 256U << 10U;
constexpr std::size_t longest_counter_name = 64;
constexpr std::size_t most_causes = 64;
constexpr std::uint64_t ticks_in_a_second = 1'000'000'000;
/// Sums of counters below this cannot overflow.
constexpr std::uint64_t largest_count = 1ULL << 60U;

// The block has the layout of an hsperfdata file: a header, and then entries.
constexpr Field first_entry{24, 4};
constexpr Field entry_size{0, 4};
constexpr Field name_offset{4, 4};
constexpr Field value_offset{16, 4};
constexpr std::uint64_t smallest_entry = 20;

std::string_view text_of(std::string_view entry, Field offset) {
  return text_in(entry, offset.in(entry), longest_counter_name);
}

void add(Nanos& sum, std::uint64_t ticks) {
  sum = std::min(sum + Nanos(static_cast<std::int64_t>(ticks)), Nanos(largest_count));
}

std::uint32_t growth(std::uint64_t before, std::uint64_t after) {
  return static_cast<std::uint32_t>(after - std::min(before, after));
}

}  // namespace

Pauses::Pauses(Vm& vm) : vm_(vm), start_(vm.find("PerfMemory::_start")), top_(vm.find("PerfMemory::_top")) {}

std::optional<Pauses::Counters> Pauses::read_counters() const {
  const std::uint64_t start = vm_.get_static(start_);
  if (start == 0) return std::nullopt;
  const std::string block =
      vm_.process().bytes(start, std::min(vm_.get_static(top_) - start, largest_block)).value_or("");
  Counters counters;
  bool in_nanoseconds = false;
  for (std::uint64_t at = first_entry.in(block); at < block.size();) {
    std::string_view entry = std::string_view(block).substr(at);
    if (entry_size.in(entry) < smallest_entry) break;
    entry = entry.substr(0, entry_size.in(entry));
    at += entry.size();
    const std::string_view name = text_of(entry, name_offset);
    const std::uint64_t value =
        std::min(Field{value_offset.in(entry), sizeof value}.in(entry), largest_count);
    const bool of_collector = name.starts_with("sun.gc.collector.");
    if (of_collector && name.ends_with(".time")) add(counters.collecting, value);
    if (of_collector && name.ends_with(".invocations")) counters.collections += value;
    if (name == "sun.rt.safepointTime") add(counters.stopped, value);
    if (name == "sun.rt.safepoints") counters.safepoints = value;
    if (name == "sun.gc.lastCause") counters.cause = text_of(entry, value_offset);
    if (name == "sun.os.hrt.frequency") in_nanoseconds = value == ticks_in_a_second;
  }
  return in_nanoseconds ? std::optional(counters) : std::nullopt;
}

NameId Pauses::intern_cause(const std::string& cause) {
  Catalog& catalog = vm_.process().catalog();
  const auto known = std::ranges::find(causes_, cause, [&](NameId id) { return catalog.name(id); });
  if (known != causes_.end()) return *known;
  if (cause.empty() || cause == "No GC" || causes_.size() == most_causes) return catalog.intern("collection");
  return causes_.emplace_back(catalog.intern(cause));
}

// A pause is counted when it begins, and its time when it ends: the collector's a moment before the
// safepoint's.
void Pauses::read(Nanos now, std::vector<Event>& events) {
  const std::optional<Counters> counters = read_counters();
  if (!counters) return;
  const Nanos before = std::exchange(read_at_, now);
  if (!told_) told_ = counters;
  const Nanos stopped = std::min(counters->stopped - told_->stopped, now);
  if (stopped <= 0_ns) return;
  const Nanos collecting = std::clamp(counters->collecting - told_->collecting, 0_ns, stopped);
  const std::uint32_t collections = collecting > 0_ns ? growth(told_->collections, counters->collections) : 0;
  const std::uint32_t others = growth(told_->safepoints + collections, counters->safepoints);
  const Span span{std::max(before - stopped, 0_ns), now};
  if (collecting > 0_ns)
    events.push_back({.payload = RuntimePause{span, collecting, collections, intern_cause(counters->cause)}});
  if (stopped > collecting) events.push_back({.payload = RuntimePause{span, stopped - collecting, others}});
  told_->stopped = counters->stopped;
  told_->collecting += collecting;
  told_->collections += collections;
  told_->safepoints += collections + others;
}

}  // namespace tsuite::java
