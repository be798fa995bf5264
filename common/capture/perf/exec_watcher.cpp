#include "common/capture/perf/exec_watcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/base/strings.hpp"
#include "common/capture/perf/probe_parts.hpp"
#include "common/capture/urgent_thread.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {
namespace {

constexpr std::size_t longest_line = 4096;
constexpr std::size_t most_unclaimed_readings = 4096;
constexpr int most_ancestors = 64;

struct ExecSample {
  perf_event_header header;
  std::int32_t pid;
  std::int32_t tid;
};

/// Null if it cannot be had.
std::unique_ptr<PerfRing> open_ring(Kernel& kernel, std::uint64_t tracepoint, Cpu cpu) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_TRACEPOINT;
  attributes.config = tracepoint;
  attributes.sample_type = PERF_SAMPLE_TID;
  attributes.sample_period = 1;
  attributes.wakeup_events = 1;
  try {
    return std::make_unique<PerfRing>(kernel.open_perf_event(attributes, LocalTid::none, cpu), 0);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

ArgumentReading read_arguments(LocalTid pid, const Kernel& kernel) {
  const Nanos began = kernel.now();
  // The whole file can have megabytes.
  std::array<char, longest_line + 1> bytes{};
  const Fd file(open(fmt::format("/proc/{}/cmdline", raw(pid)).c_str(), O_RDONLY | O_CLOEXEC));
  const auto size =
      static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), bytes.data(), bytes.size()), 0));
  std::ranges::replace(bytes, '\0', ' ');
  std::string text(trim({bytes.data(), std::min(size, longest_line)}));
  if (size > longest_line && !text.empty()) text += " ..";
  return {pid, {began, kernel.now()}, std::move(text)};
}

ExecWatcher::ExecWatcher(Kernel& kernel, Target target, std::vector<LocalTid> running)
    : kernel_(kernel), target_(std::move(target)), roots_(target_.pids.begin(), target_.pids.end()) {
  const auto tracepoint = tracepoint_id(kernel, {"sched", "sched_process_exec"});
  for (const Cpu cpu : tracepoint ? list_cpus("online", kernel) : std::vector<Cpu>()) {
    if (auto ring = open_ring(kernel, *tracepoint, cpu)) rings_.push_back(std::move(ring));
  }
  thread_ = std::thread([this, running = std::move(running)] { run(running); });
}

ExecWatcher::~ExecWatcher() {
  stop();
  thread_.join();
}

void ExecWatcher::stop() const { write_all(stop_.write.get(), "x"); }

std::vector<ArgumentReading> ExecWatcher::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(readings_, {});
}

void ExecWatcher::forget(LocalTid pid) {
  const std::lock_guard lock(mutex_);
  roots_.erase(pid);
}

void ExecWatcher::run(const std::vector<LocalTid>& running) {
  become_helper_thread("tsuite-exec");
  for (const LocalTid pid : running) keep(read_arguments(pid, kernel_));
  std::vector<pollfd> watched{{stop_.read.get(), POLLIN, 0}};
  for (const auto& ring : rings_) watched.push_back({ring->owner().fd(), POLLIN, 0});
  while (watched[0].revents == 0) {
    kernel_.wait(watched, 60_s);
    for (std::size_t index = 0; index < rings_.size(); ++index) {
      pollfd& one = watched[index + 1];
      if ((one.revents & ~POLLIN) != 0) one.fd = -1;
      rings_[index]->drain([&](std::span<const std::byte> bytes) {
        ExecSample sample{};
        std::memcpy(&sample, bytes.data(), std::min(bytes.size(), sizeof sample));
        const LocalTid pid{sample.pid};
        if (sample.header.type == PERF_RECORD_SAMPLE && sample.pid > 0 && wanted(pid))
          keep(read_arguments(pid, kernel_));
      });
    }
  }
  rings_.clear();
}

void ExecWatcher::keep(ArgumentReading reading) {
  const std::lock_guard lock(mutex_);
  if (readings_.size() < most_unclaimed_readings) readings_.push_back(std::move(reading));
}

bool ExecWatcher::wanted(LocalTid pid) {
  if (target_.everything()) return true;
  for (int step = 0; step < most_ancestors; ++step) {
    if (const std::lock_guard lock(mutex_); roots_.contains(pid)) return true;
    const std::optional<ProcThread> leader = read_thread(pid, pid, kernel_);
    if (!leader) return false;
    if (step == 0 && target_.matches_comm(leader->comm)) return true;
    pid = leader->parent;
  }
  return false;
}

}  // namespace tsuite
