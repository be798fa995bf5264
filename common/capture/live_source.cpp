#include "common/capture/live_source.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <future>

#include "common/capture/live_target.hpp"
#include "common/capture/stream/sleepers.hpp"
#include "common/capture/stream/translator.hpp"
#include "common/linux/access.hpp"
#include "common/linux/child_command.hpp"
#include "common/linux/signals.hpp"

namespace tsuite {
namespace {

/// A sample may come this long after its event, and still be joined to it.
constexpr Nanos join_margin = 3_ms;
/// Between hauls, when nothing calls for haste; and when long waits or quotas must be caught in the act.
constexpr Nanos relaxed_interval = 50_ms;
constexpr Nanos watchful_interval = 20_ms;

std::unique_ptr<ChildCommand> hold_command(const CaptureRequest& request) {
  if (request.command.empty()) return nullptr;
  return std::make_unique<ChildCommand>(request.command, request.divert_command_output);
}

/// The kernel's side of a trace. Its members go in the reverse of the order in which they depend on each
/// other.
struct KernelSide {
  explicit KernelSide(const CapturePlan& plan) {
    if (!plan.tracepoints.empty()) {
      instance.emplace(plan.trace_buffer_bytes);
      pages.emplace(*instance);
    }
    if (plan.uses_perf()) sampler.emplace(plan);
    for (const TracepointName tracepoint : plan.tracepoints) instance->enable(tracepoint);
    drainer.emplace(pages ? &*pages : nullptr, sampler ? &*sampler : nullptr, plan.trace_buffer_bytes);
    if (instance) instance->start();
  }

  std::optional<Instance> instance;
  std::optional<PageReader> pages;
  std::optional<Sampler> sampler;
  std::optional<Drainer> drainer;
};

}  // namespace

class LiveSource::Run {
 public:
  Run(const CaptureRequest& request, Catalog& catalog)
      : duration_(request.duration),
        command_(hold_command(request)),
        info(describe_live_trace(request, cgroups_, command_ ? command_->pid() : LocalTid::none)),
        plan_(plan_capture(request, info.target, in_pid_namespace())),
        parts_{plan_,
               info.target,
               catalog,
               {{info.kernel, std::endian::native == std::endian::big, sizeof(long), cgroups_.hierarchy()},
                catalog},
               {{.live = true, .kallsyms = request.kallsyms, .symfs = request.symfs}, catalog},
               Roster(in_pid_namespace() && !plan_.tracepoints.empty())},
        census_(parts_, cgroups_),
        sleepers_(parts_) {
    if (command_) parts_.launching = command_->pid();
    info.features = plan_.features;
    info.pid_namespace = parts_.roster.two_ids();
    for (const TracepointName tracepoint : plan_.tracepoints) {
      if (!parts_.decoder.add_format(tracepoint.system, read_format(tracepoint).value_or(""))) {
        throw Error(fmt::format("cannot understand this kernel's format of {}", tracepoint.name),
                    "please report this");
      }
    }
  }

  void start(const std::function<void()>& announce) {
    // The analysis must keep up with a workload that has every CPU. The command was forked before this.
    setpriority(PRIO_PROCESS, static_cast<id_t>(getpid()), -15);
    // That takes a while, in which the descriptors of the first samples could be closed.
    if (plan_.cpu_wide && plan_.features.has(Feature::calls)) parts_.symbolizer.load_kernel_symbols();
    kernel_ = std::make_unique<KernelSide>(plan_);
    translator_.emplace(parts_, census_, kernel_->instance ? kernel_->instance->page_size() : 0);
    std::vector<LocalTid> tracer{LocalTid{getpid()}};
    if (kernel_->instance) tracer.push_back(kernel_->instance->watchdog_pid());
    const std::vector<ProcThread> threads = census_.take(tracer);
    attach_target(threads);
    sleepers_.read_all(threads);
    if (plan_.features.has(Feature::block_io)) census_.name_devices();
    census_.read_quotas(true);
    for (const Warning& warning : plan_.doubts) parts_.warn(0_ns, warning, 0);

    begin_ = monotonic_now();
    announce();
    if (command_) begin_ = command_->start();
    parts_.merger.add({.time = begin_, .payload = Mark{Mark::Kind::begin}});
  }

  void stop() {
    if (end_) return;
    census_.read_quotas(true);
    end_ = std::min(monotonic_now(), deadline());
    parts_.merger.add({.time = *end_, .payload = Mark{Mark::Kind::end}});
    // Ctrl-C reaches the command too, and is not its failure.
    if (command_ && !signals_.received()) command_status = command_->status().value_or(0);
    if (kernel_->instance) kernel_->instance->stop();
    kernel_->drainer->finish();
  }

  std::span<const Event> next() {
    events_.clear();
    while (events_.empty() && kernel_) {
      if (!end_ && over()) stop();
      if (std::optional<Haul> haul = kernel_->drainer->take()) {
        digest(std::move(*haul));
      } else {
        wait();
      }
    }
    return events_;
  }

  double progress() const {
    return duration_ ? std::min(ratio(monotonic_now() - begin_, *duration_), 1.0) : -1;
  }

 private:
  std::optional<Nanos> duration_;
  std::unique_ptr<ChildCommand> command_;
  StopSignals signals_;
  CpuCgroups cgroups_;

 public:
  TraceInfo info;
  int command_status = 0;

 private:
  Nanos deadline() const { return duration_ ? begin_ + *duration_ : Nanos::max(); }

  void attach_target(const std::vector<ProcThread>& threads) {
    const std::vector<LocalTid> recruits = std::exchange(parts_.recruits, {});
    if (plan_.sets.empty()) return;
    std::size_t each = 0;
    for (const ProbeSet& set : plan_.sets) each += set.per_task ? set.probes.size() : 0;
    reserve_descriptors((recruits.size() * each + 16) * info.cpus);
    kernel_->drainer->attach(recruits, true);
    translator_->set_attached(monotonic_now());
    LocalTid loaded = LocalTid::none;
    for (const ProcThread& thread : threads) {
      if (thread.pid != loaded && thread.pid != parts_.launching && parts_.roster.is_target(thread.tid))
        parts_.symbolizer.load_process(loaded = thread.pid);
    }
  }

  bool over() {
    const Nanos now = monotonic_now();
    if (signals_.received() || now >= deadline()) return true;
    if (command_) return command_->status().has_value();
    if (now < next_target_check_) return false;
    next_target_check_ = now + relaxed_interval;
    return target_has_exited(info.target);
  }

  void wait() const {
    std::array<pollfd, 3> watched{{{kernel_->drainer->ready_fd(), POLLIN, 0},
                                   {end_ ? -1 : signals_.fd(), POLLIN, 0},
                                   {end_ || !command_ ? -1 : command_->exit_fd(), POLLIN, 0}}};
    const Nanos left = end_ ? 1_s : std::clamp(deadline() - monotonic_now(), 0_ns, 1_s);
    poll(watched.data(), watched.size(), static_cast<int>(left.count() / 1'000'000) + 1);
  }

  void digest(Haul haul) {
    const bool last = haul.complete_until == Nanos::max();
    const Nanos until = last ? Nanos::max() : std::min(haul.complete_until - join_margin, deadline());
    translator_->take(std::move(haul));
    if (last) {
      for (const Warning& warning : parts_.symbolizer.doubts())
        parts_.merger.add({.time = *end_, .payload = warning.for_stream(parts_.catalog)});
    } else if (until > begin_) {
      parts_.merger.add({.time = until, .payload = Mark{Mark::Kind::tick}});
    }
    parts_.merger.release(until, events_);
    translator_->mark_rationed(events_);
    if (last) return close();
    if (end_) return;
    sleepers_.follow(events_, until);
    census_.read_quotas(false);
    kernel_->drainer->attach(std::exchange(parts_.recruits, {}), false);
    const bool watchful = cgroups_.any_quota() || plan_.features.has(Feature::switch_stacks);
    kernel_->drainer->set_interval(watchful ? watchful_interval : relaxed_interval);
  }

  /// The kernel waits out a grace period for each tracepoint that it lets go, so the report is written
  /// meanwhile.
  void close() {
    closing_ = std::async(std::launch::async, [kernel = std::move(kernel_)]() mutable { kernel.reset(); });
    setpriority(PRIO_PROCESS, static_cast<id_t>(getpid()), own_priority_);
    if (command_) command_->terminate();
  }

  CapturePlan plan_;
  StreamParts parts_;
  Census census_;
  Sleepers sleepers_;
  std::optional<Translator> translator_;
  std::unique_ptr<KernelSide> kernel_;
  std::future<void> closing_;
  int own_priority_ = getpriority(PRIO_PROCESS, 0);
  std::vector<Event> events_;
  Nanos begin_;
  std::optional<Nanos> end_;
  Nanos next_target_check_;
};

LiveSource::LiveSource(const CaptureRequest& request, Catalog& catalog)
    : run_(std::make_unique<Run>(request, catalog)) {}

LiveSource::~LiveSource() = default;

void LiveSource::start(const std::function<void()>& announce) { run_->start(announce); }

void LiveSource::stop() { run_->stop(); }

const TraceInfo& LiveSource::info() const { return run_->info; }

std::span<const Event> LiveSource::next() { return run_->next(); }

double LiveSource::progress() const { return run_->progress(); }

int LiveSource::command_status() const { return run_->command_status; }

}  // namespace tsuite
