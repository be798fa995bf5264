// What a flight recorder must remember of the events that it drops.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::recording {

/// Its memory grows with the living threads, devices and cgroups.
class Past : private Observer {
 public:
  /// Both must outlive it, and `info` must already be sure of its target.
  Past(const TraceInfo& info, const Catalog& catalog, NameId sighting);

  void add(std::span<const Event> events);
  /// The trace's window opened among these events.
  bool holds_begin() const;
  /// Events that bring a new timeline to the state at `time`, which is no earlier than any that was added.
  /// Descendants of the target whose line has been broken by a death are added to `target`.
  std::vector<Event> retell(Nanos time, Target& target);

 private:
  /// The parent of a process, as a ThreadInfo gave it, or else the thread that forked it.
  struct Parent {
    Tid pid = Tid::none;
    LocalTid local_pid = LocalTid::none;
    Tid forker = Tid::none;
  };
  using Living = HashMap<Tid, const Thread*>;

  void on_retire(const Thread& thread) override;
  void remember(const Event& event);
  Parent parent_of(const Thread& thread, const Living& living) const;
  void adopt_orphans(const Living& living, Target& target) const;
  void retell_thread(const Thread& thread, const Living& living, std::vector<Event>& out) const;
  void retell_wait(const Wait& wait, std::vector<Event>& out) const;
  void retell_cpus(std::vector<Event>& out) const;

  const TraceInfo& info_;
  NameId sighting_;
  Timeline timeline_;
  HashMap<Tid, Parent> parents_;
  std::map<std::uint32_t, Event> devices_;
  std::map<NameId, Event> cgroup_readings_;
  std::map<NameId, Event> standing_doubts_;  // by message
  std::map<Cpu, Event> holes_;
};

}  // namespace tsuite::recording
