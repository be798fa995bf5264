#include "monitor/io/folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "common/base/error.hpp"
#include "common/base/owners.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "monitor/wall_clock.hpp"

namespace tsuite::monitor {
namespace {

constexpr std::size_t longest_label = 100;
/// Small files take this much each.
constexpr std::uint64_t block_size = 4096;
constexpr mode_t private_file = 0600;
constexpr mode_t private_folder = 0700;

std::uint64_t size_on_disk(std::uint64_t size) { return (size + block_size - 1) / block_size * block_size; }

std::string without_last_slashes(std::string path) {
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

std::string made(const std::string& path) {
  if (mkdir(path.c_str(), private_folder) != 0 && errno != EEXIST)
    throw errno_error("cannot make the folder " + path, "make the folder above it, or choose another");
  return path;
}

std::string fit_for_a_name(std::string_view label) {
  // The end of a cgroup's path tells the most.
  std::string name(label.substr(label.size() - std::min(label.size(), longest_label)));
  const auto unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::ranges::replace_if(name, unsafe, '_');
  return name;
}

}  // namespace

Folder::Folder(std::string path) : path_(without_last_slashes(std::move(path))) {
  struct stat status {};
  if (lstat(path_.c_str(), &status) == 0 && S_ISLNK(status.st_mode) && !is_trusted_owner(status.st_uid))
    throw Error(path_ + " is another user's symbolic link, so it is not followed", "choose another folder");
  fd_ = Fd(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!fd_ || faccessat(fd_.get(), ".", W_OK, AT_EACCESS) != 0)
    throw errno_error("cannot write in " + path_, "choose another folder");
  for (const std::string& name : names()) {
    if (glob_matches(".tsuite-*.part", name)) remove(name);
  }
}

void Folder::write(const std::string& name, std::string_view bytes, mode_t mode) const {
  const std::string part = fmt::format(".tsuite-{}.part", syscall(SYS_gettid));
  remove(part);
  const Fd file(openat(fd_.get(), part.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, private_file));
  if (file && write_all(file.get(), bytes) && fchmod(file.get(), mode) == 0 &&
      renameat(fd_.get(), part.c_str(), fd_.get(), name.c_str()) == 0) {
    return;
  }
  const int cause = errno;
  remove(part);
  errno = cause;
  throw errno_error("cannot write " + path_of(name), cause == ENOSPC ? "free some space" : "");
}

void Folder::remove(const std::string& name) const { unlinkat(fd_.get(), name.c_str(), 0); }

std::vector<std::string> Folder::names() const {
  return list_directory(fmt::format("/proc/self/fd/{}", fd_.get()));
}

std::optional<std::uint64_t> Folder::size_of(const std::string& name) const {
  struct stat status {};
  if (fstatat(fd_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  return static_cast<std::uint64_t>(status.st_size);
}

Archive::Archive(const FolderSettings& settings, std::string prefix, std::string ending)
    : folder_(made(settings.path)),
      most_bytes_(settings.most_bytes),
      prefix_(std::move(prefix)),
      ending_(std::move(ending)) {
  for (const std::string& name : folder_.names()) {
    const std::optional<std::uint64_t> size = is_own(name) ? folder_.size_of(name) : std::nullopt;
    if (size) bytes_ += files_[name] = size_on_disk(*size);
  }
  make_room(0);
}

bool Archive::is_own(std::string_view name) const {
  return glob_matches(fmt::format("{}-[0-9]???????T??????.???Z-*{}", prefix_, ending_), name);
}

std::string Archive::add(Nanos time, std::string_view label, std::string_view bytes) {
  const std::uint64_t size = size_on_disk(bytes.size());
  const std::string stem = fmt::format("{}-{}-{}", prefix_, compact_utc(time), fit_for_a_name(label));
  std::string name = stem + ending_;
  for (int twin = 2; files_.contains(name); ++twin) name = fmt::format("{}.{}{}", stem, twin, ending_);
  if (size > most_bytes_) {
    throw Error(fmt::format("{} would take {}, and its folder may hold only {}", folder_.path_of(name),
                            format_bytes(size), format_bytes(most_bytes_)),
                "raise --max-size");
  }
  make_room(size);
  folder_.write(name, bytes, private_file);
  bytes_ += files_[name] = size;
  return folder_.path_of(name);
}

void Archive::make_room(std::uint64_t size) {
  for (; !files_.empty() && bytes_ + size > most_bytes_; files_.erase(files_.begin())) {
    folder_.remove(files_.begin()->first);
    bytes_ -= files_.begin()->second;
  }
}

}  // namespace tsuite::monitor
