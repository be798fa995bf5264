#include <algorithm>

#include "cli/command.hpp"
#include "cli/profile_options.hpp"
#include "cli/screens.hpp"
#include "common/base/error.hpp"
#include "oncpu/top/screen.hpp"

namespace tsuite::cli::cpu_top_command {
namespace {

using namespace oncpu;

const std::vector<Format> formats = {Format::table, Format::json, Format::csv};
constexpr std::uint32_t default_frequency = 499;
constexpr Nanos usual_interval = 1_s;

void declare(Options& options) {
  options.flag("callers,g", "take call stacks: show Children, and each function's commonest callers");
  declare_screen_options(options, usual_interval);
  declare_profile_options(options, std::to_string(default_frequency));
  declare_live_options(options);
  declare_output_options(options, formats);
}

/// Shows each interval as it ends.
class Top : public Observer {
 public:
  Top(const Arguments& arguments, const ProfileSettings& settings, std::int64_t count,
      CommandSession& session, Output& output)
      : period_(session.timeline().scope().period),
        collector_(session.timeline(), settings.filter),
        view_{{output.format(), output.row_limit()}, settings.grouping, settings.ranking},
        callers_(arguments.has("callers")),
        sources_(session.catalog(), ""),
        left_(count),
        screens_(arguments, session, output, left_, "Sampling...",
                 [this](std::size_t row) { return function_page(*shown_, rows_[row], sources_); }) {}

  void on_event(const Event& event, const Thread* thread) override {
    collector_.on_event(event, thread);
    screens_.on_event(event, thread);
  }

  void on_window_end(Span interval) override {
    Samples samples = collector_.take();
    // The scrap of an interval that is left at the end is worth showing only if it holds something.
    const bool scrap = shown_ && interval.length() < period_;
    if (!screens_.takes_more() || (scrap && samples.total.samples == 0)) return;
    shown_ = std::move(samples);
    if (screens_.on_terminal()) rows_ = hot_spots(*shown_, view_.grouping, view_.ranking);
    std::vector<std::string> names;
    std::ranges::transform(rows_, std::back_inserter(names), row_name);
    screens_.show(interval_report(*shown_, interval, view_, callers_), std::move(names));
  }

  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override { collector_.on_fold(folding); }

 private:
  Nanos period_;
  SampleCollector collector_;
  ProfileView view_;
  bool callers_;
  SourceLines sources_;
  std::optional<Samples> shown_;
  std::vector<HotSpot> rows_;
  std::int64_t left_;
  Screens screens_;
};

int run(const Arguments& given) {
  Arguments arguments = given;
  if (!arguments.has("callers")) arguments.values.try_emplace("call-graph", std::vector<std::string>{"none"});
  ProfileSettings settings = read_profile_settings(arguments);
  if (!arguments.has("freq")) settings.sampling.frequency = default_frequency;
  if (!settings.other_filters.empty())
    throw UsageError("cpu top shows one counter", "give -e once; tsuite cpu report takes several");
  const Nanos interval = read_screen_interval(arguments, usual_interval);
  const std::int64_t screens = read_screen_count(arguments);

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
        "The arrows pick one, and Enter opens its callers and its hottest lines and instructions.\n"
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
}  // namespace tsuite::cli::cpu_top_command
