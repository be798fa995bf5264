// The options that the record commands share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/command_session.hpp"

namespace tsuite::cli {

/// What a recording is for: each is a group of reports.
struct Purposes {
  bool sched = false;
  bool offcpu = false;
  bool lock = false;
  bool block = false;
  bool cpu = false;
  bool syscalls = false;
  bool irq = false;
};

struct RecordSettings {
  Plan plan;
  std::string path;
  std::optional<std::uint64_t> max_size;
  std::optional<Nanos> last;  // set for a flight recorder
  std::optional<Nanos> over;
  std::optional<Nanos> stall;
  std::int64_t max_stalls = 0;

  bool watches_stalls() const { return over || stall; }
};

/// -F and -e are declared only `with_sampling`.
void declare_record_options(Options& options, bool with_sampling);
RecordSettings record_settings(const Arguments& arguments, const Purposes& purposes);

}  // namespace tsuite::cli
