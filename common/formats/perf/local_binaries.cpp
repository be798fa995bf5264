#include "common/formats/perf/local_binaries.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/elf_file.hpp"

namespace tsuite::perf {
namespace {

Nanos nanos_of(const timespec& time) { return 1_s * time.tv_sec + Nanos(time.tv_nsec); }

}  // namespace

LocalBinaries::LocalBinaries(const TraceInfo& info, Nanos start) {
  utsname machine{};
  timespec wall{};
  if (uname(&machine) != 0 || info.hostname != machine.nodename || info.kernel != machine.release ||
      clock_gettime(CLOCK_REALTIME, &wall) != 0) {
    return;
  }
  // perf's clock is near the monotonic one. A start that is well ahead of that is from an earlier boot.
  const Nanos age = monotonic_now() - start;
  if (age > 0_s - 1_s) wall_start_ = nanos_of(wall) - std::max(age, 0_s);
}

std::string LocalBinaries::build_id(const Mapping& mapping, std::uint64_t generation) {
  if (!wall_start_ || mapping.inode == 0 || !mapping.executable) return {};
  const auto [entry, is_new] = known_.try_emplace(
      {mapping.path, mapping.device_major, mapping.device_minor, mapping.inode, generation});
  if (is_new) entry->second = look_up(mapping, generation);
  return entry->second;
}

std::string LocalBinaries::look_up(const Mapping& mapping, std::uint64_t generation) const {
  const std::optional<FoundFile> file = FoundFile::find("", mapping.path);
  if (!file || !file->is(mapping.device_major, mapping.device_minor, mapping.inode) ||
      nanos_of(file->status().st_ctim) > *wall_start_) {
    return {};
  }
  Fd fd = file->open();
  // The generation tells a reused inode, where both the record and the file system have one.
  std::array<std::uint32_t, 2> present{};  // The call is declared with a long, and writes an int.
  if (!fd || (generation != 0 && ioctl(fd.get(), FS_IOC_GETVERSION, present.data()) == 0 &&
              present[0] != static_cast<std::uint32_t>(generation))) {
    return {};
  }
  const std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(fd));
  return elf ? elf->build_id() : "";
}

}  // namespace tsuite::perf
