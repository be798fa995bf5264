// Keeps a live trace that goes on for days from growing.
#pragma once

#include <cstdint>
#include <optional>

#include "session/session.hpp"

namespace tsuite {

/// The catalog and the symbols keep all that they have met, and ids into them are everywhere. So a session
/// with periods is ended once the process has grown, for its owner to start another.
class Renewal final : public Observer {
 public:
  /// Without an `allowance` of growth, it is 16 MiB or a quarter of the starting size, whichever is more.
  Renewal(Session& session, std::optional<std::uint64_t> allowance)
      : session_(session), allowance_(allowance) {}

  /// Whether it ended the session.
  bool due() const { return due_; }

  void on_window_end(Span window) override;
  Dead dead_threads() const override { return Dead::forgotten; }

 private:
  Session& session_;
  std::optional<std::uint64_t> allowance_;
  std::uint64_t starting_size_ = 0;
  Nanos next_release_;
  int periods_ = 0;
  int periods_over_ = 0;
  bool due_ = false;
};

/// This process's resident memory; 0 if /proc does not tell.
std::uint64_t resident_bytes();

}  // namespace tsuite
