// A process that tidies up after its owner dies, however that happens.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "common/base/file.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

class Watchdog {
 public:
  /// `tidy` runs in `folder`, with no descriptor open, and not at all if this object is destroyed first.
  /// Make it before starting threads. Throws Error.
  Watchdog(const std::string& folder, const std::function<void()>& tidy);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  LocalTid pid() const { return LocalTid{pid_}; }

 private:
  pid_t pid_ = -1;
  Fd lifeline_;
};

}  // namespace tsuite
