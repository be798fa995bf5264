// What a trace holds, and which reports it can feed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/render/report/report.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::cli {

struct Inventory {
  struct Kind {
    std::string name;
    std::uint64_t count = 0;
    std::uint64_t with_stack = 0;
  };
  struct Use {
    std::string_view command;
    bool works = false;
    std::string_view lacking;  // what it needs or, if it works, what would let it say more
  };

  TraceInfo info;
  TraceSummary summary;
  std::size_t threads = 0;
  std::vector<Kind> kinds;  // the most frequent first
  std::vector<Use> uses;
};

class InventoryTaker {
 public:
  explicit InventoryTaker(const Timeline& timeline) : timeline_(timeline) {}

  /// Each event, after the timeline has had it.
  void count(const Event& event);
  Inventory result() const;

 private:
  const Timeline& timeline_;
  HashMap<std::uint64_t, Inventory::Kind> kinds_;
};

Report render_inventory(const Inventory& inventory);

}  // namespace tsuite::cli
