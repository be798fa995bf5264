#include "common/symbols/calls/syscall_sites.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>

#include "common/event/futex.hpp"
#include "common/symbols/unwind/machine_code.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite {
namespace {

constexpr std::size_t code_bytes = 16;
/// Descriptors, ids and counts are smaller, and the kernel maps nothing this low.
constexpr std::uint64_t least_address = 0x10000;
constexpr std::uint32_t last_command = raw(futex::Command::lock_pi2);

/// A short program may be gone before its samples are read, but its file is held.
std::string code_before(const ProcessImage& process, LocalTid tid, std::uint64_t pc) {
  std::string code = read_live_memory(tid, pc - code_bytes, code_bytes);
  const Region* region = process.space().find(pc - code_bytes);
  if (code.size() == code_bytes || region == nullptr || !region->binary) return code;
  const std::unique_ptr<ElfFile> file = region->binary->file().open();
  code.resize(code_bytes);
  const auto offset = static_cast<off_t>(region->file_offset(pc - code_bytes));
  if (!file || pread(file->descriptor(), code.data(), code_bytes, offset) != std::ssize(code)) code.clear();
  return code;
}

}  // namespace

bool looks_like_private_futex(std::uint64_t address, std::uint64_t operation) {
  const std::uint64_t plain = operation & ~std::uint64_t{FUTEX_CLOCK_REALTIME};
  return address >= least_address && address >> 56U == 0 && address % 4 == 0 && plain >= FUTEX_PRIVATE_FLAG &&
         plain <= FUTEX_PRIVATE_FLAG + last_command;
}

SyscallSites::Site SyscallSites::site_at(ProcessImage& process, LocalTid tid,
                                         const Architecture& architecture, std::uint64_t pc) {
  if (architecture.kind != Architecture::Kind::x86_64) return {};
  const std::optional<CodeSite> leaf = process.site(pc, false, nullptr);
  if (!leaf) return {};
  if (const auto known = sites_.find(leaf->frame); known != sites_.end()) return known->second;
  const std::string code = code_before(process, tid, pc);
  if (code.size() != code_bytes) return {};  // Another thread may come here.
  return sites_[leaf->frame] = {code.ends_with("\x0f\x05"), syscall_number(architecture, code)};
}

std::optional<Syscall> SyscallSites::fixed_at(ProcessImage& process, LocalTid tid,
                                              const Architecture& architecture, std::uint64_t pc) {
  const Site site = site_at(process, tid, architecture, pc);
  return site.number ? std::optional(finder_.numbered(*site.number)) : std::nullopt;
}

Syscall SyscallSites::at(ProcessImage& process, LocalTid tid, const Architecture& architecture,
                         const Registers& registers) {
  const Site site = site_at(process, tid, architecture, registers.pc);
  if (site.number) return finder_.numbered(*site.number);
  const auto argument = [&](std::size_t index) {
    return registers.get(architecture.syscall_arguments[index]).value_or(0);
  };
  return site.after_syscall && looks_like_private_futex(argument(0), argument(1))
             ? finder_.numbered(SYS_futex)
             : Syscall();
}

}  // namespace tsuite
