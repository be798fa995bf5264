#include "common/linux/trace_instance.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "common/base/strings.hpp"
#include "common/linux/access.hpp"
#include "common/linux/libtracefs.hpp"
#include "common/linux/perf_event.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/proc_fields.hpp"
#include "common/linux/watchdog.hpp"

namespace tsuite {
namespace {

constexpr std::string_view name_prefix = "tsuite-";

std::string instances_directory() { return tracefs_directory() + "/instances"; }

Fd open_directory(const std::string& path) {
  return Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool try_lock(const Fd& directory) { return directory && flock(directory.get(), LOCK_EX | LOCK_NB) == 0; }

/// An instance is busy until the last of its files is closed, which a dying owner takes a moment to do.
void remove_instance(const std::string& path, int attempts) {
  while (rmdir(path.c_str()) != 0 && errno == EBUSY) {
    if (--attempts <= 0) {
      // Somebody else has it open. At least it need not slow the machine.
      write_file(path + "/events/enable", "0");
      return;
    }
    usleep(20'000);
  }
}

/// An owner holds a lock on its instance's directory. A pid would mislead, being reused, or of another
/// namespace.
void remove_stale_instances() {
  for (const std::string& name : list_directory(instances_directory())) {
    const std::string path = instances_directory() + "/" + name;
    if (name.starts_with(name_prefix) && try_lock(open_directory(path))) remove_instance(path, 1);
  }
}

/// The kernel saves the names of two threads at each switch, for the text form of a trace, and that is a
/// third of the cost of tracing one. Any instance's option stops it for all the events that are enabled at
/// that moment.
bool nobody_needs_saved_names() {
  return list_directory(instances_directory()).size() == 1 &&
         read_file(tracefs_directory() + "/set_event") == "";
}

class Instance final : public TraceInstance {
 public:
  explicit Instance(std::uint64_t buffer_bytes);
  ~Instance() override { remove(); }

  void enable(TracepointName tracepoint) override {
    set(fmt::format("events/{}/{}/enable", tracepoint.system, tracepoint.name).c_str(), "1");
  }
  void set_tracing(bool on) override { set("tracing_on", on ? "1" : "0"); }
  std::size_t page_size() const override;
  bool read_page(Cpu cpu, std::span<std::byte> page) override {
    return cpu < buffers_.size() && read(buffers_[cpu].get(), page.data(), page.size()) > 0;
  }
  std::uint64_t lost_events(Cpu cpu) const override;
  LocalTid watchdog_pid() const override { return watchdog_.pid(); }

 private:
  void create();
  void open_buffers();
  void remove();
  void set(const char* file, const std::string& value, const char* hint = "");

  std::string name_;
  std::string path_;
  Watchdog watchdog_;
  Fd lock_;
  tracefs_instance* handle_ = nullptr;
  std::vector<Fd> buffers_;  // by CPU
};

Instance::Instance(std::uint64_t buffer_bytes)
    : name_(fmt::format("{}{}-{:x}", name_prefix, getpid(), monotonic_now().count() & 0xffffffff)),
      path_(instances_directory() + "/" + name_),
      watchdog_(instances_directory(), [name = name_] { remove_instance(name, 1500); }) {
  try {
    create();
    set("tracing_on", "0");
    // A new instance copies the options of the top level, where anything may be set.
    for (const char* option : {"overwrite", "nostacktrace", "nouserstacktrace"}) set("trace_options", option);
    // On newer kernels a system call's event would copy the names and data that its arguments point to.
    write_file(path_ + "/syscall_user_buf_size", "0");
    set("trace_clock", "mono");
    set("buffer_size_kb", std::to_string((buffer_bytes + 1023) / 1024), "choose a smaller --buffer-size");
    open_buffers();
  } catch (const Error&) {
    remove();
    throw;
  }
}

void Instance::create() {
  // This lock keeps another run from taking the instance for stale before it is locked itself.
  // A run that is stopped while it holds the lock must not hold up this one for ever.
  const Fd instances = open_directory(instances_directory());
  bool exclusive = try_lock(instances);
  for (int attempt = 0; !exclusive && attempt < 2000; ++attempt) {
    usleep(5000);
    exclusive = try_lock(instances);
  }
  if (exclusive) remove_stale_instances();
  handle_ = tracefs_instance_create(name_.c_str());
  if (handle_ == nullptr) throw errno_error("cannot create a tracefs instance", "see: tsuite doctor");
  lock_ = open_directory(path_);
  if (!try_lock(lock_)) throw errno_error("cannot lock " + path_);
  if (exclusive && nobody_needs_saved_names()) write_file(path_ + "/trace_options", "norecord-cmd");
}

void Instance::remove() {
  if (handle_ == nullptr) return;
  buffers_.clear();
  if (tracefs_instance_destroy(handle_) != 0) remove_instance(path_, 50);
  tracefs_instance_free(std::exchange(handle_, nullptr));
}

void Instance::set(const char* file, const std::string& value, const char* hint) {
  if (tracefs_instance_file_write(handle_, file, value.c_str()) < 0) {
    throw errno_error(fmt::format("cannot set the tracefs instance's {} to {}", file, value), hint);
  }
}

void Instance::open_buffers() {
  // An offline CPU's buffer reads as empty until it comes back.
  const std::vector<Cpu> cpus = list_cpus("present");
  reserve_descriptors(cpus.size());
  buffers_.resize(cpus.back() + 1U);
  for (const Cpu cpu : cpus) {
    const std::string file = fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu);
    buffers_[cpu] = Fd(tracefs_instance_file_open(handle_, file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!buffers_[cpu]) throw errno_error(fmt::format("cannot open the trace buffer of CPU {}", cpu));
  }
}

std::uint64_t Instance::lost_events(Cpu cpu) const {
  const std::string stats = read_file(fmt::format("{}/per_cpu/cpu{}/stats", path_, cpu)).value_or("");
  std::uint64_t lost = 0;
  for (const char* name : {"overrun", "commit overrun", "dropped events"})
    lost += parse_integer<std::uint64_t>(field_of(stats, name)).value_or(0);
  return lost;
}

std::size_t Instance::page_size() const {
  const auto kilobytes =
      parse_integer<std::size_t>(trim(read_file(path_ + "/buffer_subbuf_size_kb").value_or("")));
  return kilobytes ? *kilobytes * 1024 : static_cast<std::size_t>(getpagesize());
}

}  // namespace

std::unique_ptr<TraceInstance> create_trace_instance(std::uint64_t bytes_per_cpu) {
  return std::make_unique<Instance>(bytes_per_cpu);
}

}  // namespace tsuite
