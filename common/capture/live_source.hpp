// The running kernel as a source of events.
#pragma once

#include <functional>
#include <memory>

#include "common/capture/request.hpp"
#include "common/event/catalog.hpp"
#include "common/event/summary.hpp"

namespace tsuite {

/// next() blocks for half a second at most, unless the machine is overloaded.
class LiveSource : public Source {
 public:
  /// Opens the window, and lets the command run. `announce` is called once nothing can be missed.
  virtual void start(const std::function<void()>& announce) = 0;
  /// Closes the window. What is already captured still arrives.
  virtual void stop() = 0;
  /// The exit status of a command that ended by itself, and otherwise 0.
  virtual int command_status() const = 0;
  virtual TraceCost cost() const = 0;
};

/// Prepares everything, so that info() is complete. Throws an Error that names the obstacle.
/// Use it from the main thread, before any other is started. It stops at SIGINT, SIGTERM and SIGHUP, and
/// leaves nothing in the kernel once it is destroyed.
std::unique_ptr<LiveSource> open_live_source(const CaptureRequest& request, Catalog& catalog);

}  // namespace tsuite
