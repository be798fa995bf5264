// The user's command, held back until tracing is ready for its first instruction.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

/// Create it before starting threads, and before changing limits or priority, which the command would
/// inherit.
class ChildCommand {
 public:
  /// With `divert_output`, the command's standard output goes to standard error.
  ChildCommand(const std::vector<std::string>& words, bool divert_output);
  /// Ends the command if it still runs.
  ~ChildCommand();
  ChildCommand(const ChildCommand&) = delete;
  ChildCommand& operator=(const ChildCommand&) = delete;

  LocalTid pid() const { return pid_; }
  /// Lets it go, and returns the moment just before its exec. Throws if it cannot be run.
  /// `earlier_delay` gets the time that it had spent on run queues by then.
  Nanos start(Nanos* earlier_delay = nullptr);
  /// Readable once it has exited; -1 on kernels before 5.3.
  int exit_fd() const { return exit_fd_.get(); }
  /// As a shell gives it; nothing while it runs.
  std::optional<int> status();
  /// Sends SIGTERM to it and its descendants, and SIGKILL to it if it is still there after three seconds.
  void terminate();

 private:
  std::string program_;
  LocalTid pid_ = LocalTid::none;
  Fd gate_;
  Fd news_;
  Fd exit_fd_;
  std::optional<int> status_;
};

}  // namespace tsuite
