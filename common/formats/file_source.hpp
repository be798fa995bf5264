// What the readers of other tools' files have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "common/event/summary.hpp"
#include "common/formats/input.hpp"

namespace tsuite {

struct ReadOptions {
  std::string kallsyms;  // the recording machine's kernel symbols
  std::string symfs;     // a folder that holds its binaries
  /// Without this, readers may leave stacks out, which is much faster.
  bool stacks = true;
  /// Fill in Other::text. The catalog then grows with the trace.
  bool describe_other = false;
  /// The events of this tracepoint also come as CpuSamples. An empty name stands for a trace's only kind of
  /// event, if no other report reads that.
  std::optional<std::string> counted;
  /// System calls and interrupts come as Other, unless their features are among these.
  Features wants;
};

/// The events that a reader is about to hand over. It keeps their times from going backwards.
class Batch {
 public:
  /// Small enough to stay in the first-level cache.
  bool full() const { return events_.size() >= 256; }
  std::span<const Event> events() const { return events_; }
  void clear() { events_.clear(); }
  Nanos now() const { return now_; }

  /// Sets the time of the events that follow. It must not pass Nanos::max().
  void advance(std::uint64_t time) { now_ = std::max(now_, Nanos(static_cast<std::int64_t>(time))); }
  /// Valid until the next add().
  Event& add(Cpu cpu, Tid tid) {
    Event& event = events_.emplace_back();
    event.time = now_;
    event.cpu = cpu;
    event.tid = tid;
    return event;
  }
  Event& last() { return events_.back(); }
  void take_back() { events_.pop_back(); }

 private:
  std::vector<Event> events_;
  Nanos now_;
};

/// Whether a file's timestamp can be an event's.
constexpr bool is_time(std::uint64_t time) {
  return time <= static_cast<std::uint64_t>(Nanos::max().count());
}

/// trace_printk() writes whether or not events are enabled, so its messages do not show that tracing has
/// begun.
constexpr bool is_printk(std::string_view event) { return event == "bprint" || event == "bputs"; }

class FileSource : public Source {
 public:
  const TraceInfo& info() const final { return info_; }
  std::span<const Event> next() final;
  double progress() const override { return input_->progress(); }

 protected:
  FileSource(std::unique_ptr<Input> input, Catalog& catalog) : input_(std::move(input)), catalog_(catalog) {}

  /// Adds events until the batch is full. False at the end of the file.
  virtual bool fill() = 0;
  /// Adds the last events, and returns the reader's own doubts.
  virtual std::vector<Warning> finish() = 0;

  /// Moves the batch on to the time of a traced event.
  void advance(std::uint64_t time) {
    late_ += static_cast<std::int64_t>(time) < batch_.now().count();
    batch_.advance(time);
  }
  void see_cpu(Cpu cpu) {
    if (cpu >= info_.cpus && cpu != no_cpu) info_.cpus = static_cast<Cpu>(cpu + 1);
  }

  std::unique_ptr<Input> input_;
  Catalog& catalog_;
  TraceInfo info_;
  Batch batch_;
  std::uint64_t damaged_records_ = 0;
  std::uint64_t bad_formats_ = 0;

 private:
  std::uint64_t late_ = 0;
  bool ended_ = false;
};

}  // namespace tsuite
