#include "common/capture/stream/command_lines.hpp"

#include <algorithm>

#include "common/base/limits.hpp"
#include "common/base/ranges.hpp"

namespace tsuite {
namespace {

/// The catalog never forgets a name, and a flight recorder may run for weeks.
constexpr std::size_t most_bytes = 32 * limits::mib;

}  // namespace

void CommandLineMatcher::insert_into(std::vector<Event>& events) {
  for (std::size_t index = 0; index < events.size(); ++index) {
    const Nanos time = events[index].time;
    for (; !readings_.empty() && readings_.front().taken.end < time; readings_.pop_front()) {
      if (const std::optional<Event> line = event_of(readings_.front(), time))
        events.insert(events.begin() + static_cast<std::ptrdiff_t>(index++), *line);
    }
    follow(events[index]);
  }
}

void CommandLineMatcher::follow(const Event& event) {
  // An exec renames its thread before it puts the new arguments in place, and is traced after that.
  const ThreadInfo* facts = event.as<ThreadInfo>();
  const bool renamed =
      facts != nullptr && facts->comm != NameId::none && facts->role == ThreadInfo::Role::unknown;
  if (event.as<Exec>() != nullptr) {
    programs_[known_.local_id(event.tid)] = {event.tid, event.time};
  } else if (renamed || event.as<Rename>() != nullptr || event.as<Exit>() != nullptr) {
    programs_.erase(known_.local_id(event.tid));
  } else if (event.as<Lost>() != nullptr) {
    programs_.clear();
  }
}

std::optional<Event> CommandLineMatcher::event_of(const ArgumentReading& reading, Nanos time) {
  const auto program = programs_.find(reading.pid);
  if (reading.text.empty() || bytes_ > most_bytes || program == programs_.end() ||
      program->second.since > reading.taken.begin) {
    return std::nullopt;
  }
  const NameId text = catalog_.intern(reading.text);
  if (text > newest_name_) bytes_ += reading.text.size();
  newest_name_ = std::max(newest_name_, text);
  return Event{.time = time, .tid = program->second.tid, .payload = CommandLine{text}};
}

void CommandLineReader::start(const std::vector<ProcThread>& threads) {
  if (!state_.plan.features.has(Feature::command_lines)) return;
  Target watched = state_.target;
  std::vector<LocalTid> pids;
  for (const ProcThread& thread : threads) {
    const bool chosen = watched.everything() || state_.known.is_target(thread.tid);
    if (chosen && !thread.kernel && (pids.empty() || pids.back() != thread.pid)) pids.push_back(thread.pid);
  }
  // -t names threads, not their offspring.
  if (!watched.everything() && watched.tids.empty()) append(watched.pids, pids);
  std::erase(pids, state_.launching);  // Its arguments are still the tracer's.
  for (const LocalTid pid : pids) matcher_.add_running(pid);
  watcher_ = std::make_shared<ExecWatcher>(state_.kernel, std::move(watched), std::move(pids));
}

void CommandLineReader::insert_into(std::vector<Event>& events) {
  if (!watcher_) return;
  for (ArgumentReading& reading : watcher_->take()) matcher_.add(std::move(reading));
  matcher_.insert_into(events);
  for (const Event& event : events) {
    if (event.as<Exit>() != nullptr) watcher_->forget(state_.known.local_id(event.tid));
  }
}

}  // namespace tsuite
