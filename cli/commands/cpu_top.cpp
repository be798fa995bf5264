#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/profile_options.hpp"
#include "common/base/error.hpp"
#include "oncpu/top/screen.hpp"

namespace tsuite::cli {
namespace {

using namespace oncpu;

const std::vector<Format> formats = {Format::table, Format::json, Format::csv};
constexpr std::uint32_t default_frequency = 499;

void declare(Options& options) {
  options.flag("callers,g", "take call stacks: show Children, and each function's commonest callers");
  options.value("interval,I", "TIME", "the time that each screen covers (default 1s)");
  options.value("count,n", "N", "stop after this many screens");
  declare_profile_options(options, std::to_string(default_frequency));
  declare_live_options(options);
  declare_output_options(options, formats);
}

/// Shows each interval as it ends: on the whole terminal, or else as one snapshot after another.
class Top : public Observer {
 public:
  Top(const Arguments& arguments, const ProfileSettings& settings, std::int64_t screens,
      CommandSession& session, Output& output)
      : session_(session),
        output_(output),
        collector_(session.timeline(), settings.filter),
        view_{{output.format(), output.row_limit()}, settings.grouping, settings.ranking},
        callers_(arguments.has("callers")),
        screens_left_(screens) {
    if (output.is_terminal() && output.is_standard_output() && output.format() == Format::table &&
        Terminal::is_capable()) {
      // A command may want the keyboard for itself.
      keys_ = arguments.command.empty() ? "q: quit  space: pause" : "Ctrl-C: quit";
      terminal_.emplace(arguments.command.empty());
      draw();
    }
  }

  void on_event(const Event& event, const Thread* thread) override {
    collector_.on_event(event, thread);
    // A quiet machine still sends ticks.
    if (terminal_ && monotonic_now() >= next_look_) attend_to_terminal();
  }

  void on_window_end(Span interval) override {
    const Samples samples = collector_.take();
    // The scrap of an interval that is left at the end is worth showing only if it holds something.
    const bool scrap = shown_ && interval.length() < session_.timeline().scope().period;
    if (screens_left_ == 0 || (scrap && samples.total.samples == 0)) return;
    Report report = interval_report(samples, interval, view_, callers_);
    if (!terminal_) {
      output_.write_report(std::move(report), session_.timeline().summary(), true);
    } else if (!paused_) {
      table_ = std::move(report.tables.front());
      draw();
    }
    shown_ = true;
    if (--screens_left_ == 0) session_.stop();
  }

  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override { collector_.on_fold(folding); }

 private:
  void attend_to_terminal() {
    next_look_ = monotonic_now() + 10_ms;
    bool changed = terminal_->refresh();
    for (const char key : terminal_->keys()) {
      if (key == 'q' || key == 'Q') session_.stop();
      if (key == ' ') paused_ = !paused_;
      changed = true;
    }
    if (changed) draw();
  }

  void draw() {
    std::string status = paused_ ? "Paused  " + keys_ : keys_;
    for (const std::string& warning : session_.summary().warning_texts()) status += "  ! " + warning;
    terminal_->draw(
        screen_lines(table_, status, terminal_->size(), output_.row_limit(), output_.style().colour));
  }

  CommandSession& session_;
  Output& output_;
  SampleCollector collector_;
  ProfileView view_;
  bool callers_;
  std::int64_t screens_left_;
  std::optional<Terminal> terminal_;
  Nanos next_look_;
  std::string keys_;
  Table table_{.title = "Sampling..."};
  bool paused_ = false;
  bool shown_ = false;
};

int run(const Arguments& given) {
  Arguments arguments = given;
  if (!arguments.has("callers")) arguments.values.try_emplace("call-graph", std::vector<std::string>{"none"});
  ProfileSettings settings = read_profile_settings(arguments);
  if (!arguments.has("freq")) settings.sampling.frequency = default_frequency;
  const Nanos interval = arguments.duration("interval").value_or(1_s);
  if (interval < 100_ms) throw UsageError("--interval must be at least 100ms");
  const std::int64_t screens = arguments.integer("count", 1, INT64_MAX).value_or(INT64_MAX);

  Output output(output_settings(arguments, formats));
  CommandSession session(arguments,
                         {.wants = {Feature::cpu_samples},
                          .needs = {Feature::cpu_samples},
                          .always_live = true,
                          .prints_live = true,
                          .period = interval,
                          .sampling = settings.sampling},
                         &output);
  {
    Top top(arguments, settings, screens, session, output);
    session.play({&top});
  }
  return session.finish();
}

const Registration registration({
    .name = "cpu top",
    .summary = "Watch the hottest functions, live",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Shows the functions that used the CPU in the last second: [k] in the kernel, [.] in user space.\n"
        "q quits and space pauses. Into a pipe or a file, it prints one plain snapshot after another.",
    .examples = "tsuite cpu top\n"
                "tsuite cpu top -p 1234 -g  # with callers\n"
                "tsuite cpu top -C 2,3 --sort comm,symbol\n"
                "tsuite cpu top -e page-faults -I 5s\n"
                "tsuite cpu top -n 3 -E 10 > top.txt",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli
