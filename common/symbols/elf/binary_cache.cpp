#include "common/symbols/elf/binary_cache.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

namespace tsuite {
namespace {

constexpr std::size_t spare_binaries = 512;

/// Most descriptors are left to the capture.
std::size_t most_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<std::size_t>(limit.rlim_cur / 8, 1, 256);
}

bool is_anonymous(std::string_view path) {
  if (path == "[vdso]" || path == "[vsyscall]" || path == "[uprobes]") return false;
  return path.empty() || path.starts_with('[') || path.starts_with("//anon") || path == "/dev/zero" ||
         path == "/anon_hugepage" || path.starts_with("/SYSV");
}

}  // namespace

BinaryCache::BinaryCache(bool live, std::string symfs, Catalog& catalog)
    : live_(live), symfs_(std::move(symfs)), catalog_(catalog), forget_at_(spare_binaries) {}

void BinaryCache::add_carried_symbols(const CarriedSymbols& symbols) {
  carried_.emplace(symbols.path, symbols);
}

std::shared_ptr<Binary> BinaryCache::binary_of(LocalTid pid, const Mapping& mapping) {
  if (is_anonymous(mapping.path)) return nullptr;
  const LocalTid user = live_ ? pid : LocalTid::none;
  const bool narrow_vdso = mapping.path == "[vdso]" && mapping.start <= UINT32_MAX;
  const std::string key = fmt::format("{} {}:{} {} {} {}", mapping.build_id, mapping.device_major,
                                      mapping.device_minor, mapping.inode, narrow_vdso, mapping.path);
  if (const auto known = binaries_.find(key);
      known != binaries_.end() && known->second->file().adopt(mapping, user)) {
    return known->second;
  }
  MappedFile file(mapping, user, symfs_);
  if (live_) file.hold();
  // Some JIT compilers write their code to a file in memory, to map it twice.
  if (mapping.path.starts_with("/memfd:") && !file.held() && mapping.build_id.empty()) return nullptr;
  const auto carried = carried_.find(mapping.path);
  auto binary = std::make_shared<Binary>(std::move(file),
                                         carried == carried_.end() ? nullptr : &carried->second, catalog_);
  if (binary->file().held()) limit_open_files(binary);
  if (binaries_.size() >= forget_at_) forget_unmapped();
  binaries_[key] = binary;
  return binary;
}

void BinaryCache::limit_open_files(const std::shared_ptr<Binary>& newest) {
  holding_.push_back(newest);
  const std::size_t limit = most_open_files();
  if (holding_.size() <= limit) return;
  std::erase_if(holding_,
                [](const auto& holder) { return holder.expired() || !holder.lock()->file().held(); });
  for (; holding_.size() > limit; holding_.pop_front()) holding_.front().lock()->file().release();
}

void BinaryCache::forget_unmapped() {
  for (auto entry = binaries_.begin(); entry != binaries_.end();) {
    entry = entry->second.use_count() == 1 ? binaries_.erase(entry) : std::next(entry);
  }
  forget_at_ = 2 * binaries_.size() + spare_binaries;
}

}  // namespace tsuite
