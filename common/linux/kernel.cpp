#include "common/linux/kernel.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/linux/access.hpp"
#include "common/linux/perf_event.hpp"
#include "common/linux/trace_instance.hpp"

namespace tsuite {
namespace {

class OpenPerfEvent final : public PerfEvent {
 public:
  explicit OpenPerfEvent(Fd fd) : fd_(std::move(fd)) {}
  ~OpenPerfEvent() override {
    if (!ring_.empty()) munmap(ring_.data(), ring_.size());
  }

  std::byte* map(std::size_t bytes) override {
    void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
    if (mapping != MAP_FAILED) ring_ = {static_cast<std::byte*>(mapping), bytes};
    return ring_.data();
  }
  std::optional<std::uint64_t> start(PerfEvent& owner, const std::string& filter) override {
    std::uint64_t id = 0;
    const bool started = ioctl(fd(), PERF_EVENT_IOC_SET_OUTPUT, owner.fd()) == 0 &&
                         (filter.empty() || ioctl(fd(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) == 0) &&
                         ioctl(fd(), PERF_EVENT_IOC_ID, &id) == 0 &&
                         ioctl(fd(), PERF_EVENT_IOC_ENABLE, 0) == 0;
    return started ? std::optional(id) : std::nullopt;
  }
  void set_period(std::uint64_t period) override { ioctl(fd(), PERF_EVENT_IOC_PERIOD, &period); }
  int fd() const override { return fd_.get(); }

 private:
  Fd fd_;
  std::span<std::byte> ring_;
};

class RunningKernel final : public Kernel {
 public:
  Host host() const override {
    if (read_link("/proc/self") != std::to_string(getpid())) {
      throw Error("/proc is missing, or belongs to another PID namespace",
                  "mount this namespace's own: mount -t proc proc /proc, or unshare --mount-proc");
    }
    utsname names{};
    uname(&names);
    return {.name = names.nodename,
            .release = names.release,
            .architecture = names.machine,
            .memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
            .own_pid = LocalTid{getpid()},
            .pid_namespace = in_pid_namespace(),
            .may_lock_memory = has_capability(CAP_IPC_LOCK),
            .real_processes = true};
  }

  Nanos now() const override { return monotonic_now(); }
  void wait(std::span<pollfd> watched, Nanos timeout) override {
    const timespec left{timeout.count() / (1_s).count(), timeout.count() % (1_s).count()};
    ppoll(watched.data(), watched.size(), &left, nullptr);
  }

  std::optional<std::string> read_file(const std::string& path) const override {
    return tsuite::read_file(path);
  }
  std::vector<std::string> list_directory(const std::string& path) const override {
    return tsuite::list_directory(path);
  }
  bool path_exists(const std::string& path) const override { return tsuite::path_exists(path); }
  bool thread_exists(LocalTid tid) const override {
    return sched_getscheduler(raw(tid)) >= 0 || errno != ESRCH;
  }

  std::optional<Error> tracefs_obstacle() const override { return tsuite::tracefs_obstacle(); }
  std::optional<std::string> tracepoint_file(TracepointName tracepoint, const char* file) const override {
    return read_file(
        fmt::format("{}/events/{}/{}/{}", tracefs_directory(), tracepoint.system, tracepoint.name, file));
  }
  std::unique_ptr<TraceInstance> create_instance(std::uint64_t bytes_per_cpu) override {
    return create_trace_instance(bytes_per_cpu);
  }

  std::unique_ptr<PerfEvent> open_perf_event(const perf_event_attr& attributes, LocalTid tid,
                                             Cpu cpu) override {
    Fd event = tsuite::open_perf_event(attributes, tid, cpu);
    return event ? std::make_unique<OpenPerfEvent>(std::move(event)) : nullptr;
  }
  void reserve_descriptors(std::size_t count) override { tsuite::reserve_descriptors(count); }
};

}  // namespace

Kernel& running_kernel() {
  static RunningKernel kernel;
  return kernel;
}

}  // namespace tsuite
