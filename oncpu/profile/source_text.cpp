#include "oncpu/profile/source_text.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "common/linux/untrusted_file.hpp"

namespace tsuite::oncpu {
namespace {

constexpr off_t largest = 64 << 20;

bool allows(const struct stat& status, uid_t user, mode_t to_anyone) {
  return status.st_uid == user || (status.st_mode & to_anyone) != 0;
}

/// Judged by where the open file really is, as its path may have held links.
bool can_reach(const Fd& file, uid_t user) {
  std::error_code error;
  std::filesystem::path place =
      std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), error);
  while (!error && place.has_relative_path()) {
    place = place.parent_path();
    struct stat folder {};
    if (lstat(place.c_str(), &folder) != 0 || !S_ISDIR(folder.st_mode) || !allows(folder, user, S_IXOTH))
      return false;
  }
  return !error;
}

}  // namespace

std::string read_source(const std::string& path, const std::string& binary) {
  struct stat program {};
  const std::optional<FoundFile> source = FoundFile::find("", path);
  if (!source || source->status().st_size > largest || stat(binary.c_str(), &program) != 0) return {};
  if (!allows(source->status(), program.st_uid, S_IROTH)) return {};
  const Fd file = source->open();
  if (!file || (program.st_uid != 0 && !can_reach(file, program.st_uid))) return {};
  return read_at(file.get(), 0, static_cast<std::size_t>(source->status().st_size));
}

}  // namespace tsuite::oncpu
