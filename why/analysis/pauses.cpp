#include "why/analysis/pauses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/text.hpp"
#include "common/frames/java_names.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t most_pause_names = 256;
constexpr double notable_pause_share = 0.1;
/// Threads are held for a little longer than the JVM counts, as it must wake its own first.
constexpr std::int64_t longest_overhang = 2;

void add_to(std::map<std::string, Nanos>& sums, std::string_view name, Nanos time) {
  if (sums.size() < most_pause_names || sums.contains(std::string(name))) sums[std::string(name)] += time;
}

/// The name that has at least half of the time; empty if none has.
std::string chief(const std::map<std::string, Nanos>& sums) {
  Nanos whole;
  for (const auto& [name, time] : sums) whole += time;
  const auto found = std::ranges::find_if(sums, [&](const auto& sum) { return sum.second * 2 >= whole; });
  return found == sums.end() ? "" : found->first;
}

bool mostly_collecting(const PauseTotals& totals) { return totals.collecting >= totals.other; }

}  // namespace

bool is_pause(const Place& place) {
  return place.lock == LockKind::barrier && (place.object == jvm_safepoint || place.object == jvm_operation);
}

void Pauses::on_event(const Event& event) {
  const RuntimePause* pause = event.as<RuntimePause>();
  const Thread* thread = pause != nullptr ? timeline_.find(event.tid) : nullptr;
  if (thread == nullptr) return;
  const Nanos time = std::min(pause->paused, pause->span.within(timeline_.window()).length());
  if (time <= 0_ns) return;
  Process& process = processes_[thread->process_key()];
  process.counted_until = event.time;
  if (pause->cause == NameId::none) {
    process.counted.other += time;
    return;
  }
  process.counted.collecting += time;
  process.counted.collections += pause->pauses;
  add_to(process.causes, timeline_.catalog().name(pause->cause), time);
}

// The waits of one pause all end together, and so come one after another.
void Pauses::add_wait(const Wait& wait, const Place& place) {
  if (!is_pause(place) || wait.blocked.empty()) return;
  Process& process = processes_[wait.thread->process_key()];
  const Span span = wait.blocked;
  if (span.begin > process.latest.end) {
    process.earlier += std::exchange(process.latest, span).length();
    ++process.stretches;
  } else if (span.end >= process.latest.begin) {
    process.latest = {std::min(process.latest.begin, span.begin), std::max(process.latest.end, span.end)};
  }
  if (wait.open_end && wait.queued.empty() && span.end >= timeline_.window().end)
    process.unfinished = std::max(process.unfinished, span.end - std::max(span.begin, process.counted_until));
  if (place.object == jvm_operation && !place.site.in_kernel && !place.site.functions.empty())
    add_to(process.askers, place.site.functions.front(), span.length());
}

std::optional<Obstacle> Pauses::behind(const Thread& thread, const Place& place) const {
  if (!is_pause(place)) return std::nullopt;
  static const Process unseen;
  const auto found = processes_.find(thread.process_key());
  const Process& process = found != processes_.end() ? found->second : unseen;
  PauseTotals totals = process.counted;
  totals.stopped = process.earlier + process.latest.length();
  totals.counted = totals.collecting + totals.other > 0_ns;
  return Obstacle{.kind = FindingKind::gc,
                  .object = thread.shown_pid() ? fmt::format("JVM {}", *thread.shown_pid()) : "JVM",
                  .words = words_for(process, totals),
                  .advice = advice_for(process),
                  .estimated = !totals.counted,
                  .pauses = totals};
}

std::string Pauses::words_for(const Process& process, const PauseTotals& totals) {
  if (!totals.counted) {
    return fmt::format("the JVM's pauses, for garbage collection or other work: about {} took {}",
                       process.stretches, format_duration(totals.stopped));
  }
  const Nanos paused = totals.collecting + totals.other;
  const std::string cause = chief(process.causes);
  const std::string collections =
      fmt::format("{} took {}{}", counted(totals.collections, "collection"),
                  format_duration(totals.collecting), cause.empty() ? "" : " (" + cause + ")");
  std::string words = mostly_collecting(totals)
                          ? "garbage collection: " + collections
                          : "the JVM's safepoints: " + format_duration(totals.other) +
                                " went to reaching them and to work other than collection";
  if (ratio(std::min(totals.collecting, totals.other), paused) >= notable_pause_share) {
    words += mostly_collecting(totals) ? fmt::format(", and reaching safepoints and other work at them {}",
                                                     format_duration(totals.other))
                                       : ", and " + collections;
  }
  if (ratio(process.unfinished, paused) >= notable_pause_share)
    words += fmt::format(", and a pause had not ended after {}", format_duration(process.unfinished));
  if (totals.stopped > (paused + process.unfinished) * longest_overhang) {
    words = fmt::format("waiting for the JVM, {} in all, of which only {} was in pauses",
                        format_duration(totals.stopped), format_duration(paused));
  }
  return words;
}

std::string Pauses::advice_for(const Process& process) {
  const std::string asker = chief(process.askers);
  const std::string asked = asker.empty() ? "" : fmt::format("Most of it was set off in {}. ", asker);
  if (chief(process.causes) == "System.gc()")
    return asked + "Do not call System.gc(), or run with -XX:+ExplicitGCInvokesConcurrent.";
  if (!mostly_collecting(process.counted))
    return asked + "-Xlog:safepoint names each operation, and -Xlog:gc shows allocations that stalled.";
  return asked +
         "Allocate or keep less, give the heap more room, or use a collector with shorter pauses; "
         "-Xlog:gc*,safepoint shows each one.";
}

}  // namespace tsuite::why
