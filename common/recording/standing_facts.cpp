#include "common/recording/standing_facts.hpp"

#include <algorithm>

namespace tsuite::recording {
namespace {

bool is_socket(const Event& event) { return event.as<SocketInfo>() != nullptr; }

}  // namespace

void StandingFacts::on_event(const Event& event) {
  std::visit(
      Overloaded{
          [&](const CgroupStat& reading) { keep(event, raw(reading.cgroup)); },
          [&](const CpuTimes&) { keep(event, event.cpu); },
          [&](const CommandLine&) { keep(event, 0); },
          [&](const Exec&) {
            if (const Thread* thread = timeline_.find(event.tid))
              facts_.erase({Event{.payload = CommandLine{}}.payload.index(), thread->process_key(), 0, 0});
          },
          [&](const SocketInfo& reading) { keep(event, raw(reading.socket)); },
          [&](const LimitStat& reading) {
            keep(event, std::uint64_t{raw(reading.cgroup)} << 8U | raw(reading.kind), reading.device);
          },
          [](const auto&) {},
      },
      event.payload);
}

void StandingFacts::keep(const Event& event, std::uint64_t subject, std::uint32_t part) {
  const Thread* thread = timeline_.find(event.tid);
  if (thread == nullptr && event.tid > Tid::idle) return;
  const Key key{event.payload.index(), thread != nullptr ? thread->process_key() : Tid::none, subject, part};
  const bool added = facts_.insert_or_assign(key, event).second;
  if (added && is_socket(event) && ++sockets_ > most_sockets) drop_older_sockets();
}

void StandingFacts::drop_older_sockets() {
  std::vector<std::pair<Nanos, Key>> by_age;
  for (const auto& [key, event] : facts_) {
    if (is_socket(event)) by_age.emplace_back(event.time, key);
  }
  std::ranges::sort(by_age, std::greater());
  sockets_ = std::min(by_age.size(), most_sockets / 2);
  for (std::size_t index = sockets_; index < by_age.size(); ++index) facts_.erase(by_age[index].second);
}

/// One for each process.
std::map<Tid, Tid> StandingFacts::living_threads() const {
  std::map<Tid, Tid> living{{Tid::none, Tid::none}};
  for (const Thread* thread : timeline_.threads()) {
    if (!thread->dead) living.try_emplace(thread->process_key(), thread->tid);
  }
  return living;
}

void StandingFacts::prune() {
  const std::map<Tid, Tid> living = living_threads();
  std::erase_if(facts_, [&](const auto& fact) { return !living.contains(std::get<Tid>(fact.first)); });
  sockets_ = static_cast<std::size_t>(
      std::ranges::count_if(facts_, [](const auto& fact) { return is_socket(fact.second); }));
}

void StandingFacts::restate(std::vector<Event>& out) const {
  const std::map<Tid, Tid> living = living_threads();
  for (const auto& [key, event] : facts_) {
    const auto process = living.find(std::get<Tid>(key));
    if (process == living.end()) continue;
    const Thread* thread = timeline_.find(event.tid);
    const bool stays = thread != nullptr && !thread->dead && thread->process_key() == process->first;
    out.emplace_back(event).tid = stays ? thread->tid : process->second;
  }
}

}  // namespace tsuite::recording
