#include "tests/support/traces/perf_writer.hpp"

#include <linux/perf_event.h>

#include <algorithm>

namespace tsuite::test {
namespace {

bool is_counter(const std::string& name) {
  return name == "dummy" || name == "cpu-clock" || name == "cycles";
}

constexpr std::uint64_t first_declared_id = 1000;

std::uint64_t unsigned_of(std::int64_t number) { return static_cast<std::uint64_t>(number); }

}  // namespace

std::uint64_t PerfWriter::id_of(const std::string& name) const {
  for (std::size_t index = 0; index < declared_.size(); ++index) {
    if (declared_[index].first == name) return first_declared_id + index;
  }
  return is_counter(name) ? name.size() : static_cast<std::uint64_t>(format_id(name));
}

std::string PerfWriter::framed(std::uint32_t type, std::uint16_t misc, std::string_view body) const {
  return packer().u32(type).u16(misc).u16(8 + body.size()).raw(body).bytes;
}

PerfWriter& PerfWriter::record(std::uint32_t type, std::uint16_t misc, std::string_view body) {
  records_ += framed(type, misc, body);
  return *this;
}

PerfWriter& PerfWriter::stamped(std::uint32_t type, std::uint16_t misc, Packer body, Stamp stamp) {
  body.align(8).u32(unsigned_of(stamp.pid)).u32(unsigned_of(stamp.tid)).u64(unsigned_of(stamp.us) * 1000);
  return record(type, misc, body.u32(unsigned_of(stamp.cpu)).u32(0).u64(id_of("dummy")).bytes);
}

Packer PerfWriter::sample_start(Stamp stamp, const std::string& name, std::uint64_t period,
                                const std::vector<std::uint64_t>& chain, const Readings& readings) {
  Packer body = packer();
  body.u64(id_of(name))
      .u64(0)
      .u32(unsigned_of(stamp.pid))
      .u32(unsigned_of(stamp.tid))
      .u64(unsigned_of(stamp.us) * 1000);
  body.u32(unsigned_of(stamp.cpu)).u32(0).u64(period);
  if (!readings.empty()) body.u64(readings.size()).u64(0);
  for (const auto& [member, value] : readings) body.u64(value).u64(id_of(member));
  body.u64(chain.size());
  for (const std::uint64_t address : chain) body.u64(address);
  return body;
}

PerfWriter& PerfWriter::sample(const Traced& event, std::optional<Stamp> stamp) {
  has_payload_[event.name] = true;
  std::vector<std::uint64_t> chain = event.kernel_stack;
  if (!chain.empty()) chain.insert(chain.begin(), PERF_CONTEXT_KERNEL);
  Packer body = sample_start(stamp.value_or(Stamp{event.us, event.cpu, event.task.tid, event.task.tid}),
                             event.name, 1, chain);
  return record(PERF_RECORD_SAMPLE, 1, body.counted(record_of(event, options_.recorder), 4).align(8).bytes);
}

PerfWriter& PerfWriter::bare_sample(Stamp stamp, const std::string& name, std::uint64_t period,
                                    const std::vector<std::uint64_t>& chain) {
  has_payload_[name] = false;
  return record(PERF_RECORD_SAMPLE, 1, sample_start(stamp, name, period, chain).bytes);
}

PerfWriter& PerfWriter::declare(const std::string& name, Counter counter) {
  declared_.emplace_back(name, counter);
  has_payload_[name] = counter.has_payload;
  return *this;
}

PerfWriter& PerfWriter::counter_sample(Stamp stamp, const std::string& name, std::uint64_t period,
                                       const std::vector<std::uint64_t>& chain, const Readings& readings,
                                       std::string_view payload) {
  Packer body = sample_start(stamp, name, period, chain, readings);
  if (!payload.empty()) body.u32(payload.size() + 4).raw(payload).u32(0);
  return record(PERF_RECORD_SAMPLE, 1, body.bytes);
}

std::string PerfWriter::take_part() {
  std::string part = data();
  records_.clear();
  return part;
}

PerfWriter& PerfWriter::add(const Trace& trace) {
  Trace by_cpu = trace;
  std::stable_sort(by_cpu.begin(), by_cpu.end(),
                   [](const Traced& a, const Traced& b) { return a.cpu < b.cpu; });
  for (const Traced& event : by_cpu) sample(event);
  return end_round();
}

PerfWriter& PerfWriter::comm(Stamp stamp, std::string_view name) {
  return stamped(PERF_RECORD_COMM, 0,
                 packer().u32(unsigned_of(stamp.pid)).u32(unsigned_of(stamp.tid)).string(name), stamp);
}

PerfWriter& PerfWriter::fork(Stamp stamp, int pid, int tid) {
  Packer body = packer();
  for (const int id : {pid, stamp.pid, tid, stamp.tid}) body.u32(unsigned_of(id));
  return stamped(PERF_RECORD_FORK, 0, body.u64(0), stamp);
}

PerfWriter& PerfWriter::exit(Stamp stamp) {
  Packer body = packer();
  for (const int id : {stamp.pid, 1, stamp.tid, 1}) body.u32(unsigned_of(id));
  return stamped(PERF_RECORD_EXIT, 0, body.u64(0), stamp);
}

PerfWriter& PerfWriter::mapping(Stamp stamp, std::uint64_t start, std::uint64_t length,
                                std::string_view path) {
  Packer body = packer();
  body.u32(unsigned_of(stamp.pid)).u32(unsigned_of(stamp.tid)).u64(start).u64(length).u64(0).string(path);
  return stamped(PERF_RECORD_MMAP, 2, body, stamp);
}

PerfWriter& PerfWriter::lost(Stamp stamp, std::uint64_t count) {
  return stamped(PERF_RECORD_LOST, 0, packer().u64(0).u64(count), stamp);
}

PerfWriter& PerfWriter::switch_record(Stamp stamp, Direction direction, std::optional<int> other) {
  switch_records_ = true;
  if (!other) return stamped(PERF_RECORD_SWITCH, direction, packer(), stamp);
  return stamped(PERF_RECORD_SWITCH_CPU_WIDE, direction,
                 packer().u32(unsigned_of(*other)).u32(unsigned_of(*other)), stamp);
}

PerfWriter& PerfWriter::feature(int bit, std::string bytes) {
  extra_features_[bit] = std::move(bytes);
  return *this;
}

std::string PerfWriter::attribute(const std::string& name) const {
  const auto flag = [&](unsigned bit) { return 1ULL << (options_.recorder.big_endian ? 63 - bit : bit); };
  const std::uint64_t id = id_of(name);
  Counter counter{.type = PERF_TYPE_TRACEPOINT, .config = id};
  if (is_counter(name)) counter = {.config = name == "dummy" ? 9U : 0U};
  if (name == "cycles") counter = {.type = PERF_TYPE_HARDWARE, .frequency = 4000};
  if (id >= first_declared_id) counter = declared_[id - first_declared_id].second;
  std::uint64_t fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                         PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  if (has_payload_.at(name)) fields |= PERF_SAMPLE_RAW;
  if (counter.reads_group) fields |= PERF_SAMPLE_READ;
  Packer entry = packer();
  entry.u32(counter.type).u32(options_.attribute_size).u64(counter.config);
  entry.u64(std::max<std::uint64_t>(counter.frequency, 1)).u64(fields);
  entry.u64(counter.reads_group ? PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED : 0);
  entry.u64(flag(18) | (counter.inherited ? flag(1) : 0) | (counter.frequency != 0 ? flag(10) : 0) |
            (switch_records_ ? flag(26) : 0));
  return entry.align(options_.attribute_size).bytes;
}

std::map<int, std::string> PerfWriter::features() const {
  const auto text = [&](std::string_view value) {
    return packer().counted(Packer().string(value).align(8).bytes, 4).bytes;
  };
  const TracingParts parts = tracing_parts(options_.recorder, "0.6");
  std::map<int, std::string> all = {
      {1, Packer()
              .raw(parts.preamble + parts.ring_layout + parts.ftrace_formats + parts.event_formats)
              .u64(0)
              .u64(0)
              .align(8)
              .bytes},
      {3, text("testhost")},
      {4, text(options_.recorder.kernel)},
      {7, packer().u32(options_.cpus).u32(options_.cpus).bytes}};
  if (!declared_.empty()) {
    Packer names = packer();
    names.u32(has_payload_.size()).u32(options_.attribute_size);
    for (const auto& [name, payload] : has_payload_)
      names.raw(attribute(name)).u32(1).raw(text(name)).u64(id_of(name));
    all[12] = names.bytes;
  }
  all.insert(extra_features_.begin(), extra_features_.end());
  return all;
}

std::string PerfWriter::data() const {
  if (options_.compression == 0) return records_;
  // One stream, in pieces small enough that records straddle them.
  const std::string stream = zstd_compressed(records_);
  const std::size_t size = stream.size() < 100'000 ? 61 : 60'001;
  std::string records;
  for (std::size_t at = 0; at < stream.size(); at += size) {
    const std::string piece = stream.substr(at, size);
    records += options_.compression == 81 ? framed(81, 0, piece)
                                          : framed(83, 0, packer().counted(piece, 8).align(8).bytes);
  }
  return records;
}

std::string PerfWriter::pipe_bytes() const {
  Packer file = packer();
  file.u64(0x32454c4946524550).u64(16);
  for (const auto& [name, payload] : has_payload_)
    file.raw(framed(64, 0, packer().raw(attribute(name)).u64(id_of(name)).bytes));
  for (const auto& [bit, bytes] : features()) {
    file.raw(bit == 1 ? framed(66, 0, packer().u32(bytes.size()).u32(0).bytes) + bytes
                      : framed(80, 0, packer().u64(unsigned_of(bit)).raw(bytes).bytes));
  }
  return file.raw(data()).bytes;
}

std::string PerfWriter::bytes() const {
  if (options_.pipe_mode) return pipe_bytes();
  constexpr std::size_t header_size = 104;
  Packer ids = packer();
  Packer attributes = packer();
  for (const auto& [name, payload] : has_payload_) {
    attributes.raw(attribute(name)).u64(header_size + ids.bytes.size()).u64(8);
    ids.u64(id_of(name));
  }
  const std::string records = data();
  const std::size_t data_offset = header_size + ids.bytes.size() + attributes.bytes.size();
  const std::map<int, std::string> sections = features();
  Packer table = packer();
  std::string contents;
  const std::size_t word_bits = 8 * options_.recorder.long_size;
  std::vector<std::uint64_t> bits(256 / word_bits);
  for (const auto& [bit, bytes] : sections) {
    table.u64(data_offset + records.size() + 16 * sections.size() + contents.size()).u64(bytes.size());
    contents += bytes;
    bits[unsigned_of(bit) / word_bits] |= 1ULL << unsigned_of(bit) % word_bits;
  }
  Packer file = packer();
  file.u64(0x32454c4946524550).u64(header_size).u64(options_.attribute_size + 16);
  file.u64(header_size + ids.bytes.size())
      .u64(attributes.bytes.size())
      .u64(data_offset)
      .u64(records.size())
      .u64(0)
      .u64(0);
  for (const std::uint64_t word : bits) file.number(word, options_.recorder.long_size);
  return file.raw(ids.bytes).raw(attributes.bytes).raw(records).raw(table.bytes).raw(contents).bytes;
}

}  // namespace tsuite::test
