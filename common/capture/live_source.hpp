// The running kernel as a source of events.
#pragma once

#include <functional>
#include <memory>

#include "common/capture/request.hpp"
#include "common/event/catalog.hpp"

namespace tsuite {

/// Use it from the main thread, before any other is started. It stops at SIGINT, SIGTERM and SIGHUP, and
/// leaves nothing in the kernel once it is destroyed.
class LiveSource : public Source {
 public:
  /// Prepares everything, so that info() is complete. Throws an Error that names the obstacle.
  LiveSource(const CaptureRequest& request, Catalog& catalog);
  ~LiveSource() override;

  /// Opens the window, and lets the command run. `announce` is called once nothing can be missed.
  void start(const std::function<void()>& announce);
  /// Closes the window. What is already captured still arrives.
  void stop();

  const TraceInfo& info() const override;
  /// Blocks for a tenth of a second at most, unless the machine is overloaded.
  std::span<const Event> next() override;
  double progress() const override;

  /// The exit status of a command that ended by itself, and otherwise 0.
  int command_status() const;

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace tsuite
