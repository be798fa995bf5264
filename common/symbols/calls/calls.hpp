// Names what a system call acts on: its descriptor or its futex.
#pragma once

#include <array>
#include <cstdint>

#include "common/frames/syscalls.hpp"
#include "common/symbols/calls/descriptors.hpp"
#include "common/symbols/calls/passing_objects.hpp"
#include "common/symbols/process/process_image.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite {

class CallNamer {
 public:
  using Arguments = std::array<std::uint64_t, 4>;
  /// Past this many distinct calls, new ones lose their descriptor or futex.
  static constexpr std::size_t most_calls = 250'000;
  /// Past this many pipes and sockets, a new one has its own name only once it has lasted.
  static constexpr std::size_t many_pipes_and_sockets = 8'000;
  /// So it is too after this many calls and ended processes, and then also with all objects of a new process.
  static constexpr std::size_t many_processes = 2'000;

  explicit CallNamer(Catalog& catalog, bool frugal = false) : catalog_(catalog), descriptors_(frugal) {}

  /// `memory` is for arguments that point to the stack.
  CallId name(Syscall syscall, const Arguments& arguments, ProcessImage& process, LocalTid tid,
              ThreadMemory& memory);
  /// How many calls lost their object to the limit.
  std::uint64_t overflows() const { return overflows_; }

 private:
  CallId descriptor_call(Call call, std::uint64_t fd, const ProcessImage& process, LocalTid tid);
  CallId futex_call(Call call, std::uint64_t address, ProcessImage& process, LocalTid tid);
  bool after_many_processes(const ProcessImage& process) const;
  bool is_passing(const ProcessImage& process) const;
  bool admit(std::uint64_t fingerprint);

  Catalog& catalog_;
  DescriptorNames descriptors_;
  HashMap<std::uint64_t, bool> admitted_;
  std::uint64_t overflows_ = 0;
  std::size_t pipes_and_sockets_ = 0;  // among those admitted
  Sightings sightings_;
};

}  // namespace tsuite
