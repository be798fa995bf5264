// Gives the traced events the stacks and calls of the samples that were taken at them.
#pragma once

#include "common/capture/perf/perf_record.hpp"
#include "common/capture/stream/capture_state.hpp"
#include "common/capture/stream/known_stacks.hpp"
#include "common/frames/deliveries.hpp"

namespace tsuite {

class StackJoiner {
 public:
  explicit StackJoiner(CaptureState& state) : state_(state) {}

  /// A sample of a tracepoint.
  void join(const PerfRecord& record, const PerfRecord::Sample& sample);
  /// Those of a batch. Any that are not joined by the next stay for that.
  void take(std::vector<Fingerprint> fingerprints);
  void join_fingerprints(Nanos until);
  /// A sample of a profile.
  StackId stack_of(const PerfRecord& record, const PerfRecord::Sample& sample);
  void on_code_replaced() { known_.clear(); }

 private:
  bool has_user_frames(LocalTid pid) const {
    return raw(pid) > 0 && pid != state_.launching && state_.follows(pid);
  }
  static RawStack kernel_part(const PerfRecord::Sample& sample);
  RawStack whole(const PerfRecord& record, const PerfRecord::Sample& sample) const;
  KnownStacks::Found resolve_newcomer(const PerfRecord& record, const PerfRecord::Sample& sample,
                                      const Event& sampled);
  KnownStacks::Found resolve_whole(const RawStack& stack, const Event& sampled);
  void join(const Fingerprint& fingerprint);
  void attach(Event& event, const KnownStacks::Found& found);
  void add_sleeper(Nanos since, Tid tid, const KnownStacks::Found& found);

  CaptureState& state_;
  Nanos clock_offset_ = monotonic_now() - state_.kernel.now();  // that of a time namespace
  Deliveries deliveries_{state_.catalog};
  KnownStacks known_{state_.catalog, state_.symbolizer};
  std::vector<Fingerprint> fingerprints_;
  std::vector<const Fingerprint*> in_order_;
  std::size_t joined_ = 0;  // of those
};

}  // namespace tsuite
