// The timeline as a Perfetto trace: the ftrace events from which Perfetto builds the same intervals.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/timeline/timeline.hpp"

namespace tsuite::sched {

class PerfettoWriter : public Observer {
 public:
  /// `write` receives the file, piece by piece.
  PerfettoWriter(const Timeline& timeline, std::function<void(std::string_view)> write);

  std::vector<Warning> warnings() const;

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_window_end(Span window) override;

 private:
  struct Task {
    std::int32_t tid = 0;
    std::string_view comm = "swapper";
    Priority priority = 120;
  };
  struct Lane {
    Task occupant;
    TaskState leaves_as = TaskState::running;
    std::optional<Nanos> until;
    std::string events;  // fields of the bundle that is being filled
  };

  bool shows(const Thread& thread) const;
  Task task_of(const Thread& thread, Priority priority) const;
  Lane& lane_of(Cpu cpu);
  void add_switch(Cpu cpu, Nanos time, const Task& next);
  void flush(Cpu cpu, std::size_t least_bytes);
  void write_packet(std::uint32_t field, const std::string& message, std::optional<Nanos> time = {});
  void write_system_info();
  void write_process_tree(Nanos time);

  const Timeline& timeline_;
  std::function<void(std::string_view)> write_;
  std::vector<Lane> lanes_;
  PerThread<std::int32_t> parents_;  // the process that a thread was born of; 0 if not seen
  bool started_ = false;
  std::uint64_t runs_without_cpu_ = 0;
};

}  // namespace tsuite::sched
