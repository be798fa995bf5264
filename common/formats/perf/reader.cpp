// Reads perf.data.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "common/base/error.hpp"
#include "common/event/doubt_table.hpp"
#include "common/event/event_spelling.hpp"
#include "common/formats/counter_names.hpp"
#include "common/formats/perf/plain_sample.hpp"
#include "common/formats/perf/profile_samples.hpp"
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
    if (options_.counted) choose_counted(*options_.counted);
    survey_records();
    stacks_.emplace(header_, info_, start_, options_, catalog_);
  }

 private:
  void load_formats();
  void survey_attributes();
  void choose_counted(std::string_view name);
  void survey_records();
  bool fill() override;
  std::vector<Warning> finish() override;

  [[gnu::noinline]] void take_plain_samples(ByteSpan& bytes, Attribute::Places places, std::uint64_t before);
  template <typename Sample>
  void on_plain_tracepoint(const Sample& sample, ByteSpan payload, std::uint64_t time);
  const Event* decode(ByteSpan payload, Cpu cpu, std::uint64_t time);
  [[gnu::noinline]] void on_sample(const Record& record, std::uint64_t time);
  [[gnu::noinline]] void complete(LocalTid pid, LocalTid tid, ByteSpan payload);
  void on_bare_tracepoint(const Record& record, const SampleParts& parts);
  void add_profile_samples(const Record& record, const SampleParts& parts);
  void on_off_cpu_sample(const Record& record, const SampleParts& parts);
  [[gnu::noinline]] void on_other_record(const Record& record, std::uint64_t time);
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
  ProfileSamples profile_samples_{header_.attributes};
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
  decoder_.emplace(TracepointDecoder::Machine{.kernel = info_.kernel,
                                              .big_endian = header_.order.big,
                                              .architecture = info_.architecture,
                                              .wants = options_.wants},
                   catalog_);
  bad_formats_ = header_.tracing.give_formats_to(*decoder_);
}

void Reader::survey_attributes() {
  CounterNames counters(catalog_);
  for (const Attribute& attribute : header_.attributes.all()) {
    if (attribute.is_profile()) counters.declare(attribute.name);
  }
  for (Attribute& attribute : header_.attributes.all()) {
    const EventFormat* format = attribute.is_tracepoint() ? decoder_->format(attribute.config) : nullptr;
    if (format != nullptr) attribute.name = format->system + ":" + format->name;
    attribute.name_id =
        attribute.is_profile() ? counters.name_of(attribute.name) : catalog_.intern(attribute.name);
    if (is_off_cpu(attribute)) info_.features.add(Feature::off_cpu_totals);
    if (attribute.switch_records) info_.features.add(Feature::switches);
    if (attribute.is_profile()) info_.features.add(Feature::cpu_samples);
    if (attribute.name == switch_name && attribute.has_callchain())
      info_.features.add(Feature::switch_stacks);
    if (format == nullptr || !attribute.has_payload()) continue;
    const Tracepoint::Kind kind = decoder_->kind(attribute.config);
    add_features(info_.features, kind, attribute.has_callchain());
    switch_payloads_ = switch_payloads_ || kind == Tracepoint::Kind::context_switch;
    forks_traced_ = forks_traced_ || kind == Tracepoint::Kind::fork || kind == Tracepoint::Kind::new_task;
  }
}

void Reader::choose_counted(std::string_view name) {
  auto& attributes = header_.attributes.all();
  const bool alone =
      !info_.features.has(Feature::cpu_samples) &&
      std::count_if(attributes.begin(), attributes.end(), std::mem_fn(&Attribute::is_tracepoint)) == 1;
  for (Attribute& attribute : attributes) {
    if (!attribute.is_tracepoint()) continue;
    const EventSpelling event(attribute.name);
    attribute.counted = name.empty()
                            ? alone && find_tracepoint(event.short_name()).kind == Tracepoint::Kind::other
                            : event.same_tracepoint(EventSpelling(name));
    if (!attribute.counted) continue;
    attribute.plain_tracepoint = false;
    info_.features.add(Feature::cpu_samples);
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

[[gnu::flatten]] bool Reader::fill() {
  const bool plain = !task_switch_records_ && !options_.describe_other;
  const auto take = [&](const Record& record, std::uint64_t time) {
    if (!is_time(time)) [[unlikely]] {
      // The totals of `perf record --off-cpu` come last, and have no time of their own.
      if (record.type == RecordType::sample && is_off_cpu(*record.attribute)) {
        on_sample(record, static_cast<std::uint64_t>(batch_.now().count()));
      } else {
        ++(record.time() >= first_summary_time ? skipped_samples_ : damaged_records_);
      }
    } else if (record.type != RecordType::sample) [[unlikely]] {
      on_other_record(record, time);
    } else if (plain && record.attribute->plain_tracepoint) [[likely]] {
      ByteCursor rest(record.bytes.subspan(record.attribute->sample.size), record.order);
      on_plain_tracepoint(record, rest.take(rest.u32()), time);
    } else {
      on_sample(record, time);
    }
    return !batch_.full();
  };
  return queue_.take_while(take, [&](ByteSpan& bytes, std::uint64_t before) {
    if (const auto& places = header_.attributes.plain_places(); places && plain && !options_.counted)
      take_plain_samples(bytes, *places, before);
    return !batch_.full();
  });
}

[[gnu::flatten]] void Reader::take_plain_samples(ByteSpan& bytes, Attribute::Places places,
                                                 std::uint64_t before) {
  ByteSpan rest = bytes;
  while (!batch_.full()) {
    const PlainSample sample(rest, places);
    if (!sample || sample.time() >= before || !is_time(sample.time())) break;
    on_plain_tracepoint(sample, sample.payload(), sample.time());
    rest = rest.subspan(sample.size());
  }
  bytes = rest;
}

/// Nearly every record of `perf sched record` ends here.
template <typename Sample>
void Reader::on_plain_tracepoint(const Sample& sample, ByteSpan payload, std::uint64_t time) {
  const Event* event = decode(payload, sample.cpu(), time);
  if (event == nullptr) return;
  const bool common =
      event->as<Switch>() != nullptr || event->as<Wakeup>() != nullptr || event->as<Other>() != nullptr;
  if (!common || (raw(sample.tid()) > 0 && !threads_.knows(sample.pid(), sample.tid(), event->tid)))
      [[unlikely]] {
    complete(sample.pid(), sample.tid(), payload);
  }
}

/// Adds the payload's event to the batch.
const Event* Reader::decode(ByteSpan payload, Cpu cpu, std::uint64_t time) {
  advance(time);
  see_cpu(cpu);
  Event& event = batch_.add(cpu, Tid::none);
  if (decoder_->decode(payload, event)) return &event;
  batch_.take_back();
  ++damaged_records_;
  return nullptr;
}

void Reader::on_sample(const Record& record, std::uint64_t time) {
  const Attribute& attribute = *record.attribute;
  SampleParts parts;
  if (!parts.read(record)) {
    ++damaged_records_;
    return;
  }
  if (attribute.has_payload()) {
    const Event* event = decode(parts.payload, record.cpu(), time);
    if (event == nullptr) return;
    if (attribute.counted && event->as<Other>() != nullptr) {
      batch_.take_back();  // Its sample says as much.
    } else {
      if (is_traced(*event) && (!parts.callchain.empty() || !parts.stack.empty()))
        batch_.last().stack = stack_of(record, parts);
      complete(record.pid(), record.tid(), parts.payload);
    }
  } else {
    advance(time);
    if (is_off_cpu(attribute)) return on_off_cpu_sample(record, parts);
    see_cpu(record.cpu());
    if (attribute.is_tracepoint() && !attribute.counted) on_bare_tracepoint(record, parts);
    if (!attribute.is_tracepoint() && !attribute.is_profile()) ++skipped_samples_;
  }
  if (attribute.is_profile() || attribute.counted || !parts.counts.empty())
    add_profile_samples(record, parts);
}

/// What only some tracepoint events need. The event is the last of the batch.
void Reader::complete(LocalTid pid, LocalTid tid, ByteSpan payload) {
  Event event = batch_.last();
  batch_.take_back();
  if (is_traced(event) && !threads_.knows(pid, tid, event.tid)) threads_.see(pid, tid, event.tid);
  if (const auto* leaving = event.as<Switch>(); leaving != nullptr && task_switch_records_) {
    switch_records_.expect(event.tid, {event.stack, leaving->prev_state});
    return;
  }
  if (auto* begin = std::get_if<LockBegin>(&event.payload)) {
    begin->symbol = stacks_->symbolizer().kernel_data_symbol(begin->address);
  } else if (auto* other = std::get_if<Other>(&event.payload); other != nullptr && options_.describe_other) {
    const EventFormat& format = *decoder_->format(header_.order.load<std::uint16_t>(payload.data()));
    other->text = catalog_.intern(format.describe(payload, header_.order));
  }
  batch_.add(event.cpu, event.tid) = event;
  if (event.as<SyscallEnter>() != nullptr) {
    if (const auto more = decoder_->more_arguments(payload, event)) batch_.add(event.cpu, event.tid) = *more;
  }
  if (const auto* fork = event.as<Fork>()) threads_.on_birth(tid, fork->child);
}

void Reader::on_bare_tracepoint(const Record& record, const SampleParts& parts) {
  const Attribute& attribute = *record.attribute;
  const Tid tid = threads_.see(record.pid(), record.tid());
  const StackId stack = stack_of(record, parts);
  if (attribute.name == switch_name && info_.features.has(Feature::switches)) {
    switch_records_.expect(tid, {stack});
    return;
  }
  Event& event = batch_.add(record.cpu(), tid);
  event.stack = stack;
  event.payload = Other{attribute.name_id};
}

void Reader::add_profile_samples(const Record& record, const SampleParts& parts) {
  const std::vector<CpuSample>& samples = profile_samples_.of(record, parts);
  if (samples.empty()) return;
  const Tid tid = threads_.see(record.pid(), record.tid());
  const StackId stack = stack_of(record, parts);
  for (const CpuSample& sample : samples) {
    Event& event = batch_.add(record.cpu(), tid);
    event.stack = stack;
    event.payload = sample;
  }
}

void Reader::on_off_cpu_sample(const Record& record, const SampleParts& parts) {
  const std::optional<OffCpuSample> sample = read_off_cpu(record, parts);
  if (!sample) {
    ++damaged_records_;
    return;
  }
  Event& event = batch_.add(no_cpu, threads_.see(sample->pid, sample->tid));
  if (options_.stacks) event.stack = stacks_->resolve(sample->pid, sample->tid, sample->callchain);
  event.payload = CpuSample{.period = sample->nanoseconds, .counter = record.attribute->name_id};
}

void Reader::on_other_record(const Record& record, std::uint64_t time) {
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
    // Totals of time off the CPU come at the end, and still need the mappings.
    if (threads_.on_exit(pid, tid) && !info_.features.has(Feature::off_cpu_totals))
      stacks_->symbolizer().on_exit(pid);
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
  count_doubt(doubts, "skipped_samples", skipped_samples_);
  count_doubt(doubts, "throttled_sampling", throttles_);
  count_doubt(doubts, "deep_stacks", stacks_->cut_short, limits::stack_depth);
  if (stacks_->damaged_symbols) doubts.push_back(doubt("damaged_symbols"));
  if (header_.per_thread && switch_payloads_ && !task_switch_records_ && !options_.counted)
    doubts.push_back(doubt("one_sided_switches"));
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
