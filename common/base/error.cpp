#include "common/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace tsuite {

Error errno_error(const std::string& action, std::string hint) {
  const int number = errno;
  return Error(action + ": " + std::generic_category().message(number), std::move(hint));
}

}  // namespace tsuite
