// The folders that a monitor writes to. Root may be writing where others can write too.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/base/file.hpp"
#include "monitor/settings.hpp"

namespace tsuite::monitor {

/// A file appears whole or not at all, and no link is followed to make it.
class Folder {
 public:
  /// Throws Error now if it cannot be written to. It removes the half-written files of a killed monitor.
  explicit Folder(std::string path);

  /// Replaces any file of that name. Throws Error.
  void write(const std::string& name, std::string_view bytes, mode_t mode) const;
  void remove(const std::string& name) const;
  std::vector<std::string> names() const;
  /// Nothing unless it is a plain file.
  std::optional<std::uint64_t> size_of(const std::string& name) const;
  std::string path_of(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
  Fd fd_;
};

/// Files of one kind, within a size: the oldest go first, those of earlier runs included. It touches no
/// file that is not named as its own are.
class Archive {
 public:
  /// Makes the folder if need be. Files are named PREFIX-TIME-LABEL, and then `ending`.
  Archive(const FolderSettings& settings, std::string prefix, std::string ending);

  /// `time` counts from 1970. Returns the file's path, or throws Error.
  std::string add(Nanos time, std::string_view label, std::string_view bytes);

 private:
  bool is_own(std::string_view name) const;
  void make_room(std::uint64_t size);

  Folder folder_;
  std::uint64_t most_bytes_;
  std::string prefix_;
  std::string ending_;
  std::map<std::string, std::uint64_t> files_;  // their names put them in order of time
  std::uint64_t bytes_ = 0;
};

}  // namespace tsuite::monitor
