#include "cli/record/input.hpp"

#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/event_spelling.hpp"

namespace tsuite::cli {
namespace {

/// When SIGUSR2 last came; 0 once it has been answered.
std::atomic<std::int64_t> requested = 0;

void catch_requests() {
  monotonic_now();  // Its first call reads a file, which a handler must not.
  struct sigaction action {};
  action.sa_handler = [](int) { requested = monotonic_now().count(); };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR2, &action, nullptr);
}

}  // namespace

TraceInfo info_to_record(Session& session) {
  const Scope& scope = session.timeline().scope();
  TraceInfo info = session.info();
  if (const Target& named = scope.target; !session.live() && !named.everything()) {
    info.target = named;
    info.target_is_command = info.target_is_command && named.pids == session.info().target.pids;
  }
  if (!scope.cpus.empty()) info.shown_cpus = scope.cpus;
  return info;
}

RecordingInput::RecordingInput(const Arguments& arguments, const RecordSettings& settings, bool to_stream)
    : feeds_timeline_(settings.watches_stalls()), sampling_(settings.plan.sampling) {
  catch_requests();
  if (to_stream) standard_output_.emplace(Output::Settings{});
  session_.emplace(arguments, settings.plan, standard_output_ ? &*standard_output_ : nullptr);
}

std::span<const Event> RecordingInput::next() {
  const std::span<const Event> events = session_->next();
  Timeline& timeline = session_->timeline();
  if (!events.empty()) reached_ = events.back().time;
  info_ = info_to_record(*session_);
  if (feeds_timeline_) timeline.feed(events);
  for (const Event& event : events) {
    if (const auto* sample = event.as<CpuSample>()) counter_ = sample->counter;
  }
  return events;
}

bool RecordingInput::take_request() {
  std::int64_t when = requested;
  if (when == 0 || (session_->live() && reached_ < Nanos(when))) return false;
  return requested.compare_exchange_strong(when, 0);
}

std::string RecordingInput::describe(const std::string& name, const recording::Contents& contents,
                                     std::uint64_t size) {
  std::string text =
      fmt::format("wrote {}: {}, {}, {}", name, format_duration(contents.window.value_or(Span{}).length()),
                  counted(contents.events, "event"), format_bytes(size));
  if (!session_->live() || !info_.features.has(Feature::cpu_samples)) return text;
  if (counter_ == NameId::none) return text + "; no CPU sample was taken";
  if (sampling_.counters.size() > 1 || EventSpelling(session_->catalog().name(counter_)).is_probe())
    return text + "; sampled " + join(sampling_.counters, ", ");
  return text + fmt::format("; sampled {} at {} Hz", session_->catalog().name(counter_), sampling_.frequency);
}

}  // namespace tsuite::cli
