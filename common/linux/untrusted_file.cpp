#include "common/linux/untrusted_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tsuite {
namespace {

Fd find_under(const std::string& root, const std::string& path, int flags) {
  const Fd folder(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return {};
  open_how how{};
  how.flags = static_cast<unsigned>(flags);
  how.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
  Fd found(static_cast<int>(syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how)));
  if (found || (errno != ENOSYS && errno != EPERM)) return found;
  // Before Linux 5.6, or under a seccomp filter. Callers still check what they have found.
  return Fd(open((root + "/" + path).c_str(), flags));
}

}  // namespace

std::optional<FoundFile> FoundFile::find(const std::string& root, const std::string& path, Links links) {
  const int flags = O_PATH | O_CLOEXEC | (links == Links::refuse ? O_NOFOLLOW : 0);
  FoundFile file;
  file.handle_ = root.empty() ? Fd(::open(path.c_str(), flags)) : find_under(root, path, flags);
  if (!file.handle_ || fstat(file.handle_.get(), &file.status_) != 0) return std::nullopt;
  // The files of /proc are regular but have no size, and reading some of them blocks.
  if (!S_ISREG(file.status_.st_mode) || file.status_.st_size == 0) return std::nullopt;
  return file;
}

bool FoundFile::is(std::uint32_t device_major, std::uint32_t device_minor, std::uint64_t inode) const {
  if (status_.st_ino == inode && status_.st_dev == makedev(device_major, device_minor)) return true;
  // On these, stat and a mapping name different devices, and overlayfs may put a layer in the inode's top.
  struct statfs system {};
  if (fstatfs(handle_.get(), &system) != 0) return false;
  const auto type = static_cast<std::uint32_t>(system.f_type);
  if (type == BTRFS_SUPER_MAGIC) return status_.st_ino == inode;
  return type == OVERLAYFS_SUPER_MAGIC && (status_.st_ino ^ inode) << 16U == 0;
}

Fd FoundFile::open() const {
  // O_NONBLOCK: the owner may hold a lease on the file.
  const std::string path = "/proc/self/fd/" + std::to_string(handle_.get());
  return Fd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::string read_at(int fd, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t got = pread(fd, bytes.data() + filled, size - filled, static_cast<off_t>(offset + filled));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    filled += static_cast<std::size_t>(got);
  }
  bytes.resize(filled);
  return bytes;
}

Fd memory_file(std::string_view bytes) {
  Fd fd(memfd_create("tsuite", MFD_CLOEXEC));
  if (!fd || !write_all(fd.get(), bytes)) return {};
  return fd;
}

std::optional<std::string> decompress_xz(std::string_view packed, std::size_t limit) {
  constexpr std::uint64_t decoder_memory = 256U << 20U;
  lzma_stream stream = LZMA_STREAM_INIT;
  if (lzma_stream_decoder(&stream, decoder_memory, 0) != LZMA_OK) return std::nullopt;
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string bytes;
  std::array<char, 65536> buffer;
  lzma_ret status = LZMA_OK;
  while (status == LZMA_OK && bytes.size() <= limit) {
    stream.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    stream.avail_out = buffer.size();
    status = lzma_code(&stream, LZMA_FINISH);
    bytes.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  lzma_end(&stream);
  if (status != LZMA_STREAM_END || bytes.size() > limit) return std::nullopt;
  return bytes;
}

}  // namespace tsuite
