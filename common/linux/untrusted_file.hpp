// Opens files at paths that other users control.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/file.hpp"

namespace tsuite {

/// A regular file that has been found but not opened: merely opening a FIFO or a device can block, or act.
class FoundFile {
 public:
  enum class Links : std::uint8_t { follow, refuse };

  /// Nothing unless `path` is a regular file. With a `root`, such as /proc/PID/root, neither the path nor
  /// a link on the way leads out of that folder.
  static std::optional<FoundFile> find(const std::string& root, const std::string& path,
                                       Links links = Links::follow);

  const struct stat& status() const { return status_; }
  /// Whether it is the file that the kernel described so in a mapping.
  bool is(std::uint32_t device_major, std::uint32_t device_minor, std::uint64_t inode) const;
  /// Opens this very file for reading, whatever has become of its path.
  Fd open() const;

 private:
  Fd handle_;
  struct stat status_ {};
};

/// Up to `size` bytes from `offset`; fewer at the end of the file or on an error.
std::string read_at(int fd, std::uint64_t offset, std::size_t size);
/// A file in memory that holds `bytes`.
Fd memory_file(std::string_view bytes);
/// Nothing if the data is damaged, or would pass `limit` bytes.
std::optional<std::string> decompress_xz(std::string_view packed, std::size_t limit);

}  // namespace tsuite
