// What the samples of a perf.data stand for, as a profile.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/event.hpp"
#include "common/kernel_abi/perf_records.hpp"

namespace tsuite::perf {

class ProfileSamples {
 public:
  explicit ProfileSamples(Attributes& attributes) : attributes_(attributes) {}

  /// The record's own sample or, where it has readings of a group, one for each counter that has moved.
  /// Those of tracepoints that are not counted are left out. Valid until the next call.
  const std::vector<CpuSample>& of(const Record& record, const SampleParts& parts);

 private:
  struct Counter {
    std::uint64_t id;
    LocalTid tid;

    bool operator==(const Counter&) const = default;
    std::size_t hash() const { return hash_of(id, tid); }
  };

  Attributes& attributes_;
  HashMap<Counter, std::uint64_t> last_values_;
  std::vector<CounterReading> readings_;
  std::vector<CpuSample> samples_;
};

/// Time off the CPU, as `perf record --off-cpu` gives it.
struct OffCpuSample {
  LocalTid pid, tid;
  std::uint64_t nanoseconds = 0;
  ByteSpan callchain;
};

bool is_off_cpu(const Attribute& attribute);
/// Nothing if it is damaged.
std::optional<OffCpuSample> read_off_cpu(const Record& record, const SampleParts& parts);

}  // namespace tsuite::perf
