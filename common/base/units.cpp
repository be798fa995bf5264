#include "common/base/units.hpp"

#include <ctime>

namespace tsuite {

Nanos monotonic_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1_s * now.tv_sec + Nanos(now.tv_nsec);
}

}  // namespace tsuite
