#include "common/capture/stream/limit_scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/linux/proc.hpp"

namespace tsuite {
namespace {

constexpr Nanos usual_interval = 1_s;
constexpr Nanos frugal_round_interval = 2500_ms;
/// After the first round, which comes before the window, only this many are looked up in each.
constexpr std::size_t most_lookups = 256;
/// A process is put in its cgroups as it starts, and seldom moves after that.
constexpr std::size_t readings_to_settle = 2;
constexpr std::size_t frugal_lookups_of_settled = 16;

}  // namespace

LimitScanner::LimitScanner(CaptureState& state) : state_(state) {
  if (state.plan.features.has(Feature::limits)) limits_.emplace(state.kernel);
}

void LimitScanner::read(bool now_or_never) {
  const Nanos began = state_.kernel.now();
  if (!limits_ || (began < next_reading_ && !now_or_never)) return;
  ++round_;
  update_processes();
  read_groups();
  std::erase_if(processes_, [](const auto& entry) { return !entry.second.alive; });
  // However many cgroups there are, this takes at most a fiftieth of a CPU.
  next_reading_ = began + std::max(interval_, (state_.kernel.now() - began) * 50);
  // The first come sooner, for a command that enters a cgroup and is soon over.
  interval_ = std::min(interval_ * 2, state_.plan.frugal ? frugal_round_interval : usual_interval);
}

// One that has exited keeps its cgroups for a last reading.
void LimitScanner::update_processes() {
  for (auto& entry : processes_) entry.second.alive = false;
  std::vector<std::pair<std::size_t, LocalTid>> stalest;
  for (const LocalTid pid : list_processes(state_.kernel)) {
    if (!state_.follows(pid)) continue;
    Process& process = processes_[pid];
    process.alive = true;
    stalest.emplace_back(process.readings < readings_to_settle ? process.readings : process.read_in, pid);
  }
  std::ranges::sort(stalest);
  if (round_ > 1 && stalest.size() > most_lookups) stalest.resize(most_lookups);
  std::size_t settled = 0;
  for (const auto& entry : stalest) {
    Process& process = processes_[entry.second];
    if (state_.plan.frugal && process.readings >= readings_to_settle && ++settled > frugal_lookups_of_settled)
      continue;
    ++process.readings;
    process.read_in = round_;
    // In v1 a zombie shows the root of each hierarchy.
    auto text = state_.kernel.read_file(fmt::format("/proc/{}/cgroup", raw(entry.second)));
    if (text && *text != process.membership && any_process_alive({entry.second}, state_.kernel))
      process.membership = std::move(*text);
  }
}

void LimitScanner::read_groups() {
  std::map<std::string_view, std::vector<LocalTid>> alike;
  for (const auto& [pid, process] : processes_) alike[process.membership].push_back(pid);
  const auto earlier = std::exchange(members_, {});
  for (const auto& [membership, pids] : alike) {
    for (const CgroupLimits::Group& group : limits_->groups_over(membership)) append(members_[group], pids);
  }
  for (const auto& entry : earlier) {
    if (!members_.contains(entry.first)) limits_->forget(entry.first);
  }

  std::vector<std::pair<Event, const std::vector<LocalTid>*>> readings;
  for (const auto& [group, pids] : members_) {
    for (const LimitStat& limit : limits_->read(group, state_.catalog))
      readings.emplace_back(Event{.time = state_.kernel.now(), .payload = limit}, &pids);
  }
  for (auto& [event, pids] : readings) {
    const std::size_t share = std::clamp<std::size_t>(most_events / readings.size(), 1, pids->size());
    for (std::size_t turn = round_ * share; turn < (round_ + 1) * share; ++turn) {
      event.tid = state_.known.stream_id((*pids)[turn % pids->size()]);
      state_.merger.add(event);
    }
  }
}

}  // namespace tsuite
