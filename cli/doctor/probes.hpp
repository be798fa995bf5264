// What this process may do on this machine, found by trying where that is harmless.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.hpp"

namespace tsuite::cli {

/// Nothing stands for "it works".
using Obstacle = std::optional<Error>;

struct Probes {
  std::string kernel;
  std::uint32_t uid = 0;
  std::vector<std::string> missing_capabilities;
  bool may_read_processes = false;  // those of other users
  bool may_lock_memory = false;     // past the limit
  bool pid_namespace = false;
  std::string lockdown;
  std::optional<long> paranoid;
  std::optional<long> kptr_restrict;
  bool kernel_symbols = false;

  Obstacle tracefs;
  /// Of those that tsuite uses. Empty where tracefs cannot be read.
  std::vector<std::string> missing_tracepoints;
  Obstacle own_user_samples;
  Obstacle own_kernel_samples;
  Obstacle machine_samples;
  bool hardware_counters = false;

  std::uint64_t cpus = 0;
  std::optional<std::uint64_t> lockable_bytes;    // nothing for no limit
  std::optional<std::uint64_t> descriptor_limit;  // the hard one, to which tsuite raises the soft one

  bool lacks(std::string_view tracepoint) const;
};

Probes probe_machine();

}  // namespace tsuite::cli
