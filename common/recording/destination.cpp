#include "common/recording/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/owners.hpp"
#include "common/base/strings.hpp"

namespace tsuite::recording {
namespace {

constexpr int most_links = 40;
constexpr const char* choose_another = "name another file with -o";

bool is_proc(const Fd& folder) {
  struct statfs system {};
  return fstatfs(folder.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// Reads the link that was opened, which nobody can swap for another in the meantime.
std::string link_text(const Fd& link) {
  std::string text(PATH_MAX, '\0');
  const ssize_t length = readlinkat(link.get(), "", text.data(), text.size());
  if (length < 0) throw errno_error("cannot read a link");
  text.resize(static_cast<std::size_t>(length));
  return text;
}

}  // namespace

Destination::Destination(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  if (path == "-") {
    file_ = Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!file_) throw errno_error("cannot write to standard output");
  } else {
    resolve(path);
  }
  if (is_stream() && isatty(file_.get()) != 0) {
    throw UsageError("a recording is binary, and is not written to a terminal", "name a file with -o");
  }
  begin();
  abandon();
}

Destination::~Destination() { abandon(); }

/// Follows links by hand, and only those that no other user could have planted.
void Destination::resolve(std::string path) {
  for (int links = 0; links < most_links; ++links) {
    file_name_ = base_name(path);
    const std::string folder = path.substr(0, path.size() - file_name_.size()) + ".";
    folder_ =
        Fd(openat(folder_ ? folder_.get() : AT_FDCWD, folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder_) throw errno_error("cannot write " + name_, choose_another);
    if (file_name_.empty()) file_name_ = ".";

    const Fd found(openat(folder_.get(), file_name_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (!found && errno == ENOENT) return;
    if (!found || fstat(found.get(), &status) != 0)
      throw errno_error("cannot write " + name_, choose_another);
    if (S_ISREG(status.st_mode)) return;
    if (S_ISDIR(status.st_mode)) throw Error(name_ + " is a folder", "name a file with -o");
    if (S_ISBLK(status.st_mode)) throw Error(name_ + " is a block device", choose_another);
    if (!is_trusted_owner(status.st_uid)) {
      throw Error(
          fmt::format("{} is a link or special file that belongs to another user ({})", name_, status.st_uid),
          "remove it, or name another file with -o");
    }
    if (!S_ISLNK(status.st_mode)) return open_stream(O_NOFOLLOW);
    // /dev/stdout and /dev/fd/N lead here, to links whose text is no path.
    if (is_proc(folder_)) return open_stream(O_APPEND);
    path = link_text(found);
  }
  errno = ELOOP;
  throw errno_error("cannot write " + name_, choose_another);
}

void Destination::open_stream(int flags) {
  file_ = Fd(openat(folder_.get(), file_name_.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC | flags));
  if (!file_) throw errno_error("cannot write " + name_, choose_another);
  folder_.close();
}

void Destination::begin() {
  if (is_stream()) return;
  abandon();
  std::uint64_t random = 0;
  if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0) random = static_cast<std::uint64_t>(getpid());
  const std::string name = fmt::format(".tsuite-{:016x}", random);
  file_ = Fd(openat(folder_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file_) throw errno_error("cannot write " + name_, choose_another);
  temporary_name_ = name;
  // Some file systems have no modes or owners, and the recording is good without.
  fchmod(file_.get(), 0600);
  if (const auto user = sudo_id("SUDO_UID")) {
    [[maybe_unused]] const int ignored = fchown(file_.get(), *user, sudo_id("SUDO_GID").value_or(0));
  }
}

void Destination::write(std::string_view bytes) {
  if (write_all(file_.get(), bytes)) return;
  if (errno == EPIPE) throw OutputClosed();
  const bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  throw errno_error(
      "cannot write " + name_,
      no_room ? "make room, write elsewhere with -o, or bound the recording with --max-size" : "");
}

bool Destination::publish(std::string_view suffix) {
  if (is_stream()) return false;
  struct stat status {};
  // An empty file, as from mktemp, is not worth the recording that may already have the suffix.
  const bool taken =
      fstatat(folder_.get(), file_name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_size > 0;
  if (taken) move(file_name_, file_name_ + std::string(suffix));
  publish_beside("");
  return taken;
}

void Destination::publish_beside(std::string_view suffix) {
  if (is_stream()) return;
  move(temporary_name_, file_name_ + std::string(suffix));
  temporary_name_.clear();
}

void Destination::abandon() {
  if (!temporary_name_.empty()) unlinkat(folder_.get(), temporary_name_.c_str(), 0);
  temporary_name_.clear();
}

void Destination::move(const std::string& from, const std::string& to) {
  if (renameat(folder_.get(), from.c_str(), folder_.get(), to.c_str()) != 0) {
    throw errno_error(fmt::format("cannot rename {} to {}", from, to), choose_another);
  }
}

}  // namespace tsuite::recording
