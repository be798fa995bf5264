#include "common/capture/tracefs/instance.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "common/base/strings.hpp"
#include "common/linux/access.hpp"
#include "common/linux/libtracefs.hpp"

namespace tsuite {
namespace {

constexpr std::string_view name_prefix = "tsuite-";

std::string instances_directory() { return tracefs_directory() + "/instances"; }

std::optional<std::string> read_event_file(TracepointName tracepoint, const char* file) {
  return read_file(
      fmt::format("{}/events/{}/{}/{}", tracefs_directory(), tracepoint.system, tracepoint.name, file));
}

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

[[noreturn]] void keep_watch(const std::string& instance_path, int lifeline) {
  setsid();
  prctl(PR_SET_NAME, "tsuite-watchdog");
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR2}) std::signal(number, SIG_IGN);
  // It must hold none of the owner's pipes open. The instance's path may lead through one of its descriptors.
  const std::size_t slash = instance_path.rfind('/');
  if (chdir(instance_path.substr(0, slash).c_str()) != 0) _exit(1);
  dup2(lifeline, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  read_all(STDIN_FILENO);
  remove_instance(instance_path.substr(slash + 1), 1500);
  _exit(0);
}

}  // namespace

std::optional<std::string> read_format(TracepointName tracepoint) {
  return read_event_file(tracepoint, "format");
}

std::optional<std::uint64_t> tracepoint_id(TracepointName tracepoint) {
  return parse_integer<std::uint64_t>(trim(read_event_file(tracepoint, "id").value_or("")));
}

Watchdog::Watchdog(const std::string& instance_path) {
  Pipe lifeline = make_pipe();
  pid_ = fork();
  if (pid_ < 0) throw errno_error("cannot start the watchdog");
  if (pid_ == 0) keep_watch(instance_path, lifeline.read.get());
  lifeline_ = std::move(lifeline.write);
}

Watchdog::~Watchdog() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Instance::Instance(std::uint64_t buffer_bytes)
    : name_(fmt::format("{}{}-{:x}", name_prefix, getpid(), monotonic_now().count() & 0xffffffff)),
      path_(instances_directory() + "/" + name_),
      watchdog_(path_) {
  try {
    create();
    stop();
    // A new instance copies the options of the top level, where anything may be set.
    for (const char* option : {"overwrite", "nostacktrace", "nouserstacktrace"}) set("trace_options", option);
    set("trace_clock", "mono");
    set("buffer_size_kb", std::to_string((buffer_bytes + 1023) / 1024), "choose a smaller --buffer-size");
  } catch (const Error&) {
    remove();
    throw;
  }
}

Instance::~Instance() { remove(); }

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
}

void Instance::remove() {
  if (handle_ == nullptr) return;
  if (tracefs_instance_destroy(handle_) != 0) remove_instance(path_, 50);
  tracefs_instance_free(std::exchange(handle_, nullptr));
}

void Instance::set(const char* file, const std::string& value, const char* hint) {
  if (tracefs_instance_file_write(handle_, file, value.c_str()) < 0) {
    throw errno_error(fmt::format("cannot set the tracefs instance's {} to {}", file, value), hint);
  }
}

void Instance::enable(TracepointName tracepoint) {
  set(fmt::format("events/{}/{}/enable", tracepoint.system, tracepoint.name).c_str(), "1");
}

void Instance::start() { set("tracing_on", "1"); }

void Instance::stop() { set("tracing_on", "0"); }

Fd Instance::open_buffer(Cpu cpu) const {
  const std::string file = fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu);
  return Fd(tracefs_instance_file_open(handle_, file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::uint64_t Instance::lost_events(Cpu cpu) const {
  const std::string stats = read_file(fmt::format("{}/per_cpu/cpu{}/stats", path_, cpu)).value_or("");
  std::uint64_t lost = 0;
  for (const std::string_view line : split(stats, '\n')) {
    const std::size_t colon = line.find(':');
    const std::string_view name = line.substr(0, colon);
    if (name == "overrun" || name == "commit overrun" || name == "dropped events") {
      lost += parse_integer<std::uint64_t>(trim(line.substr(colon + 1))).value_or(0);
    }
  }
  return lost;
}

std::size_t Instance::page_size() const {
  const auto kilobytes =
      parse_integer<std::size_t>(trim(read_file(path_ + "/buffer_subbuf_size_kb").value_or("")));
  return kilobytes ? *kilobytes * 1024 : static_cast<std::size_t>(getpagesize());
}

}  // namespace tsuite
