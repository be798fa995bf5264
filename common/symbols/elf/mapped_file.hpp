// Gets hold of the very file that a process has mapped, wherever it is by now.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/event/ids.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/elf_file.hpp"
#include "common/symbols/process/mapping.hpp"

namespace tsuite {

class MappedFile {
 public:
  /// `user` is a live process with this mapping, or `none` for a recording.
  MappedFile(Mapping mapping, LocalTid user, std::string symfs);

  const std::string& path() const { return mapping_.path; }
  const std::string& build_id() const { return mapping_.build_id; }

  /// Finds a live process's file, and keeps it open, since the process may exit and the file be deleted.
  void hold();
  void release() { held_.close(); }
  bool held() const { return static_cast<bool>(held_); }
  /// Whether another mapping with the same path, inode and build id is of this file: inodes are reused,
  /// and files overwritten. If so, its process becomes the one through which the file is looked for.
  bool adopt(const Mapping& mapping, LocalTid user);

  /// Null if the file is not to be had.
  std::unique_ptr<ElfFile> open() const;
  std::unique_ptr<ElfFile> open_debug_file(const ElfFile& binary) const;

 private:
  struct Version {
    std::int64_t size = 0;
    std::int64_t modified = 0;
    bool operator==(const Version&) const = default;
  };
  static Version version_of(const struct stat& status);
  std::unique_ptr<ElfFile> open_live() const;

  Mapping mapping_;
  LocalTid user_;
  std::string symfs_;
  Fd held_;
  std::optional<Version> version_;  // once found
};

}  // namespace tsuite
