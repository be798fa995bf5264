// `sched map` in perf's layout: a row for each switch, and a column for each CPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/render/report/output.hpp"
#include "sched/map/task_filter.hpp"

namespace tsuite::sched {

struct MapSettings {
  TaskFilter tasks;
  bool compact = false;                      // only the CPUs that have had a row
  std::vector<std::uint32_t> coloured_pids;  // sorted, as is the next
  std::vector<std::uint32_t> coloured_cpus;
};

/// A0 to Z0, A1 to Z1, and so on without end.
std::string map_label(std::size_t number);

/// Writes each row as it happens. In CSV and JSON a row is the switch itself.
class SwitchMap : public Observer {
 public:
  SwitchMap(const Timeline& timeline, MapSettings settings, Output& output, const TableStyle& style);

  /// How many switches involved a thread that the filter admits.
  std::size_t switches() const { return switches_; }
  Report closing() const;

  void on_handover(const Handover& handover) override;
  void on_event(const Event& event, const Thread* thread) override;
  Dead dead_threads() const override { return Dead::forgotten; }
  void on_fold(const Folding& folding) override;

 private:
  struct Label {
    std::string text;
    NameId comm = NameId::none;  // as last announced
  };

  bool admits(const Thread* thread) const { return settings_.tasks.admits(thread, timeline_.catalog()); }
  const Fields& fields_of(const Handover& handover);
  void add_columns(Cpu cpu);
  void introduce(const Thread* thread);
  void write_heading();
  void append_cell(const Run& run, bool switched);

  const Timeline& timeline_;
  MapSettings settings_;
  Output& output_;
  bool colour_;
  Fields row_;
  std::optional<RowStream> records_;
  std::size_t switches_ = 0;
  PerThread<Label> labels_;
  std::size_t label_count_ = 0;
  std::size_t label_width_ = 2;
  std::vector<Cpu> columns_;
  std::size_t cpus_considered_ = 0;
  bool heading_due_ = true;
  std::vector<Run> runs_;
  std::string line_;
  std::string legend_;
};

}  // namespace tsuite::sched
