// Turns binary tracepoint records into events, by the formats that came with them.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/event/catalog.hpp"
#include "common/event/event.hpp"
#include "common/event/source.hpp"
#include "common/kernel_abi/event_format.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite {

/// Knows sched_switch, sched_waking, sched_wakeup, sched_wakeup_new, sched_migrate_task,
/// sched_process_fork, _exec and _exit, task_newtask (a Fork), task_rename (a ThreadInfo or Rename),
/// cgroup_attach_task (a ThreadInfo with the cgroup, for the hierarchy given), contention_begin and _end,
/// contended_release, and the block tracepoints of BlockIo::Phase; and where they are wanted, those of system
/// calls and interrupts. Any other format gives an Other.
class TracepointDecoder {
 public:
  struct Machine {
    std::string kernel;  // its release, which settles how some kernels encode task states
    bool big_endian = false;
    int cgroup_hierarchy = 0;  // that of the cpu controller; 0 is cgroup v2
    std::string architecture;  // as uname has it, which settles the numbers of system calls
    Features wants;
  };

  TracepointDecoder(const Machine& machine, Catalog& catalog);
  ~TracepointDecoder();

  /// Adds the text of one `format` file. False if it cannot be understood.
  bool add_format(std::string_view system, std::string_view text);
  /// What the formats added so far can feed.
  Features features() const;

  /// Sets the event's `tid`, `context` and `payload` from a record, which starts at its common fields.
  /// False if the record is too short or has no format.
  bool decode(std::span<const std::byte> record, Event& event);
  /// For a record that gave a SyscallEnter: the event that follows that, if it has one and it is wanted.
  std::optional<Event> more_arguments(std::span<const std::byte> record, const Event& entry) const;
  /// What the records with this id are decoded as.
  Tracepoint::Kind kind(std::uint64_t id) const;

  /// The format with this id, which is a record's first two bytes; null if there is none.
  const EventFormat* format(std::uint64_t id) const;
  /// Whether task states turned out to be one bit too high, and are being corrected.
  bool states_shifted() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tsuite
