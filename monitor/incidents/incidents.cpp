#include "monitor/incidents/incidents.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "common/base/error.hpp"
#include "common/render/report/fields.hpp"
#include "monitor/groups.hpp"
#include "monitor/incidents/diagnosis.hpp"
#include "monitor/wall_clock.hpp"

namespace tsuite::monitor {
namespace {

constexpr std::uint64_t most_recording_bytes = std::uint64_t{8} << 20U;
/// One holder stalls many threads at once. Of the stalls in this time, only the longest is kept.
constexpr Nanos quiet_time = 2_s;
/// A wait this long is reported without waiting for its end.
constexpr Nanos longest_open_wait = 2_s;

Json describe(const Timeline& timeline, const why::StallWatch::Stall& stall, Nanos time) {
  const std::string_view cgroup = timeline.catalog().name(stall.cgroup);
  Fields fields;
  fields.add("time", utc_text(time)).add("hostname", Cell::known(timeline.info().hostname));
  fields.merge(thread_fields(stall.thread)).add("cgroup", Cell::known(cgroup));
  for (const auto& [name, value] : identity_labels(cgroup)) fields.add(name, value);
  return fields.add("begin_ns", stall.span.begin)
      .add("ns", stall.span.length())
      .add("ended", stall.ended)
      .json();
}

}  // namespace

IncidentLog::IncidentLog(const IncidentSettings& settings, Log log)
    : settings_(settings),
      limit_(settings.most_an_hour),
      archive_(settings.folder, "stall", ".data"),
      worker_("tsuite-stalls", most_recording_bytes, std::move(log)) {}

// A reader that has stopped must hold up neither the next recording nor the monitor's exit.
bool IncidentLog::print(const std::string& line) {
  constexpr int patience_ms = 2000;
  const std::string text = (mid_line_ ? "\n" : "") + line + "\n";
  for (std::size_t at = 0; at < text.size(); at += PIPE_BUF) {
    pollfd output{STDOUT_FILENO, POLLOUT, 0};
    errno = ETIMEDOUT;
    if (poll(&output, 1, patience_ms) <= 0 || !write_all(STDOUT_FILENO, text.substr(at, PIPE_BUF)))
      return false;
    mid_line_ = at + PIPE_BUF < text.size();
  }
  return true;
}

bool IncidentLog::admit(Nanos now, const why::StallWatch::Stall& stall) {
  const bool admitted = limit_.admit(now, stall.span.length());
  skipped_ += admitted ? 0 : 1;
  return admitted;
}

void IncidentLog::add(const Timeline& timeline, const why::StallWatch::Stall& stall, std::string recording) {
  const Nanos time = wall_time_of(timeline, stall.span.begin);
  const std::size_t size = recording.size();
  auto keep = [this, time, thread = stall.thread, facts = describe(timeline, stall, time),
               bytes = std::move(recording)] {
    const std::string path = archive_.add(time, thread.comm.value_or("unknown"), bytes);
    const LocalTid tid = thread.tid && !thread.host_ids ? LocalTid{*thread.tid} : LocalTid::none;
    Json line = facts;
    line.set("recording", path).merge(diagnose(path, tid));
    if (!print(line.dump()))
      throw errno_error(fmt::format("cannot write the finding of {} to standard output", path));
  };
  worker_.post({std::move(keep), size});
}

IncidentWatch::IncidentWatch(Session& session, IncidentLog& log)
    : session_(session),
      log_(log),
      info_(session.info()),
      recorder_(info_, session.catalog(), log.settings().last,
                std::min(most_recording_bytes, log.settings().folder.most_bytes / 2)),
      watch_(session.timeline(), {.hold_up = log.settings().stall, .patience = longest_open_wait}) {
  info_.target = session.timeline().scope().target;
  info_.shown_cpus = session.timeline().scope().cpus;
  session.timeline().add(watch_);
}

void IncidentWatch::add(std::span<const Event> events) {
  recorder_.add(events);
  if (watch_.has_stall() && events.back().time >= quiet_until_) save();
}

void IncidentWatch::finish() {
  if (watch_.has_stall()) save();
}

void IncidentWatch::save() {
  const Timeline& timeline = session_.timeline();
  const why::StallWatch::Stall stall = watch_.take_stall();
  quiet_until_ = timeline.now() + std::min(quiet_time, log_.settings().last / 4);
  if (!log_.admit(timeline.now(), stall)) return;
  info_.features = session_.info().features;
  const Nanos begin = std::max(timeline.extent().begin, timeline.now() - log_.settings().last);
  info_.wall_time = wall_time_of(timeline, begin).count() / (1_s).count();
  std::string bytes;
  recorder_.save([&](std::string_view part) { bytes += part; }, stall.marker(info_));
  log_.add(timeline, stall, std::move(bytes));
}

}  // namespace tsuite::monitor
