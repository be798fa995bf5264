// Descriptors and small files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tsuite {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

 private:
  int fd_ = -1;
};

/// Both ends close on exec.
struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

/// All that is left to read from `fd`, or nothing (see errno). Past 1 GiB that is EFBIG.
std::optional<std::string> read_all(int fd);
/// The whole of a small file such as one in /proc, or nothing (see errno).
std::optional<std::string> read_file(const std::string& path);
/// Writes all of `bytes`, through interruptions. False on failure (see errno).
bool write_all(int fd, std::string_view bytes);
/// Writes to a file that exists, such as a control file. False on failure (see errno).
bool write_file(const std::string& path, std::string_view bytes);
std::optional<std::string> read_link(const std::string& path);
/// The names in a directory; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);
bool path_exists(const std::string& path);

/// $TMPDIR, or else /var/tmp, as /tmp is often in memory.
std::string temporary_folder();
/// A file there that has lost its name already. If it is not valid, `errno` says why.
Fd temporary_file();

/// Whether both paths lead to one regular file.
bool same_file(const std::string& one, const std::string& other);

}  // namespace tsuite
