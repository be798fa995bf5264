#include "common/symbols/process/jit_map.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>

#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

/// Less than the time that a sample takes to arrive, so whatever was written before it is seen.
constexpr Nanos refresh_period = 15_ms;
constexpr std::uint64_t largest_map = 256U << 20U;
constexpr std::size_t most_symbols = 2'000'000;
constexpr std::size_t map_block_size = 256U << 10U;
constexpr std::size_t longest_jit_name = 1024;
constexpr std::size_t remembered_bytes = 64;

std::optional<std::uint64_t> take_hex(std::string_view& line) {
  std::string_view word = line.substr(0, line.find(' '));
  line = trim(line.substr(word.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return parse_integer<std::uint64_t>(word, 16);
}

/// The last number on a line of /proc/PID/status: the innermost pid, or the user that owns new files.
std::optional<std::uint32_t> last_number(std::string_view status, std::string_view label) {
  const std::string_view ids = field_of(status, label);
  return parse_integer<std::uint32_t>(ids.substr(ids.rfind('\t') + 1));
}

std::optional<std::int64_t> start_time(LocalTid pid) {
  const auto ticks = read_stat_field(pid, StatField::start_ticks);
  timespec uptime{};
  if (!ticks || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0) return std::nullopt;
  return std::time(nullptr) - uptime.tv_sec + static_cast<std::int64_t>(*ticks) / sysconf(_SC_CLK_TCK);
}

}  // namespace

std::size_t JitSymbols::add_lines(std::string_view text) {
  const std::size_t used = text.rfind('\n') + 1;
  for (const std::string_view line : split(text.substr(0, used), '\n')) add_line(trim(line));
  return used;
}

void JitSymbols::add_line(std::string_view line) {
  const auto start = take_hex(line);
  const auto size = take_hex(line);
  if (start && size) add(*start, *size, line);
}

void JitSymbols::add(std::uint64_t start, std::uint64_t size, std::string_view name) {
  if (start + size <= start || name.empty() || code_.size() >= most_symbols) return;
  auto first = code_.lower_bound(start);
  if (first != code_.begin() && std::prev(first)->first + std::prev(first)->second.size > start) --first;
  const auto next = code_.erase(first, code_.lower_bound(start + size));
  code_.emplace_hint(next, start, Code{size, std::string(name.substr(0, longest_jit_name))});
}

std::optional<Symbol> JitSymbols::find(std::uint64_t address) const {
  const auto next = code_.upper_bound(address);
  if (next == code_.begin()) return std::nullopt;
  const auto& [start, code] = *std::prev(next);
  if (address - start >= code.size) return std::nullopt;
  return Symbol{start, code.size, code.name};
}

JitMap::JitMap(LocalTid pid) : live_(true) {
  const std::string process = fmt::format("/proc/{}", raw(pid));
  const std::string status = read_file(process + "/status").value_or("");
  root_ = process + "/root";
  path_ = fmt::format("/tmp/perf-{}.map", last_number(status, "NStgid").value_or(raw(pid)));
  const auto user = last_number(status, "Uid");
  const auto started = start_time(pid);
  struct stat tmp {};
  if (user && started && lstat((root_ + "/tmp").c_str(), &tmp) == 0)
    owner_ = {*user, *started, tmp.st_dev, tmp.st_ino};
}

JitMap::JitMap(LocalTid pid, std::string symfs)
    : live_(false), root_(std::move(symfs)), path_(fmt::format("/tmp/perf-{}.map", raw(pid))) {}

std::optional<FoundFile> JitMap::locate() {
  if (live_ ? !owner_ : root_.empty()) return std::nullopt;
  std::string root = root_;
  struct stat status {};
  if (live_ && stat(root.c_str(), &status) != 0) {
    // The process has gone, but it may have shared this /tmp.
    if (lstat("/tmp", &status) != 0 || status.st_dev != owner_->tmp_device ||
        status.st_ino != owner_->tmp_inode) {
      return std::nullopt;
    }
    root.clear();
  }
  auto found = FoundFile::find(root, path_, FoundFile::Links::refuse);
  if (found && trusted(found->status())) return found;
  refused_ = refused_ || found || (lstat((root + path_).c_str(), &status) == 0 && !S_ISREG(status.st_mode));
  return std::nullopt;
}

bool JitMap::trusted(const struct stat& status) const {
  if (status.st_nlink != 1) return false;
  if (!live_) return true;
  // A server may write its map and then give up root. Its user can read that one anyway.
  const bool owned = status.st_uid == owner_->user || (status.st_uid == 0 && (status.st_mode & S_IROTH) != 0);
  // An older file is that of an earlier process with the same id.
  constexpr std::int64_t rounding = 2;
  return owned && status.st_mtim.tv_sec >= owner_->started - rounding;
}

void JitMap::refresh() {
  const auto found = locate();
  const Fd fd = found ? found->open() : Fd();
  if (!fd) return;
  if (found->status().st_ino != inode_ ||
      read_at(fd.get(), used_ - last_bytes_.size(), last_bytes_.size()) != last_bytes_) {
    inode_ = found->status().st_ino;
    used_ = 0;
    last_bytes_.clear();
    symbols_ = {};
  }
  const std::uint64_t size = std::min(static_cast<std::uint64_t>(found->status().st_size), largest_map);
  while (used_ < size) {
    const std::string block = read_at(fd.get(), used_, std::min<std::uint64_t>(map_block_size, size - used_));
    const std::size_t used = symbols_.add_lines(block);
    if (used == 0) return;
    used_ += used;
    last_bytes_ = block.substr(used - std::min(used, remembered_bytes), std::min(used, remembered_bytes));
  }
}

std::optional<Symbol> JitMap::find(std::uint64_t address) {
  if (const Nanos start = monotonic_now(); start >= next_refresh_) {
    refresh();
    // A map that is rewritten all the time gets a tenth of the time at most.
    const Nanos end = monotonic_now();
    next_refresh_ = live_ ? end + std::max(refresh_period, (end - start) * 10) : Nanos::max();
  }
  return symbols_.find(address);
}

}  // namespace tsuite
