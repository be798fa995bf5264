// A private tracefs instance that cannot outlive its owner.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/event/ids.hpp"

struct tracefs_instance;

namespace tsuite {

struct TracepointName {
  const char* system;
  const char* name;
};

/// Nothing if this kernel lacks it.
std::optional<std::string> read_format(TracepointName tracepoint);
/// For perf_event_open.
std::optional<std::uint64_t> tracepoint_id(TracepointName tracepoint);

/// A process that removes an instance when its owner dies, however that happens.
class Watchdog {
 public:
  explicit Watchdog(const std::string& instance_path);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  LocalTid pid() const { return LocalTid{pid_}; }

 private:
  pid_t pid_ = -1;
  Fd lifeline_;
};

/// Create it before starting threads. Close its buffers before destroying it.
class Instance {
 public:
  /// Removes stale instances, and makes one that is not yet tracing. Throws Error.
  explicit Instance(std::uint64_t buffer_bytes);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  void enable(TracepointName tracepoint);
  void start();
  void stop();

  /// The CPU's binary pages, for reads that do not block.
  Fd open_buffer(Cpu cpu) const;
  /// All the events that this CPU has lost so far.
  std::uint64_t lost_events(Cpu cpu) const;
  std::size_t page_size() const;
  LocalTid watchdog_pid() const { return watchdog_.pid(); }

 private:
  void create();
  void remove();
  void set(const char* file, const std::string& value, const char* hint = "");

  std::string name_;
  std::string path_;
  Watchdog watchdog_;
  Fd lock_;
  tracefs_instance* handle_ = nullptr;
};

}  // namespace tsuite
