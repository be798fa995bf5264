// Tells a live thread's system call from its own code and registers, where the kernel's frames have no names.
#pragma once

#include <optional>

#include "common/base/hash_map.hpp"
#include "common/frames/syscalls.hpp"
#include "common/symbols/process/process_image.hpp"
#include "common/symbols/unwind/architecture.hpp"

namespace tsuite {

/// Whether a system call with these first arguments is, almost surely, one on a process's private futex.
bool looks_like_private_futex(std::uint64_t address, std::uint64_t operation);

/// x86-64 only. It reads a few bytes of code, once for each site.
class SyscallSites {
 public:
  explicit SyscallSites(SyscallFinder& finder) : finder_(finder) {}

  /// No name if the call does not show.
  Syscall at(ProcessImage& process, LocalTid tid, const Architecture& architecture,
             const Registers& registers);
  /// The call of an instruction that can make no other; nothing otherwise.
  std::optional<Syscall> fixed_at(ProcessImage& process, LocalTid tid, const Architecture& architecture,
                                  std::uint64_t pc);

 private:
  struct Site {
    bool after_syscall = false;
    std::optional<std::int64_t> number;  // a wrapper for any call has none
  };

  Site site_at(ProcessImage& process, LocalTid tid, const Architecture& architecture, std::uint64_t pc);

  SyscallFinder& finder_;
  HashMap<FrameId, Site> sites_;
};

}  // namespace tsuite
