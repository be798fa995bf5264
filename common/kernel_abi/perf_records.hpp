// perf_event's records, from a live ring or from perf.data, and the attributes that give their layout.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/mapping.hpp"
#include "common/kernel_abi/bytes.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite::perf {

/// Spelled out here because the build machine's headers may be older than the file.
enum class RecordType : std::uint32_t {
  mmap = 1,
  lost = 2,
  comm = 3,
  exit = 4,
  throttle = 5,
  fork = 7,
  sample = 9,
  mmap2 = 10,
  lost_samples = 13,
  task_switch = 14,
  cpu_switch = 15,
  last_of_kernel = 21,
  // The rest are the recorder's own.
  attribute = 64,
  tracing_data = 66,
  build_id = 67,
  finished_round = 68,
  aux_trace = 71,
  thread_map = 73,
  event_update = 78,
  feature = 80,
  compressed = 81,
  compressed2 = 83,
  last_of_perf = 84,
  first_of_simpleperf = 32769,
  last_of_simpleperf = 32779,
};

inline constexpr std::size_t record_header_size = 8;

/// The layout and meaning of one event's records.
struct Attribute {
  /// Where a record has a value, in bytes from its start or, in a trailer, from its end; 0 if it has none.
  struct Places {
    std::uint8_t ids = 0;  // pid and tid
    std::uint8_t time = 0;
    std::uint8_t cpu = 0;
    std::uint8_t id = 0;
    std::uint8_t size = 0;  // of all the values with fixed places

    bool operator==(const Places&) const = default;
  };

  /// `bytes` is a perf_event_attr of any size.
  Attribute(ByteSpan bytes, ByteOrder order);

  bool is_tracepoint() const { return type == 2; }
  /// cpu-clock and task-clock, whose periods are nanoseconds.
  bool is_clock() const { return type == 1 && config <= 1; }
  /// It has no samples, and is there for its other records.
  bool is_dummy() const { return type == 1 && config == 9; }
  /// Whether its samples are a profile, as those of BPF's event are not.
  bool is_profile() const { return !is_tracepoint() && !is_dummy() && !(type == 1 && config == 10); }
  bool has_payload() const;
  bool has_callchain() const;

  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t period = 0;  // or the frequency
  std::uint64_t sample_type = 0;
  std::uint64_t read_format = 0;
  std::uint64_t branch_type = 0;
  std::uint64_t register_mask = 0;
  bool by_frequency = false;
  bool inherited = false;
  bool switch_records = false;
  Places sample;
  Places trailer;
  bool plain_tracepoint = false;  // After the fixed places, its samples have just the payload.
  bool counted = false;           // A tracepoint whose events are wanted as a profile.
  std::uint8_t ip_place = 0;
  std::uint8_t period_place = 0;
  std::string name;  // "cycles", "sched:sched_switch"
  NameId name_id = NameId::none;
};

/// The thread that a fork or exit record is about, and the one that made it.
struct TaskRecord {
  LocalTid pid, parent_pid, tid, parent_tid;
};

struct CommRecord {
  LocalTid pid, tid;
  std::string_view comm;
};

struct SwitchRecord {
  bool out = false;
  bool runnable = false;
  LocalTid other_pid = LocalTid::none;  // only in CPU-wide records
  LocalTid other_tid = LocalTid::none;
  bool complete = true;  // the record was long enough
};

struct MmapRecord {
  LocalTid pid, tid;  // `none` for the kernel's own
  Mapping mapping;
  std::uint64_t inode_generation = 0;  // 0 if it is not given
};

/// A whole record of the kernel's, long enough for its attribute's fixed places.
struct Record {
  ByteSpan bytes;
  const Attribute* attribute = nullptr;
  RecordType type = RecordType::sample;
  ByteOrder order;

  std::uint16_t misc() const { return order.load<std::uint16_t>(bytes.data() + 4); }
  /// 0 if it has none.
  std::uint64_t time() const { return value<std::uint64_t>(&Attribute::Places::time, 0, 0); }
  Cpu cpu() const { return to_cpu(value<std::uint32_t>(&Attribute::Places::cpu, 0, no_cpu)); }
  LocalTid pid() const { return local_id(value<std::uint32_t>(&Attribute::Places::ids, 0, ~0U)); }
  LocalTid tid() const { return local_id(value<std::uint32_t>(&Attribute::Places::ids, 4, ~0U)); }
  /// What lies between the header and the trailer of a record that is not a sample.
  ByteCursor body() const {
    return {bytes.first(bytes.size() - attribute->trailer.size).subspan(record_header_size), order};
  }

  /// On a COMM record it means an exec; on a FORK record, that perf made it up.
  bool exec_bit() const { return (misc() & 1U << 13U) != 0; }

  // Each of these is for records of its own type.
  TaskRecord as_task() const;
  CommRecord as_comm() const;
  SwitchRecord as_switch() const;
  /// Nothing if it is too short.
  std::optional<MmapRecord> as_mmap() const;
  std::uint64_t lost_count() const;
  /// Of a sample whose attribute has a `period_place`.
  std::uint64_t period() const { return order.load<std::uint64_t>(&bytes[attribute->period_place]); }
  /// The sampled instruction as a call chain, for a sample whose attribute has an `ip_place`.
  std::array<std::uint64_t, 2> leaf_chain() const;

  static LocalTid local_id(std::uint32_t number) {
    return is_tid(number) ? static_cast<LocalTid>(number) : LocalTid::none;
  }

 private:
  template <typename Unsigned>
  Unsigned value(std::uint8_t Attribute::Places::*which, std::size_t inside, Unsigned absent) const {
    const bool is_sample = type == RecordType::sample;
    const std::size_t place = is_sample ? attribute->sample.*which : attribute->trailer.*which;
    if (place == 0) return absent;
    return order.load<Unsigned>(bytes.data() + (is_sample ? place : bytes.size() - place) + inside);
  }
};

/// The parts of a sample whose sizes vary. Numbers are still in the file's byte order.
struct SampleParts {
  ByteSpan counts;  // see read_counts()
  ByteSpan callchain;
  ByteSpan payload;
  ByteSpan registers;  // only those of a 64-bit thread
  ByteSpan stack;

  /// False if they do not fit the record.
  bool read(const Record& sample);
};

/// A counter's value at a sample.
struct CounterReading {
  std::uint64_t id = 0;
  std::uint64_t value = 0;
};

/// Replaces `readings` with those of the sample's group, as `perf record -e '{a,b}:S'` takes them. There are
/// none without their ids.
void read_counts(const Record& sample, const SampleParts& parts, std::vector<CounterReading>& readings);

/// Replaces `words` with the numbers of a call chain, or of registers.
void load_words(ByteSpan bytes, ByteOrder order, std::vector<std::uint64_t>& words);

/// A file's attributes, and which of them each record belongs to.
class Attributes {
 public:
  /// Each thread that identifies records has these. The kernel gives ids in sequence, so they seldom collide.
  struct Recent {
    std::uint64_t id = 0;
    const Attribute* attribute = nullptr;
  };
  using Recents = std::array<Recent, 4096>;

  /// `ids` is an array of 64-bit numbers. Throws Error past the limits.
  void add(ByteSpan attribute, ByteSpan ids, ByteOrder order);
  std::deque<Attribute>& all() { return all_; }
  Attribute* with_id(std::uint64_t id) const;
  /// If every sample is of a plain tracepoint, in this machine's byte order, and has its ids, time and CPU in
  /// the same places, as with `perf sched record`: those places.
  const std::optional<Attribute::Places>& plain_places() const { return plain_places_; }

  /// Sets the record's attribute. False if it has none, or is too short for it.
  bool identify(Record& record, Recents& recents) const {
    if (record.type != RecordType::sample) [[unlikely]] {
      return (record.attribute = attribute_of_other(record.bytes, record.order)) != nullptr;
    }
    record.attribute = only_;
    if (only_ == nullptr) {
      if (id_place_ == 0 || record.bytes.size() < id_place_ + 8) return false;
      const auto id = record.order.load<std::uint64_t>(record.bytes.data() + id_place_);
      Recent& recent = recents[id % recents.size()];
      if (recent.id != id || recent.attribute == nullptr) recent = {id, with_id(id)};
      record.attribute = recent.attribute;
    }
    return record.attribute != nullptr && record.bytes.size() >= record.attribute->sample.size;
  }

 private:
  const Attribute* attribute_of_other(ByteSpan record, ByteOrder order) const;

  std::deque<Attribute> all_;
  HashMap<std::uint64_t, Attribute*> by_id_;
  const Attribute* only_ = nullptr;
  std::size_t id_place_ = 0;
  std::optional<Attribute::Places> plain_places_;
  bool all_plain_ = true;
};

}  // namespace tsuite::perf
