#include "common/capture/live_source.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <future>
#include <set>

#include "common/base/file.hpp"
#include "common/base/limits.hpp"
#include "common/base/text.hpp"
#include "common/capture/cost_meter.hpp"
#include "common/capture/memory_watch.hpp"
#include "common/capture/overlap.hpp"
#include "common/capture/stream/command_lines.hpp"
#include "common/capture/stream/cpu_times.hpp"
#include "common/capture/stream/descriptor_scanner.hpp"
#include "common/capture/stream/event_assembler.hpp"
#include "common/capture/stream/follower.hpp"
#include "common/capture/stream/heap/heap_watch.hpp"
#include "common/capture/stream/limit_scanner.hpp"
#include "common/capture/stream/proc_scanner.hpp"
#include "common/capture/stream/runtime_watch.hpp"
#include "common/capture/stream/socket_scanner.hpp"
#include "common/event/doubt_table.hpp"
#include "common/linux/cgroups.hpp"
#include "common/linux/child_command.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/proc_fields.hpp"
#include "common/linux/signals.hpp"

namespace tsuite {
namespace {

/// A sample may come this long after its event, and still be joined to it.
constexpr Nanos join_margin = 3_ms;
/// Between batches, when nothing calls for haste; and when long waits or quotas must be caught in the act.
constexpr Nanos relaxed_interval = 50_ms;
constexpr Nanos watchful_interval = 20_ms;
constexpr Nanos frugal_interval = 250_ms;
/// Each batch begins with cold caches. A buffer this large holds a sudden storm for twice as long.
constexpr std::uint64_t roomy_buffer = 8 * limits::mib;
/// Its memory stays with the drainer's allocator, where the analysis cannot use it.
constexpr std::size_t notable_backlog = 16 * limits::mib;

LocalTid living_process_of(LocalTid id, std::string_view noun, const Kernel& kernel) {
  const std::optional<LocalTid> pid = process_of(id, kernel);
  if (pid && any_process_alive({*pid}, kernel)) return *pid;
  throw Error(fmt::format("there is no {} {}", noun, raw(id)),
              path_exists("tsuite.data")
                  ? "check the id with ps; to filter a recording, name it with -i tsuite.data"
                  : "check the id with ps, in the namespace that tsuite runs in");
}

/// The machine's description, and the request's target checked against it: each id exists, a thread's id
/// after -p stands for its process, and cgroups are paths in their hierarchy. Throws Error.
/// `command` is the traced command's pid, or `none`.
TraceInfo describe_live_trace(const CaptureRequest& request, const Kernel& kernel, const Kernel::Host& host,
                              const CpuCgroups& cgroups, LocalTid command) {
  TraceInfo info{
      .format = "live",
      .hostname = host.name,
      .kernel = host.release,
      .architecture = host.architecture,
      .cpu_model = std::string(field_of(kernel.read_file("/proc/cpuinfo").value_or(""), "model name")),
      .command_line = request.command_line,
      .wall_time = std::time(nullptr),
      .cpus = static_cast<Cpu>(list_cpus("online", kernel).back() + 1),
      .target = request.target,
      .marked_window = true};
  for (LocalTid& pid : info.target.pids) pid = living_process_of(pid, "process", kernel);
  for (const LocalTid tid : info.target.tids) living_process_of(tid, "thread", kernel);
  cgroups.resolve(info.target);
  if (command != LocalTid::none && info.target.everything() && !request.whole_machine) {
    info.target.pids = {command};
    info.target_is_command = true;
  }
  return info;
}

/// Whether a target that was given by id has exited, all of it.
bool target_has_exited(const Target& target, const Kernel& kernel) {
  if (target.everything() || target.open_ended()) return false;
  return !any_process_alive(target.pids, kernel) &&
         std::ranges::none_of(target.tids, [&](LocalTid tid) { return thread_alive(tid, kernel); });
}

std::unique_ptr<ChildCommand> hold_command(const CaptureRequest& request) {
  if (request.command.empty()) return nullptr;
  return std::make_unique<ChildCommand>(request.command, request.divert_command_output);
}

/// What a trace holds open in the kernel. Each member depends on those before it.
struct Collectors {
  Collectors(const CapturePlan& plan, Kernel& kernel, LocalTid own_pid) {
    if (!plan.tracepoints.empty()) instance = kernel.create_instance(plan.trace_buffer_bytes);
    if (plan.uses_perf()) sampler.emplace(plan, kernel, own_pid);
    for (const TracepointName tracepoint : plan.tracepoints) instance->enable(tracepoint);
    if (!plan.syscall_tracepoints.empty()) instance->enable({"syscalls", "."});  // all of them
    cutoff.emplace(kernel, instance.get(), [this] {
      if (execs) execs->stop();
      sampler.reset();
      instance.reset();
    });
    drainer.emplace(kernel, instance.get(), sampler ? &*sampler : nullptr, plan.trace_buffer_bytes, *cutoff);
    if (instance) instance->set_tracing(true);
  }

  std::shared_ptr<ExecWatcher> execs;  // it may be stuck, so it goes last
  std::unique_ptr<TraceInstance> instance;
  std::optional<Sampler> sampler;
  std::optional<Cutoff> cutoff;
  std::optional<Drainer> drainer;
};

/// The analysis must keep up with a workload that has every CPU.
class RaisedPriority {
 public:
  RaisedPriority() { set(-15); }
  ~RaisedPriority() { set(usual_); }
  RaisedPriority(const RaisedPriority&) = delete;
  RaisedPriority& operator=(const RaisedPriority&) = delete;

 private:
  static void set(int nice) { setpriority(PRIO_PROCESS, static_cast<id_t>(getpid()), nice); }
  int usual_ = getpriority(PRIO_PROCESS, 0);
};

class Capture final : public LiveSource {
 public:
  Capture(const CaptureRequest& request, Catalog& catalog)
      : kernel_(request.kernel != nullptr ? *request.kernel : running_kernel()),
        host_(kernel_.host()),
        duration_(request.duration),
        command_(hold_command(request)),
        cgroups_(kernel_),
        memory_(kernel_, request.report_factor),
        info_(describe_live_trace(request, kernel_, host_, cgroups_,
                                  command_ ? command_->pid() : LocalTid::none)),
        plan_(plan_capture(request, info_.target, kernel_, host_)),
        state_{kernel_,
               host_,
               plan_,
               info_.target,
               catalog,
               {{info_.kernel, ByteOrder::native().big, cgroups_.hierarchy(), info_.architecture,
                 plan_.features},
                catalog},
               {{.live = host_.real_processes,
                 .kallsyms = request.kallsyms,
                 .symfs = request.symfs,
                 .frugal = plan_.frugal},
                catalog},
               KnownThreads(host_.pid_namespace && !plan_.tracepoints.empty())},
        scanner_(state_, cgroups_) {
    if (request.follow && !info_.target.everything()) follower_.emplace(state_, scanner_, sockets_);
    if (command_) state_.launching = command_->pid();
    info_.features = plan_.features;
    info_.pooled_stacks = plan_.frugal;
    info_.pid_namespace = state_.known.two_ids();
    for (const TracepointName tracepoint : plan_.tracepoints) learn_format(tracepoint);
    for (const std::string& name : plan_.syscall_tracepoints) learn_format({"syscalls", name.c_str()});
  }

  void start(const std::function<void()>& announce) override {
    priority_.emplace();  // The command was forked before this.
    // That takes a while, in which the descriptors of the first samples could be closed.
    if (plan_.cpu_wide && plan_.features.has(Feature::calls)) state_.symbolizer.load_kernel_symbols();
    collectors_ = std::make_unique<Collectors>(plan_, kernel_, host_.own_pid);
    assembler_.emplace(state_, scanner_, collectors_->instance ? collectors_->instance->page_size() : 0);
    std::vector<LocalTid> tracer{host_.own_pid};
    if (collectors_->instance) tracer.push_back(collectors_->instance->watchdog_pid());
    const std::vector<ProcThread> threads = scanner_.scan_threads(tracer);
    sockets_.read_first();
    command_lines_.start(threads);  // before the follower widens the target
    collectors_->execs = command_lines_.watcher();
    if (follower_) follower_->start();
    attach_target(threads);
    scanner_.read_sleepers(threads);
    if (plan_.features.has(Feature::block_io)) scanner_.name_devices();
    scanner_.read_quotas(true);
    limits_.read(true);
    cpu_times_.read(true);
    runtimes_.read(true);
    heaps_.follow_runtimes();
    for (const Warning& warning : plan_.doubts) state_.warn(0_ns, warning, 0);

    memory_.start();
    begin_ = kernel_.now();
    announce();
    if (command_) begin_ = command_->start();
    state_.merger.add({.time = begin_, .payload = Mark{Mark::Kind::begin}});
    meter_.start(begin_);
    collectors_->cutoff->arm({deadline(), &signals_, command_ ? command_->exit_fd() : -1});
  }

  void stop() override {
    overlap_.wait();
    close_window();
  }

  std::span<const Event> next() override { return overlap_.next(); }

  double progress() const override {
    return duration_ ? std::min(ratio(kernel_.now() - begin_, *duration_), 1.0) : -1;
  }

  const TraceInfo& info() const override { return info_; }

  int command_status() const override {
    overlap_.wait();
    return command_status_;
  }

  TraceCost cost() const override {
    overlap_.wait();
    return meter_.cost(kernel_.now());
  }

 private:
  Nanos deadline() const { return duration_ ? begin_ + *duration_ : Nanos::max(); }

  void learn_format(TracepointName tracepoint) {
    if (!state_.decoder.add_format(tracepoint.system,
                                   kernel_.tracepoint_file(tracepoint, "format").value_or(""))) {
      throw Error(fmt::format("cannot understand this kernel's format of {}", tracepoint.name),
                  "please report this");
    }
  }

  void attach_target(const std::vector<ProcThread>& threads) {
    std::vector<LocalTid> to_attach = std::exchange(state_.to_attach, {});
    if (plan_.sets.empty()) return;
    std::set<LocalTid> seen;
    std::erase_if(to_attach, [&](LocalTid tid) { return !seen.insert(tid).second; });
    kernel_.reserve_descriptors((to_attach.size() * plan_.probes_of_a_thread() + 16) * info_.cpus);
    collectors_->drainer->attach(to_attach, true);
    state_.attached = kernel_.now();
    LocalTid loaded = LocalTid::none;
    for (const ProcThread& thread : threads) {
      if (thread.pid != loaded && thread.pid != state_.launching && state_.known.is_target(thread.tid))
        state_.symbolizer.load_process(loaded = thread.pid);
    }
    if (!plan_.copies_stacks() || info_.target_is_command) return;
    for (const LocalTid pid : info_.target.pids) state_.symbolizer.meet_runtime(pid);
  }

  void close_window() {
    if (end_) return;
    end_ = collectors_->cutoff->disarm();
    const bool on_time = !end_;  // or else the machine's present state says nothing of the window
    if (on_time) {
      scanner_.read_quotas(true);
      limits_.read(true);
      cpu_times_.read(true);
      runtimes_.read(true);
      end_ = std::min(kernel_.now(), deadline());
    }
    state_.merger.add({.time = *end_, .payload = Mark{Mark::Kind::end}});
    meter_.stop(*end_);
    // Ctrl-C reaches the command too, and is not its failure.
    if (command_ && !signals_.received()) command_status_ = command_->status().value_or(0);
    if (!on_time) return;
    scanner_.read_last();
    if (collectors_->instance) collectors_->instance->set_tracing(false);
    collectors_->drainer->finish();
  }

  void make_batch(std::vector<Event>& events) {
    while (events.empty() && collectors_) {
      if (!end_ && over()) close_window();
      if (!end_) runtimes_.read(false);
      if (std::optional<RingBatch> batch = collectors_->drainer->take()) {
        backlog_ += batch->bytes;
        digest(std::move(*batch), events);
      } else {
        if (std::exchange(backlog_, 0) >= notable_backlog) release_free_memory();
        wait();
      }
    }
    meter_.count(events);
  }

  bool over() {
    const Nanos now = kernel_.now();
    if (signals_.received() || now >= deadline() || short_of_memory(now)) return true;
    if (command_) return command_->status().has_value();
    if (now < next_target_check_) return false;
    next_target_check_ = now + relaxed_interval;
    return target_has_exited(info_.target, kernel_);
  }

  bool short_of_memory(Nanos now) {
    const std::optional<MemoryWatch::Shortage> shortage = memory_.check();
    if (!shortage) return false;
    state_.warn(now,
                doubt("memory_limit", format_duration(now - begin_), shortage->cgroup,
                      format_bytes(shortage->room), format_bytes(shortage->limit)),
                0);
    return true;
  }

  void wait() const {
    std::array<pollfd, 3> watched{{{collectors_->drainer->ready_fd(), POLLIN, 0},
                                   {end_ ? -1 : signals_.fd(), POLLIN, 0},
                                   {end_ || !command_ ? -1 : command_->exit_fd(), POLLIN, 0}}};
    const Nanos left =
        end_ ? 1_s : std::clamp(std::min(deadline(), runtimes_.due()) - kernel_.now(), 1_ms, 1_s);
    kernel_.wait(watched, left);
  }

  void digest(RingBatch batch, std::vector<Event>& events) {
    const bool last = batch.complete_until == Nanos::max();
    if (last) close_window();  // The cutoff may have come since over() was asked.
    const Nanos margin = plan_.uses_perf() ? join_margin : 0_ns;
    const Nanos until = last ? Nanos::max() : std::min(batch.complete_until - margin, deadline());
    assembler_->take(batch);
    collectors_->drainer->give_back(std::move(batch.pages));
    heaps_.follow_runtimes();
    if (last) {
      for (const Warning& warning : state_.symbolizer.doubts())
        state_.merger.add({.time = *end_, .payload = warning.for_stream(state_.catalog)});
    } else if (until > begin_) {
      state_.merger.add({.time = until, .payload = Mark{Mark::Kind::tick}});
    }
    state_.merger.release(until, events);
    assembler_->mark_rationed(events);
    command_lines_.insert_into(events);
    if (!end_) look_around(events, until);
    heaps_.insert_into(events);
    if (last) close();
  }

  /// Reads from the machine what the latest events call for, and what is due.
  void look_around(std::span<const Event> events, Nanos until) {
    descriptors_.follow(events);
    scanner_.follow_sleepers(events, until);
    scanner_.read_quotas(false);
    sockets_.read_more();
    if (follower_) follower_->follow(events);
    limits_.read(false);
    cpu_times_.read(false);
    collectors_->drainer->attach(std::exchange(state_.to_attach, {}), false);
    collectors_->drainer->set_interval(batch_interval());
  }

  Nanos batch_interval() const {
    if (plan_.frugal)
      return frugal_interval * (plan_.trace_buffer_bytes >= roomy_buffer && !cgroups_.any_quota() ? 2 : 1);
    const bool watchful = cgroups_.any_quota() || plan_.features.has(Feature::switch_stacks) ||
                          plan_.features.has(Feature::syscalls);
    return watchful ? watchful_interval : relaxed_interval;
  }

  /// The kernel waits out a grace period for each tracepoint that it lets go, so the report is written
  /// meanwhile.
  void close() {
    command_lines_.release_watcher();
    heaps_.stop();
    closing_ = std::async(std::launch::async, [open = std::move(collectors_)]() mutable { open.reset(); });
    priority_.reset();
    if (command_) command_->terminate();
  }

  Kernel& kernel_;
  Kernel::Host host_;
  std::optional<Nanos> duration_;
  std::unique_ptr<ChildCommand> command_;
  StopSignals signals_;
  CpuCgroups cgroups_;
  MemoryWatch memory_;
  TraceInfo info_;
  CapturePlan plan_;
  CaptureState state_;
  LimitScanner limits_{state_};
  ProcScanner scanner_;
  SocketScanner sockets_{state_};
  DescriptorScanner descriptors_{state_};
  std::optional<Follower> follower_;
  CpuTimesReader cpu_times_{state_};
  RuntimeWatch runtimes_{state_};
  HeapWatch heaps_{state_};
  CommandLineReader command_lines_{state_};
  std::optional<EventAssembler> assembler_;
  std::unique_ptr<Collectors> collectors_;
  std::future<void> closing_;
  std::optional<RaisedPriority> priority_;
  CostMeter meter_;
  std::size_t backlog_ = 0;  // the bytes taken since the queue was last empty
  int command_status_ = 0;
  Nanos begin_;
  std::optional<Nanos> end_;
  Nanos next_target_check_;
  Overlap overlap_{[this](std::vector<Event>& events) { make_batch(events); }};  // it uses all the rest
};

}  // namespace

std::unique_ptr<LiveSource> open_live_source(const CaptureRequest& request, Catalog& catalog) {
  return std::make_unique<Capture>(request, catalog);
}

}  // namespace tsuite
