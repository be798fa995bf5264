// What `top` and `cpu top` share: a screen for each period, or else one snapshot after another.
#pragma once

#include <optional>
#include <string>

#include "cli/command_session.hpp"
#include "common/render/terminal/browser.hpp"

namespace tsuite::cli {

/// -I and -n.
void declare_screen_options(Options& options, Nanos usual_interval);
Nanos read_screen_interval(const Arguments& arguments, Nanos usual);

/// Add it to the session's timeline. It stops the session when the user quits, or the screens are used up.
class Screens final : public Observer {
 public:
  /// `left` counts down from -n, and may outlast the session.
  Screens(const Arguments& arguments, CommandSession& session, Output& output, std::int64_t& left,
          std::string first_title, Browser::Opener open);

  /// False while the user is looking at an earlier period.
  bool takes_more() const { return left_ > 0 && !(browser_ && browser_->frozen()); }
  bool on_terminal() const { return browser_.has_value(); }
  /// `names` are for Browser::show().
  void show(Report report, std::vector<std::string> names);

  // A quiet machine still sends ticks.
  void on_event(const Event& event, const Thread* thread) override;
  Dead dead_threads() const override { return Dead::forgotten; }

 private:
  CommandSession& session_;
  Output& output_;
  std::int64_t& left_;
  std::optional<Browser> browser_;
};

inline std::int64_t read_screen_count(const Arguments& arguments) {
  return arguments.integer("count", 1, INT64_MAX).value_or(INT64_MAX);
}

}  // namespace tsuite::cli
