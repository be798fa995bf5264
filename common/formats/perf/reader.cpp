// Reads perf.data.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "common/base/error.hpp"
#include "common/event/doubt_table.hpp"
#include "common/formats/perf/record_queue.hpp"
#include "common/formats/perf/stacks.hpp"
#include "common/formats/perf/threads.hpp"
#include "common/formats/readers.hpp"

namespace tsuite {
namespace perf {
namespace {

constexpr std::string_view switch_name = "sched:sched_switch";

/// Switch records tell a preemption from a sleep since Linux 4.17.
bool marks_preemption(const std::string& kernel) {
  int major = 0;
  int minor = 0;
  return std::sscanf(kernel.c_str(), "%3d.%3d", &major, &minor) != 2 || major * 1000 + minor >= 4017;
}

class Reader final : public FileSource {
 public:
  Reader(std::unique_ptr<Input> input, ReadOptions options, Catalog& catalog)
      : FileSource(std::move(input), catalog), options_(std::move(options)) {
    queue_.read_ahead();
    load_formats();
    survey_attributes();
    survey_records();
    stacks_.emplace(header_, info_, start_, options_, catalog_);
  }

 private:
  void load_formats();
  void survey_attributes();
  void survey_records();
  bool fill() override;
  std::vector<Warning> finish() override;

  // Those that the loop calls take their record by value, so that its own can stay in registers.
  [[gnu::always_inline]] void on_plain_tracepoint(Record record, std::uint64_t time);
  [[gnu::always_inline]] const Event* decode(ByteSpan payload, Cpu cpu, std::uint64_t time);
  [[gnu::noinline]] void on_sample(Record record, std::uint64_t time);
  [[gnu::noinline]] void complete(Record record, const SampleParts& parts);
  void on_bare_sample(const Record& record, const SampleParts& parts);
  [[gnu::noinline]] void on_other_record(Record record, std::uint64_t time);
  void on_task(const Record& record);
  void on_lost(const Record& record, std::uint64_t placed);
  StackId stack_of(const Record& record, const SampleParts& parts) {
    return options_.stacks ? stacks_->resolve(record, parts) : StackId::none;
  }

  ReadOptions options_;
  Header header_{*input_, info_};
  RecordQueue queue_{*input_, header_};
  Threads threads_{batch_, info_};
  SwitchRecords switch_records_{batch_, threads_};
  std::optional<TracepointDecoder> decoder_;
  std::optional<Stacks> stacks_;

  Nanos start_ = Nanos::max();
  bool switch_payloads_ = false;
  bool task_switch_records_ = false;  // They are to be used, and a sched_switch only adds to them.
  bool forks_traced_ = false;
  std::uint64_t lost_in_rings_ = 0;
  std::uint64_t lost_by_events_ = 0;
  std::uint64_t throttles_ = 0;
  std::uint64_t skipped_samples_ = 0;
};

void Reader::load_formats() {
  const auto& attributes = header_.attributes.all();
  const bool needed = std::any_of(attributes.begin(), attributes.end(), std::mem_fn(&Attribute::has_payload));
  if (attributes.empty() || (needed && header_.tracing.formats.empty())) {
    std::string cause = header_.damage.empty() ? queue_.trouble().early_end : header_.damage;
    if (cause.empty()) cause = "the file is incomplete";
    throw Error(
        fmt::format("cannot read {}: {}, and the formats of its events are missing", input_->name(), cause),
        "copy it again, or record again and let perf end by itself or with Ctrl-C");
  }
  decoder_.emplace(TracepointDecoder::Machine{.kernel = info_.kernel, .big_endian = header_.order.big},
                   catalog_);
  bad_formats_ = header_.tracing.give_formats_to(*decoder_);
}

void Reader::survey_attributes() {
  for (Attribute& attribute : header_.attributes.all()) {
    const EventFormat* format = attribute.is_tracepoint() ? decoder_->format(attribute.config) : nullptr;
    if (format != nullptr) attribute.name = format->system + ":" + format->name;
    attribute.name_id = catalog_.intern(attribute.name);
    if (attribute.switch_records) info_.features.add(Feature::switches);
    if (attribute.is_profile()) info_.features.add(Feature::cpu_samples);
    if (attribute.name == switch_name && attribute.has_callchain())
      info_.features.add(Feature::switch_stacks);
    if (format == nullptr || !attribute.has_payload()) continue;
    const Tracepoint::Kind kind = find_tracepoint(format->name).kind;
    add_features(info_.features, kind, attribute.has_callchain());
    switch_payloads_ = switch_payloads_ || kind == Tracepoint::Kind::context_switch;
    forks_traced_ = forks_traced_ || kind == Tracepoint::Kind::fork || kind == Tracepoint::Kind::new_task;
  }
}

/// Looks ahead for what must be known before the first event. The decoder learns its task states on the way.
void Reader::survey_records() {
  std::int64_t ids_differ = 0;
  queue_.preview([&](const Record& record) {
    if (record.time() != 0 && is_time(record.time()))
      start_ = std::min(start_, Nanos(static_cast<std::int64_t>(record.time())));
    if (record.type == RecordType::task_switch) task_switch_records_ = true;
    SampleParts parts;
    Event event;
    if (record.type == RecordType::sample && record.attribute->has_payload() && parts.read(record) &&
        decoder_->decode(parts.payload, event) && is_traced(event) && event.tid != Tid::idle &&
        record.tid() != LocalTid::none) {
      ids_differ += raw(record.tid()) != raw(event.tid) ? 1 : -1;
    }
  });
  info_.pid_namespace = ids_differ > 0;
}

bool Reader::fill() {
  const bool plain = !task_switch_records_ && !options_.describe_other;
  while (!batch_.full()) {
    Record record;
    std::uint64_t time = 0;
    if (!queue_.next(record, time)) return false;
    if (!is_time(time)) [[unlikely]] {
      ++damaged_records_;
    } else if (record.type != RecordType::sample) [[unlikely]] {
      on_other_record(record, time);
    } else if (plain && record.attribute->plain_tracepoint) [[likely]] {
      on_plain_tracepoint(record, time);
    } else {
      on_sample(record, time);
    }
  }
  return true;
}

/// Nearly every record of `perf sched record` ends here.
inline void Reader::on_plain_tracepoint(Record record, std::uint64_t time) {
  const Cpu cpu = record.cpu();
  const LocalTid pid = record.pid();
  const LocalTid tid = record.tid();
  ByteCursor rest(record.bytes.subspan(record.attribute->sample.size), record.order);
  const Event* event = decode(rest.take(rest.u32()), cpu, time);
  if (event == nullptr) return;
  const bool common =
      event->as<Switch>() != nullptr || event->as<Wakeup>() != nullptr || event->as<Other>() != nullptr;
  if (!common || (raw(tid) > 0 && !threads_.knows(pid, tid, event->tid))) [[unlikely]] {
    complete(record, {});
  }
}

/// Adds the payload's event to the batch.
inline const Event* Reader::decode(ByteSpan payload, Cpu cpu, std::uint64_t time) {
  advance(time);
  see_cpu(cpu);
  Event& event = batch_.add(cpu, Tid::none);
  if (decoder_->decode(payload, event)) return &event;
  batch_.take_back();
  ++damaged_records_;
  return nullptr;
}

void Reader::on_sample(Record record, std::uint64_t time) {
  SampleParts parts;
  if (!parts.read(record)) {
    ++damaged_records_;
  } else if (!record.attribute->has_payload()) {
    advance(time);
    see_cpu(record.cpu());
    on_bare_sample(record, parts);
  } else if (decode(parts.payload, record.cpu(), time) != nullptr) {
    complete(record, parts);
  }
}

/// What only some tracepoint events need. The event is the last of the batch.
void Reader::complete(Record record, const SampleParts& parts) {
  Event event = batch_.last();
  batch_.take_back();
  if (is_traced(event)) {
    if (!threads_.knows(record.pid(), record.tid(), event.tid))
      threads_.see(record.pid(), record.tid(), event.tid);
    if (!parts.callchain.empty() || !parts.stack.empty()) event.stack = stack_of(record, parts);
  }
  if (const auto* leaving = event.as<Switch>(); leaving != nullptr && task_switch_records_) {
    switch_records_.expect(event.tid, {event.stack, leaving->prev_state});
    return;
  }
  if (auto* begin = std::get_if<LockBegin>(&event.payload)) {
    begin->symbol = stacks_->symbolizer().kernel_data_symbol(begin->address);
  } else if (auto* other = std::get_if<Other>(&event.payload); other != nullptr && options_.describe_other) {
    const EventFormat& format = *decoder_->format(record.order.load<std::uint16_t>(parts.payload.data()));
    other->text = catalog_.intern(format.describe(parts.payload, record.order));
  }
  batch_.add(event.cpu, event.tid) = event;
  if (const auto* fork = event.as<Fork>()) threads_.on_birth(record.tid(), fork->child);
}

void Reader::on_bare_sample(const Record& record, const SampleParts& parts) {
  const Attribute& attribute = *record.attribute;
  if (!attribute.is_profile() && !attribute.is_tracepoint()) {
    ++skipped_samples_;
    return;
  }
  const Tid tid = threads_.see(record.pid(), record.tid());
  const StackId stack = stack_of(record, parts);
  if (attribute.name == switch_name && info_.features.has(Feature::switches)) {
    switch_records_.expect(tid, {stack});
    return;
  }
  Event& event = batch_.add(record.cpu(), tid);
  event.stack = stack;
  if (attribute.is_tracepoint()) {
    event.payload = Other{attribute.name_id};
    return;
  }
  constexpr std::uint64_t second = 1'000'000'000;
  CpuSample sample{.period = attribute.by_frequency ? 1 : attribute.period, .counter = attribute.name_id};
  if (attribute.period_place != 0) sample.period = record.period();
  std::uint64_t weight = attribute.by_frequency && attribute.period != 0 ? second / attribute.period : 0;
  if (attribute.is_clock() && (attribute.period_place != 0 || !attribute.by_frequency))
    weight = sample.period;
  sample.weight = sample_weight(weight);
  event.payload = sample;
}

void Reader::on_other_record(Record record, std::uint64_t time) {
  batch_.advance(time);
  see_cpu(record.cpu());
  switch (record.type) {
    case RecordType::mmap:
    case RecordType::mmap2:
      if ((options_.stacks || info_.features.has(Feature::kernel_locks)) && !stacks_->on_mapping(record)) {
        ++damaged_records_;
      }
      break;
    case RecordType::comm:
    case RecordType::fork:
    case RecordType::exit: on_task(record); break;
    case RecordType::lost: on_lost(record, time); break;
    case RecordType::lost_samples:
      // The top bit marks samples that a BPF filter dropped on purpose.
      if (record.misc() >> 15U == 0) lost_by_events_ += record.body().u64();
      break;
    case RecordType::throttle: ++throttles_; break;
    case RecordType::task_switch:
      if (task_switch_records_ || !switch_payloads_) switch_records_.on_task_switch(record);
      task_switch_records_ = task_switch_records_ || !switch_payloads_;
      break;
    case RecordType::cpu_switch:
      if (!switch_payloads_) switch_records_.on_cpu_switch(record);
      break;
    default: break;
  }
}

void Reader::on_task(const Record& record) {
  if (record.type == RecordType::comm) {
    const auto [pid, tid, comm] = record.as_comm();
    threads_.on_comm(pid, tid, catalog_.intern(comm));
    if (record.exec_bit()) stacks_->symbolizer().on_exec(pid);
    return;
  }
  const auto [pid, parent_pid, tid, parent_tid] = record.as_task();
  if (record.type == RecordType::fork) {
    threads_.on_fork(pid, tid, parent_pid, parent_tid, forks_traced_);
    if (pid != parent_pid && !record.exec_bit() && batch_.now() != 0_ns)
      stacks_->symbolizer().on_fork(parent_pid, pid);
  } else {
    if (task_switch_records_) switch_records_.on_exit(record.cpu(), threads_.see(pid, tid));
    if (threads_.on_exit(pid, tid)) stacks_->symbolizer().on_exit(pid);
  }
}

void Reader::on_lost(const Record& record, std::uint64_t placed) {
  const std::uint64_t count = record.lost_count();
  const Nanos begin(static_cast<std::int64_t>(placed));
  const Nanos end(static_cast<std::int64_t>(is_time(record.time()) ? record.time() : 0));
  lost_in_rings_ += count;
  batch_.add(record.cpu(), Tid::none).payload = Lost{{begin, std::max(end, batch_.now())}, count};
}

std::vector<Warning> Reader::finish() {
  // Newer perf ends with each event's total, which includes losses that no later record came to report.
  if (lost_by_events_ > lost_in_rings_) {
    batch_.add(no_cpu, Tid::none).payload =
        Lost{{batch_.now(), batch_.now()}, lost_by_events_ - lost_in_rings_};
  }
  const RecordQueue::Trouble& trouble = queue_.trouble();
  damaged_records_ += trouble.damaged;
  std::vector<Warning> doubts;
  if (const std::string& damage = header_.damage.empty() ? trouble.early_end : header_.damage;
      !damage.empty())
    doubts.push_back(doubt("damaged_file", damage));
  count_doubt(doubts, "unknown_records", trouble.unknown);
  count_doubt(doubts, "skipped_samples", trouble.summaries + skipped_samples_);
  count_doubt(doubts, "throttled_sampling", throttles_);
  count_doubt(doubts, "deep_stacks", stacks_->cut_short, limits::stack_depth);
  if (stacks_->damaged_symbols) doubts.push_back(doubt("damaged_symbols"));
  if (decoder_->states_shifted()) doubts.push_back(doubt("shifted_states"));
  if (info_.features.has(Feature::switches) && !switch_payloads_ && !marks_preemption(info_.kernel))
    doubts.push_back(doubt("unmarked_preemption"));
  return append(doubts, stacks_->symbolizer().doubts());
}

}  // namespace
}  // namespace perf

std::unique_ptr<Source> open_perf_data(std::unique_ptr<Input> input, const ReadOptions& options,
                                       Catalog& catalog) {
  return std::make_unique<perf::Reader>(std::move(input), options, catalog);
}

}  // namespace tsuite
