#include "common/base/error.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/stack_text.hpp"

namespace tsuite {

TEST_CASE("two huge counts on a folded line cannot wrap the total", "[render]") {
  StackList stacks;
  CHECK_THROWS_AS(test::read_stacks("a 1 1\nb 1e300 1e300\n", stacks, true), Error);
}

}  // namespace tsuite
