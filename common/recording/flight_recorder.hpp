// Keeps the recent past of a trace in memory, compressed, and writes it out as a recording on demand.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/recording/standing_facts.hpp"
#include "common/recording/writer.hpp"
#include "common/timeline/lock_owners.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::recording {

/// What a flight recorder must remember of the events that it drops.
/// Its memory grows with the living threads, devices and cgroups.
class DroppedState : private Observer {
 public:
  /// Both must outlive it, and `info` must already be sure of its target.
  DroppedState(const TraceInfo& info, const Catalog& catalog, NameId on_cpu_event);

  void add(std::span<const Event> events);
  /// The trace's window opened among these events.
  bool holds_begin() const;
  /// Events that bring a new timeline to the state at `time`, which is no earlier than any that was added.
  /// Descendants of the target whose line has been broken by a death are added to `target`.
  std::vector<Event> restate(Nanos time, Target& target);

 private:
  /// The parent of a process, as a ThreadInfo gave it, or else the thread that forked it.
  struct Parent {
    Tid pid = Tid::none;
    LocalTid local_pid = LocalTid::none;
    Tid forker = Tid::none;
  };
  using Living = HashMap<Tid, const Thread*>;

  void on_event(const Event& event, const Thread* thread) override;
  void on_window_end(Span /*window*/) override { facts_.prune(); }
  void on_retire(const Thread& thread) override;
  Dead dead_threads() const override { return Dead::forgotten; }
  void on_fold(const Folding& folding) override;
  void remember(const Event& event);
  Parent parent_of(const Thread& thread, const Living& living) const;
  void adopt_orphans(const Living& living, Target& target) const;
  void restate_thread(const Thread& thread, const Living& living, std::vector<Event>& out) const;
  void restate_wait(const Wait& wait, std::vector<Event>& out) const;
  void restate_owner(const Wait& wait, Nanos time, std::vector<Event>& out) const;
  void restate_cpus(std::vector<Event>& out) const;

  const TraceInfo& info_;
  NameId on_cpu_event_;
  Timeline timeline_;
  StandingFacts facts_;
  LockOwners owners_;
  HashMap<Tid, Parent> parents_;
  std::map<std::uint32_t, Event> devices_;
  std::map<NameId, Event> standing_doubts_;  // by message
  std::map<Cpu, Event> holes_;
};

class FlightRecorder {
 public:
  /// It keeps `length` of the trace, or as much of that as fits in `max_size` bytes.
  FlightRecorder(const TraceInfo& info, Catalog& catalog, Nanos length, std::uint64_t max_size);

  void add(std::span<const Event> events);
  /// Writes a whole recording that ends with the last event added. What is kept stays.
  /// `cause`, a SavedStall, goes in after the events of its time.
  Contents save(const Writer::Sink& sink, std::optional<Event> cause = std::nullopt);
  /// The bytes of events that it holds.
  std::uint64_t size() const { return size_; }

 private:
  struct KeptChunk {
    Chunk chunk;
    Nanos last_time;
    std::size_t forgotten = 0;  // how many of its first events have been dropped
  };

  Nanos wanted_begin() const;
  void seal();
  void forget_before(Nanos time);
  void forget_from_oldest(Nanos before);
  template <typename Visit>
  void replay(const KeptChunk& kept, Visit visit);
  void write_opening(Writer& writer, TraceInfo& info);

  const TraceInfo& info_;
  Catalog& catalog_;
  Nanos length_;
  std::uint64_t max_size_;
  EventPacker packer_;
  ChunkCompressor compressor_;
  ChunkDecompressor decompressor_;
  std::deque<KeptChunk> ring_;
  std::uint64_t size_ = 0;
  std::optional<DroppedState> dropped_;
  Nanos dropped_until_;
  Nanos now_;
  std::optional<Nanos> end_;
};

}  // namespace tsuite::recording
