// Keeps a live trace that goes on for days from growing.
#pragma once

#include <cstdint>
#include <optional>

#include "session/session.hpp"

namespace tsuite {

/// Says, from the process's size after each period, when one trace should give way to the next.
class GrowthRule {
 public:
  /// Without an `allowance` of growth, it is 16 MiB or a quarter of the starting size, whichever is more.
  explicit GrowthRule(std::optional<std::uint64_t> allowance) : allowance_(allowance) {}

  /// After it has said yes, the next call is about a new trace.
  bool ends_trace(std::uint64_t size);

 private:
  bool has_grown(std::uint64_t from, std::uint64_t to) const;
  void weigh_start();

  struct Trace {
    std::uint64_t starting_size = 0;
    std::uint64_t periods = 0;
    int periods_over = 0;
    std::optional<std::uint64_t> last_period;
  };

  std::optional<std::uint64_t> allowance_;
  Trace trace_;
  std::optional<std::uint64_t> usual_size_;  // at the start of a trace
  std::size_t large_starts_ = 0;             // the traces in a row that were ended for starting large
};

/// The catalog and the symbols keep all that they have met, and ids into them are everywhere. So a session
/// with periods is ended once the process has grown, for its owner to start another.
class Renewal final : public Observer {
 public:
  /// The rule lasts from one session to the next.
  Renewal(Session& session, GrowthRule& rule) : session_(session), rule_(rule) {}

  /// Whether it ended the session.
  bool due() const { return due_; }

  void on_window_end(Span window) override;
  Dead dead_threads() const override { return Dead::forgotten; }

 private:
  Session& session_;
  GrowthRule& rule_;
  Nanos next_release_;
  bool due_ = false;
};

/// This process's resident memory; 0 if /proc does not tell.
std::uint64_t resident_bytes();

}  // namespace tsuite
