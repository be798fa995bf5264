#include "common/base/linking.hpp"

namespace tsuite {

bool is_static_build() { return true; }

}  // namespace tsuite
