// What a live trace is asked to capture.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/event/source.hpp"

namespace tsuite {

class Kernel;

/// How user frames are found. With `none` there are no stacks, but for the kernel's at contended locks.
enum class CallGraph : std::uint8_t { none, frame_pointers, dwarf };

/// How much a trace may ask of the machine.
enum class Pace : std::uint8_t {
  brief,
  lasting,  // over the whole machine with frame pointers, it reads no process's memory
  frugal,   // and it takes far fewer stacks and readings
};

struct Sampling {
  std::uint32_t frequency = 99;
  /// Names that find_counter() knows, or probes. None: cycles where the machine counts them, else cpu-clock;
  /// and for root with a target, cpu-clock.
  std::vector<std::string> counters;
  /// The argument, from 1, by which the calls of a probed function are weighed; 0 to count them.
  std::uint8_t summed_argument = 0;
  /// The report can do without: the samples are of cpu-clock, and are left out in silence if need be.
  bool incidental = false;
};

struct CaptureRequest {
  Features wants;
  Features needs;  // those of `wants` that a user without root is refused for, rather than left without
  Target target;
  /// Run and traced until it exits. It becomes the target if there is no other and `whole_machine` is unset.
  std::vector<std::string> command;
  bool whole_machine = false;
  /// Send the command's standard output to standard error.
  bool divert_command_output = false;
  std::optional<Nanos> duration;
  CallGraph call_graph = CallGraph::none;
  std::optional<std::uint64_t> buffer_size;  // for each CPU
  /// The tracer's own CPU time, as a share of one CPU, which it keeps to by taking fewer stacks.
  std::optional<double> budget;
  Sampling sampling;
  std::string kallsyms;
  std::string symfs;
  std::string command_line;
  /// Also take the stacks of the processes that the target waits for.
  bool follow = false;
  Pace pace = Pace::brief;
  /// Making the report takes this many times the memory that its analysis has gathered.
  std::uint32_t report_factor = 0;
  /// A stand-in, which must outlive the trace; null for the running kernel.
  Kernel* kernel = nullptr;
};

}  // namespace tsuite
