#include "oncpu/stat/delay_meter.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"

namespace tsuite::oncpu {
namespace {

std::optional<Waited> read_waited(LocalTid tid) {
  const std::string text = read_file(thread_file(tid, tid, "schedstat")).value_or("");
  const auto fields = split(trim(text), ' ');
  if (fields.size() < 3) return std::nullopt;
  return Waited{Nanos(parse_integer<std::int64_t>(fields[1]).value_or(0)),
                parse_integer<std::int64_t>(fields[2]).value_or(0)};
}

QueueDelay unsupported(const std::string& reason) {
  return {QueueDelay::Quality::not_supported, 0_ns, reason};
}

}  // namespace

DelayMeter::DelayMeter(StatTarget target) : target_(std::move(target)) {
  // A kernel that keeps no such accounts lacks the file, or fills it with zeros.
  if (!target_.cpus.empty() || read_waited(LocalTid{getpid()}).value_or(Waited{}).slices == 0) return;
  listener_ = ExitListener::open();
  const auto processes = target_.is_command ? target_.pids : processes_of(target_, target_.pids);
  const std::vector<LiveThread> threads = read_threads(processes);
  ledger_.emplace(target_, threads);
  for (const LocalTid pid : processes) ledger_->adopt(pid);
  if (target_.is_command) ledger_->adopt(LocalTid{getpid()});  // A command's orphans become our children.
  if (!listener_) {
    watch_births(threads);
    return;
  }
  // Without a first reading, what exited meanwhile would bring the delay of its whole life.
  for (const ExitedThread& thread : listener_->take()) {
    if (ledger_->knows(thread.tid)) ledger_->on_exit(thread, monotonic_now());
  }
}

std::vector<LiveThread> DelayMeter::read_threads(const std::vector<LocalTid>& processes) const {
  std::vector<LiveThread> threads;
  for (const LocalTid tid : threads_of(target_, processes)) {
    // The listener hears of an exiting thread, which must not count twice.
    if (listener_ && is_exiting(tid)) continue;
    if (const auto waited = read_waited(tid)) threads.push_back({tid, *waited});
  }
  return threads;
}

void DelayMeter::read_family() {
  const std::set<LocalTid>& known = ledger_->processes();
  std::vector<LocalTid> roots(known.begin(), known.end());
  if (target_.is_command && known.count(LocalTid{getpid()}) == 0) roots.push_back(LocalTid{getpid()});
  const std::vector<LocalTid> processes = processes_of(target_, std::move(roots));
  for (const LocalTid pid : processes) ledger_->adopt(pid);
  ledger_->on_reading(read_threads(processes));
  if (!listener_) ledger_->keep_only(processes);
}

void DelayMeter::take_exits() {
  const Nanos now = monotonic_now();
  for (const ExitedThread& thread : listener_->take()) ledger_->on_exit(thread, now);
}

void DelayMeter::watch_births(const std::vector<LiveThread>& threads) {
  if (target_.whole_machine || target_.pids.empty()) return;
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.task = 1;
  attributes.exclude_kernel = 1;
  try {
    for (const LiveThread& thread : threads) {
      birth_rings_.push_back(
          std::make_unique<PerfRing>(running_kernel().open_perf_event(attributes, thread.tid, no_cpu), 1));
    }
  } catch (const Error&) {
    birth_rings_.clear();  // Births cannot be ruled out, then.
  }
}

bool DelayMeter::any_births() {
  bool born = target_.whole_machine || (birth_rings_.empty() && !target_.pids.empty());
  for (const auto& ring : birth_rings_) {
    ring->drain([&born](std::span<const std::byte> record) {
      perf_event_header header{};
      std::memcpy(&header, record.data(), sizeof header);
      born = born || header.type != PERF_RECORD_EXIT;
    });
  }
  return born;
}

void DelayMeter::poll() {
  if (listener_) {
    take_exits();
  } else if (ledger_ && monotonic_now() >= next_reading_) {
    const Nanos before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    read_family();
    next_reading_ =
        monotonic_now() + (read_clock(CLOCK_THREAD_CPUTIME_ID) - before) * 50;  // at most 2% of a CPU
  }
}

QueueDelay DelayMeter::finish(std::optional<std::uint64_t> switches) {
  if (!target_.cpus.empty())
    return unsupported("it is kept for threads; `tsuite sched latency --by cpu` has it for CPUs");
  if (!ledger_) return unsupported("this kernel does not keep /proc/PID/schedstat");
  if (listener_) take_exits();
  read_family();
  if (listener_) take_exits();

  const Waited total = ledger_->total();
  const auto at_least = [&](const std::string& reason) {
    return QueueDelay{QueueDelay::Quality::at_least, total.delay, reason};
  };
  if (!listener_ && (ledger_->lost_track() || any_births())) {
    return at_least(
        "threads came or went, and only root outside a container, on Linux 5.19 or later, hears of exits");
  }
  if (listener_ && (listener_->overflowed() || ledger_->lost_track()))
    return at_least("some exits were missed");
  // The orphans of a process that is not our child are counted, but cannot be told from strangers here.
  const double expected = 0.9 * static_cast<double>(switches.value_or(0)) - 10;
  if (!target_.is_command && !target_.whole_machine && static_cast<double>(total.slices) < expected) {
    return at_least("it lacks descendants whose parents had exited");
  }
  return {QueueDelay::Quality::exact, total.delay};
}

}  // namespace tsuite::oncpu
