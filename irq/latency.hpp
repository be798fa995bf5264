// `irq latency`: the time of each interrupt handler and softirq, and the threads that they took it from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/base/histogram.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::irq {

struct Handler {
  Interrupt::Kind kind = Interrupt::Kind::device;
  std::uint32_t number = 0;
  NameId name = NameId::none;

  auto operator<=>(const Handler&) const = default;
};

struct Totals {
  Histogram time;   // of each run, without the interrupts that came during it
  Histogram delay;  // from a softirq's first raising to its run

  void merge(const Totals& other) {
    time.merge(other.time);
    delay.merge(other.delay);
  }
};

struct HandlerRow {
  std::string name;
  bool soft = false;
  std::optional<std::uint32_t> irq;  // a device's number in /proc/interrupts
  Totals totals;
  std::vector<std::pair<Cpu, Totals>> cpus;
};

struct ThreadRow {
  ThreadName thread;
  std::uint64_t count = 0;
  Nanos hard;
  Nanos soft;
  std::string worst;  // the handler that took the most
  Nanos worst_time;
};

/// Both lists are sorted by total time.
struct LatencyResult {
  std::vector<HandlerRow> handlers;
  std::vector<ThreadRow> threads;
  Nanos on_idle;             // the time that CPUs had nothing else to do
  Nanos in_softirq_threads;  // ksoftirqd's, which is there for it
  std::vector<Warning> warnings;
};

/// A run counts if it lies wholly inside the window. With a target, only those on its threads do.
class LatencyAnalysis : public Observer {
 public:
  explicit LatencyAnalysis(const Timeline& timeline) : timeline_(timeline) {}

  void on_event(const Event& event, const Thread* thread) override;
  void on_handover(const Handover& handover) override;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;
  LatencyResult result() const;

 private:
  struct Running {
    Handler handler;
    Nanos began;
    Nanos own;  // its time up to the CPU's `since`
    std::optional<Nanos> delay;
  };
  struct CpuState {
    std::vector<Running> nest;  // outermost first
    Nanos since;
    std::map<std::uint32_t, Nanos> raised;  // by softirq
    bool in_step = false;                   // an entry has been seen, since the start or a hole
  };
  struct Key {
    const Thread* thread = nullptr;
    Handler handler;
    Cpu cpu = no_cpu;

    bool operator==(const Key&) const = default;
    std::size_t hash() const {
      return hash_of(reinterpret_cast<std::uintptr_t>(thread), handler.number, handler.name, cpu);
    }
  };

  CpuState& advance(Cpu cpu, Nanos time);
  void enter(CpuState& state, Nanos time, const Interrupt& interrupt);
  void leave(CpuState& state, const Event& event, const Thread* thread);

  const Timeline& timeline_;
  std::map<Cpu, CpuState> cpus_;
  /// On a real-time kernel, a thread can leave its CPU in the middle of a softirq.
  PerThread<std::vector<Running>> suspended_;
  HashMap<Key, Totals> sums_;
  std::uint64_t unmatched_ = 0;
};

}  // namespace tsuite::irq
