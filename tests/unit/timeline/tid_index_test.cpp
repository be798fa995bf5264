#include "common/timeline/tid_index.hpp"

#include <map>

#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("the index of ids agrees with a map, as its pages come and go", "[timeline]") {
  std::vector<Tid> ids{Tid::none, Tid::idle, Tid{-700}, Tid{static_cast<std::int32_t>(limits::tid)}};
  for (const std::int32_t number : {1, 63, 64, 65, 100'000, 100'001}) {
    ids.push_back(Tid{number});
    ids.push_back(placeholder_tid(LocalTid{number}));
  }
  std::vector<Tracked> threads(3);
  TidIndex index;
  std::map<Tid, Tracked*> model;
  for (std::size_t step = 0; step < 2000; ++step) {
    const Tid tid = ids[hash_of(step, 1) % ids.size()];
    if (hash_of(step, 2) % 2 == 0) {
      index.set(tid, *(model[tid] = &threads[step % threads.size()]));
    } else {
      index.erase(tid);
      model[tid] = nullptr;
    }
    REQUIRE(std::ranges::all_of(ids, [&](Tid id) { return index.find(id) == model[id]; }));
  }
}

}  // namespace
}  // namespace tsuite::test
