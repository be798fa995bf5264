// Writes perf.data files for tests. Records lie in the order of the calls.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/traces/traced.hpp"

namespace tsuite::test {

class PerfWriter {
 public:
  struct Options {
    Recorder recorder;
    bool pipe_mode = false;
    int compression = 0;  // the type of the compressed records: 81 or 83
    std::size_t attribute_size = 128;
    std::uint32_t cpus = 2;
  };
  /// What every record says of itself. The ids are those of the recorder's namespace.
  struct Stamp {
    std::int64_t us = 0;
    int cpu = 0;
    int pid = 0;
    int tid = 0;
  };

  /// A counter under any name.
  struct Counter {
    std::uint32_t type = 1;  // software
    std::uint64_t config = 0;
    std::uint64_t frequency = 0;  // 0: it has a fixed period
    bool reads_group = false;
    bool inherited = false;
    bool has_payload = false;
  };
  /// A sample's readings of its group, by the counters' names.
  using Readings = std::vector<std::pair<std::string, std::uint64_t>>;

  PerfWriter() = default;
  explicit PerfWriter(Options options) : options_(std::move(options)) {}

  /// As perf would: one CPU's events after another's, and then the end of a round.
  PerfWriter& add(const Trace& trace);
  /// Without `stamp`, the thread leads its process, and the recorder is in the host's namespace.
  PerfWriter& sample(const Traced& event, std::optional<Stamp> stamp = {});
  /// A sample of the counter, or of a tracepoint without its payload: "cpu-clock", "cycles", "sched_switch".
  PerfWriter& bare_sample(Stamp stamp, const std::string& name, std::uint64_t period,
                          const std::vector<std::uint64_t>& chain);
  PerfWriter& declare(const std::string& name, Counter counter);
  /// A sample of a declared counter, with the readings and the payload that it was declared to have.
  PerfWriter& counter_sample(Stamp stamp, const std::string& name, std::uint64_t period,
                             const std::vector<std::uint64_t>& chain, const Readings& readings = {},
                             std::string_view payload = {});
  PerfWriter& comm(Stamp stamp, std::string_view name);
  /// The stamp's thread creates the other.
  PerfWriter& fork(Stamp stamp, int pid, int tid);
  PerfWriter& exit(Stamp stamp);
  PerfWriter& mapping(Stamp stamp, std::uint64_t start, std::uint64_t length, std::string_view path);
  PerfWriter& lost(Stamp stamp, std::uint64_t count);
  enum Direction : std::uint16_t { in = 0, out = 1U << 13U, preempted = 3U << 13U };
  /// With `other`, the record is of the CPU-wide kind.
  PerfWriter& switch_record(Stamp stamp, Direction direction, std::optional<int> other = {});
  PerfWriter& end_round() { return record(68, 0, ""); }
  PerfWriter& record(std::uint32_t type, std::uint16_t misc, std::string_view body);
  /// A further section of the header.
  PerfWriter& feature(int bit, std::string bytes);

  std::string bytes() const;
  /// Takes the records so far out of the file, as a part of `perf record --threads`.
  std::string take_part();

 private:
  Packer packer() const { return {options_.recorder.big_endian}; }
  Packer sample_start(Stamp stamp, const std::string& name, std::uint64_t period,
                      const std::vector<std::uint64_t>& chain, const Readings& readings = {});
  std::uint64_t id_of(const std::string& name) const;
  PerfWriter& stamped(std::uint32_t type, std::uint16_t misc, Packer body, Stamp stamp);
  std::string framed(std::uint32_t type, std::uint16_t misc, std::string_view body) const;
  std::string attribute(const std::string& name) const;
  std::map<int, std::string> features() const;
  std::string data() const;
  std::string pipe_bytes() const;

  Options options_;
  std::map<std::string, bool> has_payload_ = {{"dummy", false}};  // by event
  std::vector<std::pair<std::string, Counter>> declared_;
  bool switch_records_ = false;
  std::string records_;
  std::map<int, std::string> extra_features_;
};

}  // namespace tsuite::test
