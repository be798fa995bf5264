#include "sched/map/switch_map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "common/timeline/folding.hpp"
#include "sched/blame/explanation.hpp"

namespace tsuite::sched {
namespace {

constexpr std::string_view pid_colour = "\x1b[1;34m";
constexpr std::string_view cpu_colour = "\x1b[41m";
constexpr std::string_view no_colour = "\x1b[0m";

bool lists(const std::vector<std::uint32_t>& sorted, std::int32_t id) {
  return std::binary_search(sorted.begin(), sorted.end(), static_cast<std::uint32_t>(id));
}

}  // namespace

std::string map_label(std::size_t number) {
  return static_cast<char>('A' + number % 26) + std::to_string(number / 26);
}

SwitchMap::SwitchMap(const Timeline& timeline, MapSettings settings, Output& output, const TableStyle& style)
    : timeline_(timeline), settings_(std::move(settings)), output_(output), colour_(style.colour) {
  if (output.format() != Format::table) records_.emplace(output, "switches", fields_of({}).columns());
}

const Fields& SwitchMap::fields_of(const Handover& handover) {
  const ThreadName prev = name_or_idle(timeline_, handover.prev);
  const ThreadName next = name_or_idle(timeline_, handover.next);
  return row_.rewind()
      .add("time_ns", Cell::timestamp(handover.time))
      .add("cpu", handover.cpu)
      .add("prev_tid", Cell::tid(prev))
      .add("prev_comm", prev.comm)
      .add("prev_state", state_letters(handover.prev_state))
      .add("next_tid", Cell::tid(next))
      .add("next_comm", next.comm);
}

/// A text trace tells how many CPUs it has only by using them.
void SwitchMap::add_columns(Cpu cpu) {
  const auto add = [&](Cpu each) {
    const auto place = std::lower_bound(columns_.begin(), columns_.end(), each);
    if (!timeline_.shows(each) || (place != columns_.end() && *place == each)) return;
    columns_.insert(place, each);
    heading_due_ = true;
  };
  if (settings_.compact) return add(cpu);
  for (; cpus_considered_ < std::max<std::size_t>(cpu + 1U, timeline_.info().cpus); ++cpus_considered_) {
    add(static_cast<Cpu>(cpus_considered_));
  }
}

/// Says what a label stands for: at its first use, and when the thread has a new name.
void SwitchMap::introduce(const Thread* thread) {
  if (!admits(thread)) return;
  Label& label = labels_[*thread];
  if (!label.text.empty() && label.comm == thread->comm) return;
  if (label.text.empty()) label.text = map_label(label_count_++);
  label.comm = thread->comm;
  heading_due_ = heading_due_ || label.text.size() > label_width_;
  label_width_ = std::max(label_width_, label.text.size());
  const ThreadName name = timeline_.name_of(thread);
  legend_ += fmt::format("{}{} => {}:{}", legend_.empty() ? " " : ", ", label.text,
                         printable(name.comm.value_or("?")), name.marked(*name.tid));
}

void SwitchMap::write_heading() {
  label_width_ = std::max(label_width_, std::to_string(columns_.back()).size());
  std::string heading = " ";
  for (const Cpu cpu : columns_) heading += fmt::format("  {:<{}}", cpu, label_width_);
  output_.write(heading + "  (CPU)\n");
  heading_due_ = false;
}

void SwitchMap::append_cell(const Run& run, bool switched) {
  const Thread* thread = run.thread;
  const bool labelled = admits(thread);
  std::string_view text = run.unknown ? "?" : (thread == nullptr ? "." : "-");
  if (labelled) text = labels_[*thread].text;
  const bool pid_marked = colour_ && labelled &&
                          (lists(settings_.coloured_pids, thread->shown_tid()) ||
                           lists(settings_.coloured_pids, thread->shown_pid().value_or(-1)));
  const bool cpu_marked = colour_ && lists(settings_.coloured_cpus, run.cpu);
  line_ += ' ';
  if (cpu_marked) line_ += cpu_colour;
  if (pid_marked) line_ += pid_colour;
  line_ += switched ? '*' : ' ';
  line_ += text;
  line_.append(label_width_ - text.size(), ' ');
  if (cpu_marked || pid_marked) line_ += no_colour;
}

void SwitchMap::on_handover(const Handover& handover) {
  if (!timeline_.shows(handover.cpu) || !(admits(handover.prev) || admits(handover.next))) return;
  ++switches_;
  if (switches_ > output_.row_limit().value_or(switches_)) return;
  if (records_) return records_->add(fields_of(handover));

  add_columns(handover.cpu);
  legend_.clear();
  introduce(handover.next);
  const Label* leaving = handover.prev != nullptr ? labels_.find(*handover.prev) : nullptr;
  if (leaving != nullptr && !leaving->text.empty()) introduce(handover.prev);
  runs_.clear();
  for (const Cpu cpu : columns_) {
    runs_.push_back(timeline_.current_run(cpu));
    introduce(runs_.back().thread);
  }
  if (heading_due_) write_heading();
  line_ = std::string(1, ' ');
  for (const Run& run : runs_) append_cell(run, run.cpu == handover.cpu);
  line_ += fmt::format("  {} secs{}\n", format_timestamp(handover.time), legend_);
  output_.write(line_);
}

void SwitchMap::on_event(const Event& event, const Thread* /*thread*/) {
  if (records_ || event.as<Lost>() == nullptr || !timeline_.window().contains(event.time)) return;
  if (switches_ >= output_.row_limit().value_or(switches_ + 1) ||
      (event.cpu != no_cpu && !timeline_.shows(event.cpu)))
    return;
  output_.write(event.cpu == no_cpu ? "  (events were lost here)\n"
                                    : fmt::format("  (CPU {} lost events here)\n", event.cpu));
}

Report SwitchMap::closing() const {
  Report report;
  const std::size_t shown = std::min(switches_, output_.row_limit().value_or(switches_));
  if (shown < switches_) report.notes.push_back(more_of(switches_ - shown, "switches"));
  return report;
}

void SwitchMap::on_fold(const Folding& folding) { folding.forget(labels_); }

}  // namespace tsuite::sched
