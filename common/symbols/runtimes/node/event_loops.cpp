#include "common/symbols/runtimes/node/event_loops.hpp"

#include <array>
#include <utility>

#include "common/event/loop_turn.hpp"

namespace tsuite::node {
namespace {

/// The words of a uv_loop_t, which are fixed for all of libuv 1.
constexpr std::size_t descriptor_word = 8;
constexpr std::size_t wakeup_loop_word = 23;  // its own wakeup handle points back to it
constexpr std::size_t wakeup_type_word = 24;
constexpr std::size_t clock_word = 68;
constexpr std::uint32_t async_handle = 1;

constexpr std::size_t most_loops = 256;
constexpr Nanos shortest_told = 25_ms;
constexpr Nanos clock_step = 1_ms;

}  // namespace

std::optional<EventLoops::Reading> EventLoops::read_loop(std::uint64_t address) {
  const auto words = process_.get<std::array<std::uint64_t, clock_word + 1>>(address);
  if (!words || (*words)[wakeup_loop_word] != address ||
      static_cast<std::uint32_t>((*words)[wakeup_type_word]) != async_handle)
    return std::nullopt;
  return Reading{static_cast<std::int32_t>((*words)[descriptor_word]), (*words)[clock_word]};
}

bool EventLoops::add(LocalTid thread, std::uint64_t address) {
  if (loops_.size() == most_loops || !read_loop(address)) return false;
  loops_.try_emplace(thread, Loop{.address = address});
  return true;
}

std::optional<RuntimePause> EventLoops::follow(LocalTid thread, Loop& loop, Reading reading, Nanos now) {
  const std::optional<Nanos> before = std::exchange(loop.read_at, now);
  if (!before || reading.clock != loop.clock) {
    const bool past = reading.clock <= static_cast<std::uint64_t>(now.count() / clock_step.count());
    const Nanos set_at = past ? clock_step * static_cast<std::int64_t>(reading.clock) : now;
    // In a time namespace the loop's clock is not the trace's.
    const bool fits = before && set_at + clock_step * 2 >= *before;
    loop = {
        .address = loop.address, .clock = reading.clock, .read_at = now, .untold_from = fits ? set_at : now};
  }
  if (!before) return RuntimePause{.span = {now, now}};
  if (loop.polling || (!loop.told && now - loop.untold_from < shortest_told)) return std::nullopt;
  loop.polling = is_polling_(thread, reading.descriptor);
  if (loop.polling) return std::nullopt;
  const Span span{std::exchange(loop.untold_from, now), now};
  return RuntimePause{
      .span = span, .paused = span.length(), .pauses = std::exchange(loop.told, true) ? 0U : 1U};
}

void EventLoops::read(Nanos now, std::vector<Event>& events) {
  for (auto entry = loops_.begin(); entry != loops_.end();) {
    auto& [thread, loop] = *entry;
    const auto reading = read_loop(loop.address);
    if (auto part = reading ? follow(thread, loop, *reading, now) : std::nullopt) {
      part->cause = process_.catalog().intern(loop_turn_cause);
      events.push_back({.tid = Tid{raw(thread)}, .payload = *part});
    }
    entry = reading ? std::next(entry) : loops_.erase(entry);
  }
}

}  // namespace tsuite::node
