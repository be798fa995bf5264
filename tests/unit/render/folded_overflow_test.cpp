#include "common/base/error.hpp"
#include "common/render/profile/folded.hpp"
#include "tests/support/catch.hpp"

namespace tsuite {

TEST_CASE("two huge counts on a folded line cannot wrap the total", "[render]") {
  CallTree tree;
  const FoldedReading reading{.side = FoldedReading::Side::both};
  CHECK_THROWS_AS(read_folded("a 1 1\nb 1e300 1e300\n", reading, tree), Error);
}

}  // namespace tsuite
