// The thread that each id leads to.
#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/base/limits.hpp"
#include "common/timeline/tracked.hpp"

namespace tsuite {

/// The kernel gives ids in sequence, so they are looked up by their number, in pages that last while they are
/// in use. Placeholders are in a map.
class TidIndex {
 public:
  Tracked* find(Tid tid) const {
    if (const Page* page = page_of(tid)) [[likely]]
      return page->threads[place_of(tid)];
    return is_real(tid) ? nullptr : find_placeholder(tid);
  }
  void prefetch(Tid tid) const {
    if (const Page* page = page_of(tid)) prefetch_line(&page->threads[place_of(tid)]);
  }

  void set(Tid tid, Tracked& thread) {
    if (!is_real(tid)) {
      placeholders_[tid] = &thread;
      return;
    }
    if (number_of(tid) >= pages_.size()) pages_.resize(number_of(tid) + 1);
    std::unique_ptr<Page>& page = pages_[number_of(tid)];
    if (!page) page = std::make_unique<Page>();
    if (std::exchange(page->threads[place_of(tid)], &thread) == nullptr) ++page->used;
  }
  void erase(Tid tid) {
    if (!is_real(tid)) {
      placeholders_.erase(tid);
    } else if (find(tid) != nullptr) {
      Page& page = *page_of(tid);
      page.threads[place_of(tid)] = nullptr;
      if (--page.used == 0) pages_[number_of(tid)].reset();
    }
  }

 private:
  static constexpr std::uint32_t page_size = 64;
  struct Page {
    std::array<Tracked*, page_size> threads{};
    std::size_t used = 0;
  };

  static bool is_real(Tid tid) { return number_of(tid) <= limits::tid / page_size; }
  static std::size_t number_of(Tid tid) { return static_cast<std::uint32_t>(tid) / page_size; }
  static std::size_t place_of(Tid tid) { return static_cast<std::uint32_t>(tid) % page_size; }
  Page* page_of(Tid tid) const {
    return number_of(tid) < pages_.size() ? pages_[number_of(tid)].get() : nullptr;
  }
  [[gnu::noinline]] Tracked* find_placeholder(Tid tid) const {
    const auto found = placeholders_.find(tid);
    return found == placeholders_.end() ? nullptr : found->second;
  }

  std::vector<std::unique_ptr<Page>> pages_;
  HashMap<Tid, Tracked*> placeholders_;
};

}  // namespace tsuite
