// A stack_shapes workload that is blocked, and what the kernel would sample of it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/symbols/symbolizer.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {

/// Owns what a RawStack points to.
struct Snapshot {
  LocalTid pid = LocalTid::none;
  std::vector<std::uint64_t> registers;  // those of Symbolizer::unwind_registers()
  std::string memory;

  RawStack raw_stack() const;
};

/// Of a process that the caller has stopped with ptrace.
Snapshot snapshot_of_stopped(pid_t pid, std::size_t stack_bytes);

class Subject {
 public:
  /// Returns once each of its threads has gone to sleep.
  explicit Subject(const std::vector<std::string>& words);

  LocalTid pid() const { return LocalTid{process.pid()}; }
  std::vector<LocalTid> threads() const;
  std::vector<Mapping> mappings() const;
  /// Stops the first thread for a moment to take it.
  Snapshot snapshot(std::size_t stack_bytes = 16384) const;
  void kill();

  Process process;
};

/// Copies a workload to `name` in the folder, and returns the copy's path.
std::string copy_workload(std::string_view workload_name, const TempDir& folder, std::string_view name);

/// "main;outer;wait_here": the labels of a stack's user frames, without the system's libraries and _start,
/// which vary. It starts with "[truncated]" or "[inferred]" where that applies.
std::string own_frames(const Catalog& catalog, StackId stack);

}  // namespace tsuite::test
