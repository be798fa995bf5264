#include "monitor/monitor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "monitor/why_periods.hpp"

namespace tsuite::monitor {
namespace {

/// A tenth of `why`'s: the metrics need the ends of chains, and not each thread along them.
constexpr std::size_t most_causes = 40'000;
/// Where waits are many, a sample of their chains divides the time among a few kinds as well as all would.
constexpr why::ChainWalker::Effort effort{.per_wait = 1, .most = 1 << 16};

/// Gathers the periods' stacks, and sends them on at the profiles' own interval.
class ProfileMaker {
 public:
  ProfileMaker(Timeline& timeline, const Settings& settings, Outlets& outlets)
      : timeline_(timeline),
        outlets_(outlets),
        interval_(settings.profiles->interval),
        profiles_(timeline, settings.grouping),
        periods_(
            timeline,
            [&] { return std::make_unique<offcpu::StackTimesAnalysis>(timeline, ServiceProfiles::analysis); },
            [this](offcpu::StackTimesAnalysis& analysis, Span window) {
              profiles_.add(analysis.result(), window);
              if (profiles_.length() >= interval_) send();
            }) {
    timeline.add(periods_);
  }

  void send() { outlets_.send(profiles_.take(), timeline_.info().hostname); }

 private:
  const Timeline& timeline_;
  Outlets& outlets_;
  Nanos interval_;
  ServiceProfiles profiles_;
  Periodic<offcpu::StackTimesAnalysis> periods_;
};

}  // namespace

Monitor::Monitor(Settings settings, Log log)
    : settings_(std::move(settings)),
      log_(std::move(log)),
      metrics_(settings_.grouping),
      outlets_(settings_, log_) {
  if (const auto address = outlets_.address()) log_(fmt::format("serving http://{}/metrics", *address));
}

void Monitor::watch(Session& session) {
  Timeline& timeline = session.timeline();
  ++sessions_;
  reported_ = {};
  publish();
  DelayCounts delays(timeline);
  std::optional<WhyPeriods> periods;
  std::optional<ProfileMaker> profiles;
  std::optional<IncidentWatch> incidents;
  if (settings_.listen || settings_.textfile) {
    timeline.add(delays);
    periods.emplace(
        timeline,
        why::Settings{
            .most_causes = most_causes, .short_stalls = false, .idle_causes = false, .effort = effort},
        [&](const why::WhyResult& result, const sched::Blame& blame) {
          end_period(timeline, sum_period(timeline, settings_.grouping.by, result, blame, delays));
        });
    periods->ignore_other_cpus();  // No metric tells of them.
  }
  if (settings_.profiles) profiles.emplace(timeline, settings_, outlets_);
  if (IncidentLog* log = outlets_.incidents()) incidents.emplace(session, *log);

  Nanos noted;
  for (auto events = session.next(); !events.empty(); events = session.next()) {
    timeline.feed(events);
    if (incidents) incidents->add(events);
    // Metrics note the doubts at the end of each period.
    if (periods || timeline.now() - noted < settings_.interval) continue;
    if (std::exchange(noted, timeline.now()) != 0_ns) note_doubts(timeline.summary());
  }
  timeline.finish();
  if (incidents) incidents->finish();
  if (profiles) profiles->send();
  note_doubts(timeline.summary());
}

void Monitor::end_period(const Timeline& timeline, const PeriodSums& sums) {
  metrics_.add(sums);
  note_doubts(timeline.summary());
  publish();
}

// A trace's counts only grow, so what is new is the difference.
void Monitor::note_doubts(const TraceSummary& trace) {
  lost_events_ += trace.lost_events - reported_.lost_events;
  for (const Warning& warning : trace.warnings) {
    const auto before = std::ranges::find(reported_.warnings, warning.name, &Warning::name);
    const bool is_new = before == reported_.warnings.end();
    doubts_[warning.name] += is_new ? std::max<std::uint64_t>(warning.count, 1)
                                    : warning.count - std::min(warning.count, before->count);
    if (!warning.minor && logged_doubts_.insert(warning.name).second) log_("warning: " + warning.text());
  }
  reported_ = trace;
}

void Monitor::publish() {
  Exposition out;
  metrics_.write(out);
  out.counter("tsuite_lost_events_total", "Events that the kernel dropped. The time around them is unknown.");
  out.add("", lost_events_);
  out.counter("tsuite_warnings_total", "Reasons to trust the results less, by the name of the warning.");
  for (const auto& [name, count] : doubts_) out.add(label_text({{"warning", group_name(name)}}), count);
  out.counter("tsuite_trace_starts_total", "How often the trace has begun: once, and again to free memory.");
  out.add("", sessions_);
  out.gauge("tsuite_last_update_timestamp_seconds", "When these metrics were brought up to date.");
  out.add("", read_clock(CLOCK_REALTIME));
  outlets_.publish(out.text());
}

}  // namespace tsuite::monitor
