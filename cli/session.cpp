#include "cli/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/capture/live_source.hpp"
#include "common/event/read_ahead.hpp"
#include "common/linux/cgroups.hpp"
#include "common/timeline/doubt_ledger.hpp"
#include "session/checks.hpp"
#include "session/open_trace.hpp"

namespace tsuite::cli {
namespace {

constexpr const char* default_recording = "tsuite.data";

/// The file to read; empty for a live trace.
std::string choose_input(const Arguments& arguments, const Plan& plan, const Scope& scope) {
  if (!plan.input.empty()) return plan.input;
  const bool timed = read_duration(arguments) || !arguments.command.empty();
  if (const auto input = arguments.text("input")) {
    if (input->empty()) throw UsageError("-i is empty", "give it a file, or - for standard input");
    if (!timed) return *input;
    throw UsageError("-i reads a file, so there is nothing to run or to time",
                     "leave out the duration or command; --time A,B picks a part of a file");
  }
  const bool asks_live = timed || arguments.has("all") || !scope.target.everything() || plan.always_live;
  if (plan.never_live ||
      ((!asks_live || (arguments.has("time") && !timed)) && path_exists(default_recording))) {
    inform(fmt::format("reading ./{}", default_recording));
    return default_recording;
  }
  if (arguments.has("time")) {
    throw UsageError("--time picks a part of a recording, and this would be a live trace",
                     "name the file with -i");
  }
  return "";
}

bool wants_stacks(Features wants) {
  return wants.has(Feature::switch_stacks) || wants.has(Feature::waker_stacks) || wants.has(Feature::calls) ||
         wants.has(Feature::kernel_locks) || wants.has(Feature::cpu_samples);
}

CaptureRequest capture_request(const Arguments& arguments, const Plan& plan, const Scope& scope,
                               const Output* output) {
  CaptureRequest request{.wants = {},
                         .needs = plan.needs,
                         .target = scope.target,
                         .command = arguments.command,
                         .whole_machine = arguments.has("all"),
                         .duration = read_duration(arguments),
                         .buffer_size = arguments.size("buffer-size"),
                         .sampling = plan.sampling,
                         .kallsyms = arguments.text("kallsyms").value_or(""),
                         .symfs = arguments.text("symfs").value_or(""),
                         .command_line = arguments.command_line};
  request.wants.bits = plan.wants.bits | plan.needs.bits;
  if (request.buffer_size &&
      (*request.buffer_size < 4096 || *request.buffer_size > std::uint64_t{4} << 30U)) {
    throw UsageError("--buffer-size is out of range", "it takes from 4K to 4G, for each CPU");
  }
  request.divert_command_output = output != nullptr && output->is_standard_output() && !output->is_terminal();
  const bool targeted = !scope.target.everything() || (!request.command.empty() && !request.whole_machine);
  const CallGraph usual = targeted ? CallGraph::dwarf : CallGraph::frame_pointers;
  request.call_graph = read_call_graph(arguments).value_or(plan.whole_machine ? CallGraph::none : usual);
  return request;
}

std::string announcement(const CaptureRequest& request, bool whole_machine) {
  const std::string what = whole_machine ? "the whole machine" : "the target";
  if (request.duration) return fmt::format("tracing {} for {}", what, format_duration(*request.duration));
  if (request.command.empty()) return fmt::format("tracing {} until Ctrl-C", what);
  if (!whole_machine && request.target.everything())
    return fmt::format("tracing {} until it exits", request.command[0]);
  return fmt::format("tracing {} until {} exits", what, request.command[0]);
}

}  // namespace

struct Session::State {
  State(const Plan& chosen, Output* destination, bool with_progress)
      : plan(chosen), output(destination), progress(with_progress) {}

  Plan plan;
  Output* output;
  Catalog catalog;
  std::unique_ptr<Source> source;
  LiveSource* live = nullptr;
  std::optional<Timeline> timeline;
  /// A file's first events, which are read early, since its target is known only then.
  std::optional<std::span<const Event>> first_events;
  DoubtLedger doubts;  // of events that went to the command rather than the timeline
  ProgressLine progress;
  std::uint64_t events = 0;
  Nanos started = monotonic_now();
  bool stopped = false;
  bool played = false;

  std::span<const Event> next() {
    if (stopped) return {};
    const std::span<const Event> batch = first_events ? *first_events : source->next();
    first_events.reset();
    events += batch.size();
    if (batch.empty()) {
      ProgressLine::clear();
    } else if (progress.due()) {
      const double share = source->progress();
      progress.show(fmt::format("{} {:.0f} s, {} events{}", live != nullptr ? "tracing:" : "reading:",
                                (monotonic_now() - started).seconds(), events,
                                share < 0 ? "" : fmt::format(", {:.0f}%", share * 100)));
    }
    return batch;
  }

  std::vector<Warning> warnings() const {
    if (played) return timeline->summary().warnings;
    TraceSummary summary;
    doubts.write_to(summary, source->info());
    return summary.warnings;
  }
};

Session::Session(const Arguments& arguments, const Plan& plan, Output* output)
    // A progress line would break into what the traced command, or a report that streams, is printing.
    : state_(std::make_unique<State>(plan, output, !plan.prints_live && arguments.command.empty())) {
  State& state = *state_;
  Scope scope = read_scope(arguments);
  scope.period = plan.period;
  const std::string input = choose_input(arguments, plan, scope);
  const auto recorded_target = [&] {
    const bool ignored = arguments.has("all") || (plan.whole_machine && info().target_is_command);
    return ignored ? Target() : info().target;
  };

  if (input.empty()) {
    const CaptureRequest request = capture_request(arguments, plan, scope, output);
    if (output != nullptr && !plan.prints_live) output->hold();
    const bool whole_machine =
        scope.target.everything() && (plan.whole_machine || request.whole_machine || request.command.empty());
    auto live_source = std::make_unique<LiveSource>(request, state.catalog);
    state.live = live_source.get();
    state.source = std::move(live_source);
    check_features(info(), plan.needs);
    state.live->start([&] { inform(announcement(request, whole_machine)); });
    scope.target = recorded_target();
  } else {
    const ReadOptions options{.kallsyms = arguments.text("kallsyms").value_or(""),
                              .symfs = arguments.text("symfs").value_or(""),
                              .stacks = wants_stacks(plan.wants) || wants_stacks(plan.needs),
                              .describe_other = plan.describe_other};
    state.source = open_trace(input, options, state.catalog);
    // Only a file on disk can tell its progress, and only that is sure not to keep its reader waiting.
    if (state.source->progress() >= 0) state.source = read_ahead(std::move(state.source));
    state.first_events = state.source->next();
    for (std::string& cgroup : scope.target.cgroups) cgroup = plain_cgroup_path(cgroup);
    if (scope.target.everything()) scope.target = recorded_target();
    if (scope.cpus.empty() && !arguments.has("all")) scope.cpus = info().shown_cpus;
  }
  state.timeline.emplace(info(), state.catalog, std::move(scope));
}

Session::~Session() = default;

Catalog& Session::catalog() { return state_->catalog; }

const TraceInfo& Session::info() const { return state_->source->info(); }

Timeline& Session::timeline() { return *state_->timeline; }

bool Session::live() const { return state_->live != nullptr; }

void Session::play(std::initializer_list<Observer*> observers) {
  state_->played = true;
  for (Observer* observer : observers) timeline().add(*observer);
  for (auto batch = state_->next(); !batch.empty(); batch = state_->next()) timeline().feed(batch);
  try {
    check_features(info(), state_->plan.needs);
    timeline().finish();
    check_scope(timeline());
  } catch (const Error&) {
    // They may be the reason.
    for (const std::string& text : warning_texts()) inform("warning: " + text);
    throw;
  }
}

std::span<const Event> Session::next() {
  const std::span<const Event> batch = state_->next();
  for (const Event& event : batch) {
    if (const Lost* lost = event.as<Lost>()) state_->doubts.add(*lost);
    if (const Doubt* doubt = event.as<Doubt>()) state_->doubts.add(*doubt, catalog());
  }
  return batch;
}

void Session::stop() {
  if (live()) {
    state_->live->stop();
  } else {
    state_->stopped = true;
  }
}

std::vector<std::string> Session::warning_texts() const {
  std::vector<std::string> texts;
  for (const Warning& warning : state_->warnings()) texts.push_back(warning.text());
  return texts;
}

int Session::finish(Report report) {
  const std::vector<Warning> own = report.warnings;
  TraceSummary summary = timeline().summary();
  if (!state_->played && summary.warnings.empty()) state_->doubts.write_to(summary, info());
  ProgressLine::clear();
  try {
    state_->output->write_report(std::move(report), summary);
  } catch (const OutputClosed&) {
    // What `head` has shown is still subject to the warnings.
    return finish(own);
  }
  return finish(own);
}

int Session::finish(const std::vector<Warning>& warnings) {
  if (state_->output != nullptr && state_->output->pending()) state_->output->flush();
  for (const std::string& text : warning_texts()) inform("warning: " + text);
  for (const Warning& warning : warnings) inform("warning: " + warning.text());
  return live() ? state_->live->command_status() : 0;
}

}  // namespace tsuite::cli
