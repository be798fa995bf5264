#include "common/frames/memory_waits.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "common/frames/names.hpp"

namespace tsuite {
namespace {

using enum MemoryWait::Kind;
using Direction = MemoryWait::Direction;

struct Rule {
  std::string_view names;
  MemoryWait meaning;
};

/// The first row that any frame matches holds.
constexpr Rule memory_rules[] = {
    {"mem_cgroup_handle_over_high", {over_high}},
    {"try_charge_memcg try_charge", {charge}},
    {"balance_dirty_pages*", {dirty, Direction::write}},
    // A page that is being moved has a swap entry too.
    {"migration_entry_wait* softleaf_entry_wait*", {}},
    {"do_swap_page shmem_swapin*", {swap_in, Direction::read}},
    {"filemap_fault filemap_get_pages filemap_read filemap_splice_read generic_file_buffered_read",
     {cache_miss, Direction::read}},
    {"vfs_read vfs_readv aio_read *_read_iter", {none, Direction::read}},
    {"vfs_write vfs_writev aio_write *_write_iter vfs_fsync* *_sync_file sys_fsync sys_fdatasync do_fsync "
     "folio_wait_writeback* wait_on_page_writeback",
     {none, Direction::write}},
};

std::vector<std::string> kernel_names(const Catalog& catalog, StackId stack) {
  std::vector<std::string> names;
  for (const FrameId id : catalog.stack(stack).frames) {
    const Frame& frame = catalog.frame(id);
    if (frame.space == Frame::Space::kernel)
      names.push_back(plain_name(catalog.name(frame.function), frame.space));
  }
  return names;
}

}  // namespace

bool reclaims_for_cgroup(const Catalog& catalog, StackId stack) {
  return std::ranges::count(kernel_names(catalog, stack), "try_to_free_mem_cgroup_pages") != 0;
}

MemoryWait memory_wait(const Catalog& catalog, StackId stack) {
  const std::vector<std::string> names = kernel_names(catalog, stack);
  for (const Rule& rule : memory_rules) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return matches(rule.names, name); }))
      return rule.meaning;
  }
  return {};
}

}  // namespace tsuite
