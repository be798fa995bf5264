// All that a live capture asks of the kernel, so that a test can stand in for it. A call is made for a page,
// a file or an open, and never for an event.
#pragma once

#include <linux/perf_event.h>
#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

struct TracepointName {
  const char* system;
  const char* name;
};

/// A private tracefs instance, with a ring of pages for each CPU. It is removed with the object.
class TraceInstance {
 public:
  virtual ~TraceInstance() = default;
  // These throw Error.
  virtual void enable(TracepointName tracepoint) = 0;
  virtual void set_tracing(bool on) = 0;

  virtual std::size_t page_size() const = 0;
  /// Takes the CPU's oldest page, however full. False if there is none.
  virtual bool read_page(Cpu cpu, std::span<std::byte> page) = 0;
  /// All the events that this CPU has lost so far.
  virtual std::uint64_t lost_events(Cpu cpu) const = 0;
  /// The process that removes the instance if its owner is killed.
  virtual LocalTid watchdog_pid() const = 0;
};

/// An open perf event. It closes with the object.
class PerfEvent {
 public:
  virtual ~PerfEvent() = default;
  /// Gives it a ring: a perf_event_mmap_page, then the data. Null on failure (see errno).
  virtual std::byte* map(std::size_t bytes) = 0;
  /// Enables it, to write what passes `filter` to the ring of `owner`. Returns the id that its samples
  /// carry; nothing on failure (see errno).
  virtual std::optional<std::uint64_t> start(PerfEvent& owner, const std::string& filter) = 0;
  virtual void set_period(std::uint64_t period) = 0;
  /// For Kernel::wait(): readable when its ring passes the watermark.
  virtual int fd() const = 0;
};

/// The capture's two threads use it at once.
class Kernel {
 public:
  struct Host {
    std::string name;
    std::string release;
    std::string architecture;
    std::uint64_t memory_bytes = 0;
    LocalTid own_pid = LocalTid::none;
    bool pid_namespace = false;    // the tracer is inside one
    bool may_lock_memory = false;  // without a limit
    /// Its processes exist here, so that their binaries, memory and descriptors can be read for stacks.
    bool real_processes = false;
  };

  virtual ~Kernel() = default;
  /// Throws Error if /proc is not to be trusted.
  virtual Host host() const = 0;

  /// The clock that stamps events.
  virtual Nanos now() const = 0;
  /// As poll(2), in whole milliseconds.
  virtual void wait(std::span<pollfd> watched, Nanos timeout) = 0;

  // For /proc, /sys and cgroups, as in base/file.hpp.
  virtual std::optional<std::string> read_file(const std::string& path) const = 0;
  virtual std::vector<std::string> list_directory(const std::string& path) const = 0;
  virtual bool path_exists(const std::string& path) const = 0;
  /// As its folder in /proc does, but far quicker to ask.
  virtual bool thread_exists(LocalTid tid) const = 0;

  /// What keeps this process from creating an instance; nothing if it may.
  virtual std::optional<Error> tracefs_obstacle() const = 0;
  /// A tracepoint's "format" or "id"; nothing if this kernel lacks it.
  virtual std::optional<std::string> tracepoint_file(TracepointName tracepoint, const char* file) const = 0;
  /// One that is not yet tracing. Call it before starting threads. Throws Error.
  virtual std::unique_ptr<TraceInstance> create_instance(std::uint64_t bytes_per_cpu) = 0;

  /// These two are as in perf_event.hpp. Null on failure (see errno).
  virtual std::unique_ptr<PerfEvent> open_perf_event(const perf_event_attr& attributes, LocalTid tid,
                                                     Cpu cpu) = 0;
  virtual void reserve_descriptors(std::size_t count) = 0;
};

/// The one that this process runs on.
Kernel& running_kernel();

}  // namespace tsuite
