#include "common/symbols/elf/mapped_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "common/symbols/elf/debug_files.hpp"

namespace tsuite {
namespace {

bool changed_since(const struct stat& status, Nanos monotonic_time) {
  if (monotonic_time == 0_ns) return false;
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const Nanos age = nanos_of(now) - nanos_of(status.st_ctim);
  return age >= 0_ns && age < monotonic_now() - monotonic_time;
}

std::string root_of(LocalTid pid) { return fmt::format("/proc/{}/root", raw(pid)); }

/// The first of the places where a mapped file can be that `accept` takes. It is told whether the process
/// still has the file mapped.
template <typename Accept>
std::optional<FoundFile> search(const Mapping& mapping, LocalTid pid, Accept accept) {
  const std::string process = fmt::format("/proc/{}", raw(pid));
  // The range may have been mapped anew, so even this is checked.
  auto found = FoundFile::find(
      "", fmt::format("{}/map_files/{:x}-{:x}", process, mapping.start, mapping.start + mapping.length));
  if (found && accept(*found, true)) return found;
  if (found = FoundFile::find(root_of(pid), mapping.path); found && accept(*found, false)) return found;
  if (found = FoundFile::find("", mapping.path); found && accept(*found, false)) return found;
  // Without privilege map_files is closed, and this is the one way to a deleted program.
  if (found = FoundFile::find("", process + "/exe"); found && accept(*found, true)) return found;
  return std::nullopt;
}

std::optional<FoundFile> find_by_inode(const Mapping& mapping, LocalTid pid) {
  return search(mapping, pid, [&](const FoundFile& file, bool still_mapped) {
    return file.is(mapping.device_major, mapping.device_minor, mapping.inode) &&
           (still_mapped || !changed_since(file.status(), mapping.time));
  });
}

std::optional<FoundFile> find_by_build_id(const Mapping& mapping, LocalTid pid) {
  return search(mapping, pid, [&](const FoundFile& file, bool) {
    const auto elf = ElfFile::open(file.open());
    return elf && same_build_id(elf->build_id(), mapping.build_id);
  });
}

}  // namespace

MappedFile::MappedFile(Mapping mapping, LocalTid user, std::string symfs)
    : mapping_(std::move(mapping)), user_(user), symfs_(std::move(symfs)) {}

MappedFile::Version MappedFile::version_of(const struct stat& status) {
  return {status.st_size, nanos_of(status.st_mtim).count()};
}

void MappedFile::hold() {
  std::unique_ptr<ElfFile> file;
  if (path() == "[vdso]") {
    // A 32-bit process has another.
    if (mapping_.start > UINT32_MAX) file = open_own_vdso();
  } else if (const auto found =
                 build_id().empty() ? find_by_inode(mapping_, user_) : find_by_build_id(mapping_, user_)) {
    version_ = version_of(found->status());
    file = ElfFile::open(found->open());
  }
  if (!file) return;
  mapping_.build_id = file->build_id();
  held_ = Fd(fcntl(file->descriptor(), F_DUPFD_CLOEXEC, 0));
}

bool MappedFile::adopt(const Mapping& mapping, LocalTid user) {
  if (user == LocalTid::none || path() == "[vdso]") return true;
  if (mapping.build_id.empty()) {
    const auto found = find_by_inode(mapping, user);
    // While it is held, its inode cannot have gone to another file.
    struct stat status {};
    if (found) status = found->status();
    if (!found && (!held_ || fstat(held_.get(), &status) != 0)) return !version_;
    if (version_ != version_of(status)) return false;
  } else if (!version_) {
    return !find_by_build_id(mapping, user);
  }
  user_ = user;
  mapping_.start = mapping.start;
  mapping_.length = mapping.length;
  return true;
}

std::unique_ptr<ElfFile> MappedFile::open_live() const {
  const auto unchanged = [&](const std::unique_ptr<ElfFile>& file) {
    if (!file) return false;
    if (!build_id().empty()) return same_build_id(file->build_id(), build_id());
    struct stat status {};
    return fstat(file->descriptor(), &status) == 0 && (!version_ || version_ == version_of(status));
  };
  if (held_) {
    if (auto file = ElfFile::open(Fd(fcntl(held_.get(), F_DUPFD_CLOEXEC, 0))); unchanged(file)) return file;
  }
  if (!version_) return nullptr;
  const auto found = build_id().empty() ? find_by_inode(mapping_, user_) : find_by_build_id(mapping_, user_);
  auto file = found ? ElfFile::open(found->open()) : nullptr;
  return unchanged(file) ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> MappedFile::open() const {
  if (user_ != LocalTid::none) {
    if (auto file = open_live(); file || build_id().empty()) return file;
  }
  return find_recorded_binary(path(), build_id(), symfs_);
}

std::unique_ptr<ElfFile> MappedFile::open_debug_file(const ElfFile& binary) const {
  DebugQuery query{&binary, path(), binary.build_id()};
  if (user_ != LocalTid::none) query.roots.push_back(root_of(user_));
  if (!symfs_.empty()) query.roots.push_back(symfs_);
  return find_debug_file(query);
}

}  // namespace tsuite
