// Context switches from PERF_RECORD_SWITCH, for files in which sched_switch does not give whole ones.
#pragma once

#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/formats/perf/threads.hpp"
#include "common/kernel_abi/perf_records.hpp"

namespace tsuite::perf {

class SwitchRecords {
 public:
  /// What a sched_switch sample adds to the record that follows it.
  struct Departure {
    StackId stack = StackId::none;
    std::optional<TaskState> state;
  };

  SwitchRecords(Batch& batch, Threads& threads) : batch_(batch), threads_(threads) {}

  void expect(Tid tid, Departure departure) { departures_[tid] = departure; }
  void on_task_switch(const Record& record);
  void on_cpu_switch(const Record& record);
  /// A thread's own events end before its last switch.
  void on_exit(Cpu cpu, Tid tid);

 private:
  Departure depart(Tid tid, bool runnable);

  Batch& batch_;
  Threads& threads_;
  HashMap<Tid, Departure> departures_;
  std::vector<Tid> on_cpu_ = std::vector<Tid>(max_cpus, Tid::none);
};

}  // namespace tsuite::perf
