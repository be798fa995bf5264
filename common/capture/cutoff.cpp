#include "common/capture/cutoff.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

namespace tsuite {
namespace {

/// The decoding thread gets this long to end the trace itself, as only it can take the closing readings.
constexpr Nanos grace = 250_ms;

bool readable(int fd) {
  pollfd watched{fd, POLLIN, 0};
  return fd >= 0 && poll(&watched, 1, 0) > 0;
}

}  // namespace

Cutoff::Cutoff(const Kernel& kernel, TraceInstance* instance, std::function<void()> close)
    : kernel_(kernel), instance_(instance), close_(std::move(close)) {}

void Cutoff::arm(const Ends& ends) {
  const std::lock_guard lock(mutex_);
  ends_ = ends;
}

std::optional<Nanos> Cutoff::disarm() {
  const std::lock_guard lock(mutex_);
  ends_.reset();
  return reached_ ? due_since_ : std::nullopt;
}

bool Cutoff::reached() {
  const std::lock_guard lock(mutex_);
  if (!ends_) return reached_;
  const Nanos now = kernel_.now();
  if (!due_since_ &&
      (now >= ends_->deadline || ends_->signals->received() || readable(ends_->command_exit_fd)))
    due_since_ = std::min(now, ends_->deadline);
  if (!due_since_ || now - *due_since_ < grace) return false;
  if (instance_ != nullptr) instance_->set_tracing(false);
  return reached_ = true;
}

}  // namespace tsuite
