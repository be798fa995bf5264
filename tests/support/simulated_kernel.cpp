#include "tests/support/simulated_kernel.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstring>
#include <deque>
#include <iterator>
#include <utility>

namespace tsuite::test {
namespace {

const Recorder recorder{.big_endian = std::endian::native == std::endian::big, .long_size = sizeof(long)};
constexpr std::size_t trace_page_size = 4096;
constexpr std::size_t capture_threads = 2;
/// A sample is stamped this long after its event.
constexpr std::uint64_t sample_lag_ns = 2000;

Packer packer() { return {recorder.big_endian}; }
std::uint64_t time_of(const Traced& event) { return static_cast<std::uint64_t>(event.us) * 1000; }

/// Evaluates a tracepoint filter. Every field, such as common_pid or prev_pid, stands for the event's thread.
class Filter {
 public:
  static bool passes(std::string_view text, int tid) { return text.empty() || Filter(text, tid).any(); }

 private:
  Filter(std::string_view text, int tid) : rest_(text), tid_(tid) {}

  bool skip(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  bool any() {
    bool result = all();
    while (skip("||")) result = all() || result;
    return result;
  }
  bool all() {
    bool result = term();
    while (skip("&&")) result = term() && result;
    return result;
  }
  bool term() {
    if (skip("(")) {
      const bool result = any();
      return skip(")") && result;
    }
    rest_.remove_prefix(rest_.find_first_of("<>=!"));
    const std::string_view relation = rest_.substr(0, rest_.find_first_not_of("<>=!"));
    int number = 0;
    const char* end =
        std::from_chars(rest_.data() + relation.size(), rest_.data() + rest_.size(), number).ptr;
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    if (relation == "!=") return tid_ != number;
    return tid_ == number ? relation.ends_with('=') : relation.starts_with(tid_ < number ? '<' : '>');
  }

  std::string_view rest_;
  int tid_;
};

}  // namespace

bool passes_filter(std::string_view filter, int tid) { return Filter::passes(filter, tid); }

class SimulatedKernel::Instance final : public TraceInstance {
 public:
  Instance(SimulatedKernel& kernel, std::uint64_t bytes_per_cpu)
      : kernel_(kernel), most_pages_(std::max<std::size_t>(bytes_per_cpu / trace_page_size, 2)) {}
  ~Instance() override {
    const std::lock_guard lock(kernel_.mutex_);
    kernel_.instance_ = nullptr;
  }

  void enable(TracepointName tracepoint) override { enabled_.emplace(tracepoint.name); }
  void set_tracing(bool on) override { tracing_ = on; }
  std::size_t page_size() const override { return trace_page_size; }
  std::uint64_t lost_events(Cpu cpu) const override { return rings_.at(cpu).lost; }
  LocalTid watchdog_pid() const override { return LocalTid::none; }

  bool read_page(Cpu cpu, std::span<std::byte> out) override {
    Ring& ring = rings_[cpu];
    if (ring.pages.empty()) return false;
    const Page& page = ring.pages.front();
    const std::uint64_t lost_flag = std::exchange(ring.overwritten, false) ? 1U << 31U : 0;
    Packer bytes = packer();
    bytes.u64(page.begin).number(page.records.size() | lost_flag, recorder.long_size).raw(page.records);
    std::memcpy(out.data(), bytes.bytes.data(), bytes.bytes.size());
    ring.pages.pop_front();
    return true;
  }

  void write(const Traced& event) {
    if (!tracing_ || !enabled_.contains(event.name)) return;
    Ring& ring = rings_[event.cpu];
    const std::string record = record_of(event, recorder);
    const std::uint64_t time = time_of(event);
    if (ring.pages.empty() || (time - ring.pages.back().end) >> 27U != 0 ||
        ring.pages.back().records.size() + record.size() + 24 > trace_page_size) {
      ring.pages.push_back({time, time});
    }
    if (ring.pages.size() > most_pages_) {
      ring.lost += ring.pages.front().events;
      ring.overwritten = true;
      ring.pages.pop_front();
    }
    Page& page = ring.pages.back();
    // The type is 0, for a record whose length follows.
    const std::uint64_t header = (time - std::exchange(page.end, time)) << (recorder.big_endian ? 0U : 5U);
    page.records += packer().u32(header).u32(record.size() + 4).raw(record).bytes;
    ++page.events;
  }

 private:
  struct Page {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t events = 0;
    std::string records;
  };
  struct Ring {
    std::deque<Page> pages;
    std::uint64_t lost = 0;
    bool overwritten = false;  // since the last read
  };

  SimulatedKernel& kernel_;
  std::size_t most_pages_;
  std::set<std::string> enabled_;
  bool tracing_ = false;
  std::map<int, Ring> rings_;
};

class SimulatedKernel::OpenEvent final : public PerfEvent {
 public:
  OpenEvent(SimulatedKernel& kernel, const perf_event_attr& attributes, LocalTid tid, Cpu cpu)
      : kernel_(kernel), attributes_(attributes), tid_(tid) {
    const std::lock_guard lock(kernel_.mutex_);
    id_ = ++kernel_.last_id_;
    entry_ = kernel_.events_.emplace(cpu, this);
  }
  ~OpenEvent() override {
    const std::lock_guard lock(kernel_.mutex_);
    kernel_.events_.erase(entry_);
    if (control_ != nullptr) munmap(control_, control_->data_offset + control_->data_size);
  }

  std::byte* map(std::size_t bytes) override {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    control_ = static_cast<perf_event_mmap_page*>(memory);
    control_->data_offset = static_cast<std::uint64_t>(getpagesize());
    control_->data_size = bytes - control_->data_offset;
    return static_cast<std::byte*>(memory);
  }
  std::optional<std::uint64_t> start(PerfEvent& owner, const std::string& filter) override {
    errno = kernel_.start_fault({attributes_.type, tid_, entry_->first, has(PERF_SAMPLE_STACK_USER), filter});
    if (errno != 0) return std::nullopt;
    output_ = &static_cast<OpenEvent&>(owner);
    filter_ = filter;
    return id_;
  }
  void set_period(std::uint64_t period) override { attributes_.sample_period = period; }
  int fd() const override { return -1; }

  void offer(const Traced& event) {
    if (output_ == nullptr) return;
    if (attributes_.context_switch != 0 && event.name == "sched_switch") write_switch_records(event);
    if (attributes_.type == PERF_TYPE_TRACEPOINT && (tid_ == LocalTid::none || raw(tid_) == event.task.tid) &&
        attributes_.config == static_cast<std::uint64_t>(format_id(event.name)) &&
        Filter::passes(filter_, event.task.tid) && ++hits_ >= attributes_.sample_period) {
      hits_ = 0;
      write_sample(event);
    }
  }

 private:
  bool has(std::uint64_t part) const { return (attributes_.sample_type & part) != 0; }

  /// Every event of the capture asks for the ids, the time and the identifier.
  Packer stamp(const Traced& event, int tid) const {
    const auto process = kernel_.process_of_.find(tid);
    const int pid = process == kernel_.process_of_.end() ? tid : process->second;
    return packer()
        .u32(static_cast<std::uint32_t>(pid))
        .u32(static_cast<std::uint32_t>(tid))
        .u64(time_of(event) + sample_lag_ns);
  }

  void write_sample(const Traced& event) {
    Packer body = packer().u64(id_).raw(stamp(event, event.task.tid).bytes);
    if (has(PERF_SAMPLE_CALLCHAIN)) {
      body.u64(event.kernel_stack.size() + 1).u64(PERF_CONTEXT_KERNEL);
      for (const std::uint64_t address : event.kernel_stack) body.u64(address);
    }
    if (has(PERF_SAMPLE_RAW)) {
      std::string record = record_of(event, recorder);
      record.resize(record.size() | 4U);  // With its length, it fills whole words.
      body.counted(record, 4);
    }
    if (has(PERF_SAMPLE_REGS_USER)) body.u64(PERF_SAMPLE_REGS_ABI_NONE);
    if (has(PERF_SAMPLE_STACK_USER)) body.u64(0);
    output_->write(framed(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, body), event);
  }

  void write_switch_records(const Traced& event) {
    const std::int64_t state = std::get<std::int64_t>(event.values[3]);
    const bool runnable = state == 0 || state == recorder.preempt_bit;
    const auto write_for = [&](std::int64_t tid, unsigned misc) {
      if (tid == raw(tid_))
        output_->write(framed(PERF_RECORD_SWITCH, misc, stamp(event, raw(tid_)).u64(id_)), event);
    };
    write_for(event.task.tid,
              PERF_RECORD_MISC_SWITCH_OUT | (runnable ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0));
    write_for(std::get<std::int64_t>(event.values[5]), 0);
  }

  static std::string framed(std::uint32_t type, unsigned misc, const Packer& body) {
    return packer().u32(type).u16(misc).u16(body.bytes.size() + 8).raw(body.bytes).bytes;
  }

  /// A full ring drops records, and tells how many with the next one that fits.
  void write(std::string bytes, const Traced& event) {
    if (lost_ != 0) {
      Packer loss = packer().u64(id_).u64(lost_).raw(stamp(event, event.task.tid).bytes).u64(id_);
      bytes.insert(0, framed(PERF_RECORD_LOST, 0, loss));
    }
    const bool fits = control_->data_head - control_->data_tail + bytes.size() <= control_->data_size;
    lost_ = fits ? 0 : lost_ + 1;
    if (!fits) return;
    char* data = reinterpret_cast<char*>(control_) + control_->data_offset;
    for (const char byte : bytes) data[control_->data_head++ % control_->data_size] = byte;
  }

  SimulatedKernel& kernel_;
  perf_event_attr attributes_;
  LocalTid tid_;
  std::uint64_t id_ = 0;
  std::multimap<Cpu, OpenEvent*>::iterator entry_;
  OpenEvent* output_ = nullptr;  // once it has started
  std::string filter_;
  std::uint64_t hits_ = 0;
  // Of one that owns a ring.
  perf_event_mmap_page* control_ = nullptr;
  std::uint64_t lost_ = 0;
};

SimulatedKernel::SimulatedKernel(int cpus) {
  files["/sys/devices/system/cpu/online"] = files["/sys/devices/system/cpu/present"] =
      fmt::format("0-{}", cpus - 1);
}

void SimulatedKernel::add_thread(int pid, const Task& task, char state, int cpu) {
  std::string stat = fmt::format("{} ({}) {} 1", task.tid, task.comm, state);
  for (int field = 5; field <= 52; ++field)
    stat += fmt::format(" {}", field == 39 ? cpu : (field == 18 ? 20 : 0));
  files[fmt::format("/proc/{}/task/{}/stat", pid, task.tid)] = stat;
  files[fmt::format("/proc/{}/status", task.tid)] = fmt::format("Tgid:\t{}\n", pid);
  process_of_[task.tid] = pid;
}

void SimulatedKernel::play(const Trace& trace) {
  const std::lock_guard lock(mutex_);
  for (const Traced& event : trace) {
    future_.emplace(1_us * event.us + page_delay[event.cpu], Delivery{event, false});
    future_.emplace(1_us * event.us + sample_delay[event.cpu], Delivery{event, true});
  }
}

std::size_t SimulatedKernel::open_objects() const {
  const std::lock_guard lock(mutex_);
  return events_.size() + (instance_ == nullptr ? 0 : 1);
}

Kernel::Host SimulatedKernel::host() const {
  return {.name = "simulated",
          .release = recorder.kernel,
          .architecture = "x86_64",
          .memory_bytes = std::uint64_t{1} << 40U,
          .own_pid = LocalTid{4'000'000},
          .may_lock_memory = true};
}

Nanos SimulatedKernel::now() const {
  const std::lock_guard lock(mutex_);
  return now_;
}

void SimulatedKernel::wait(std::span<pollfd> watched, Nanos timeout) {
  std::unique_lock lock(mutex_);
  const auto is_due = [&](Waiter& waiter) {
    return poll(waiter.watched.data(), waiter.watched.size(), 0) > 0 || now_ >= waiter.deadline;
  };
  const auto own = waiters_.insert(waiters_.end(), {{}, now_ + timeout});
  // The rings have no descriptors.
  std::ranges::copy_if(watched, std::back_inserter(own->watched),
                       [](const pollfd& entry) { return entry.fd >= 0; });
  changed_.notify_all();
  while (!is_due(*own)) {
    if (waiters_.size() == capture_threads && std::ranges::none_of(waiters_, is_due)) {
      advance_to(std::min(waiters_.front().deadline, waiters_.back().deadline));
      changed_.notify_all();
    } else {
      // A descriptor that becomes readable does not notify.
      changed_.wait_for(lock, std::chrono::milliseconds(1));
    }
  }
  waiters_.erase(own);
  poll(watched.data(), watched.size(), 0);
}

void SimulatedKernel::advance_to(Nanos time) {
  now_ = time;
  for (auto next = future_.begin(); next != future_.end() && next->first <= time;
       next = future_.erase(next)) {
    const auto& [event, to_perf] = next->second;
    if (to_perf) {
      const auto [first, last] = events_.equal_range(static_cast<Cpu>(event.cpu));
      for (auto open = first; open != last; ++open) open->second->offer(event);
    } else if (instance_ != nullptr) {
      instance_->write(event);
    }
  }
}

std::optional<std::string> SimulatedKernel::read_file(const std::string& path) const {
  const auto found = files.find(path);
  return found == files.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> SimulatedKernel::list_directory(const std::string& path) const {
  const std::string prefix = path + "/";
  std::vector<std::string> names;
  for (auto file = files.lower_bound(prefix); file != files.end() && file->first.starts_with(prefix);
       ++file) {
    std::string name =
        file->first.substr(prefix.size(), file->first.find('/', prefix.size()) - prefix.size());
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

bool SimulatedKernel::path_exists(const std::string& path) const {
  return files.contains(path) || !list_directory(path).empty();
}

std::optional<std::string> SimulatedKernel::tracepoint_file(TracepointName tracepoint,
                                                            const char* file) const {
  std::optional<std::string> format = format_of(tracepoint.name, recorder);
  if (!format || missing_tracepoints.contains(tracepoint.name)) return std::nullopt;
  if (std::string_view(file) == "id") return std::to_string(format_id(tracepoint.name));
  return format;
}

std::unique_ptr<TraceInstance> SimulatedKernel::create_instance(std::uint64_t bytes_per_cpu) {
  if (make_instance) return make_instance();
  auto instance = std::make_unique<Instance>(*this, bytes_per_cpu);
  const std::lock_guard lock(mutex_);
  instance_ = instance.get();
  return instance;
}

std::unique_ptr<PerfEvent> SimulatedKernel::open_perf_event(const perf_event_attr& attributes, LocalTid tid,
                                                            Cpu cpu) {
  errno = open_fault({attributes.type, tid, cpu});
  return errno == 0 ? std::make_unique<OpenEvent>(*this, attributes, tid, cpu) : nullptr;
}

}  // namespace tsuite::test
