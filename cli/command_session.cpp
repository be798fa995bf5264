#include "cli/command_session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/symbols/elf/source_lines.hpp"

namespace tsuite::cli {
namespace {

constexpr const char* default_recording = "tsuite.data";

/// The file to read; empty for a live trace.
std::string choose_input(const Arguments& arguments, const Plan& plan, const Scope& scope) {
  if (!plan.input.empty()) return plan.input;
  const bool timed = read_duration(arguments) || !arguments.command.empty();
  if (const auto input = arguments.text("input")) {
    if (input->empty()) throw UsageError("-i is empty", "give it a file, or - for standard input");
    if (arguments.has("follow")) {
      throw UsageError("--follow is for a live trace, and -i reads a file",
                       "give it to tsuite record; the file then holds those stacks");
    }
    if (!timed) return *input;
    throw UsageError("-i reads a file, so there is nothing to run or to time",
                     "leave out the duration or command; --time A,B picks a part of a file");
  }
  const bool asks_live = timed || arguments.has("all") || arguments.has("follow") ||
                         !scope.target.everything() || plan.always_live;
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

CaptureRequest capture_request(const Arguments& arguments, const Plan& plan, const Scope& scope,
                               const Output* output) {
  CaptureRequest request{.command = arguments.command,
                         .whole_machine = arguments.has("all"),
                         .duration = read_duration(arguments),
                         .buffer_size = arguments.size("buffer-size"),
                         .sampling = plan.sampling,
                         .kallsyms = arguments.text("kallsyms").value_or(""),
                         .symfs = arguments.text("symfs").value_or(""),
                         .command_line = arguments.command_line,
                         .follow = arguments.has("follow"),
                         .pace = plan.pace};
  if (request.buffer_size &&
      (*request.buffer_size < 4096 || *request.buffer_size > std::uint64_t{4} << 30U)) {
    throw UsageError("--buffer-size is out of range", "it takes from 4K to 4G, for each CPU");
  }
  if (const auto percent = arguments.number("budget", 0.1, 400)) request.budget = *percent / 100;
  if (output != nullptr)
    request.report_factor = output->format() == Format::json || output->format() == Format::html ? 16 : 3;
  request.divert_command_output = output != nullptr && output->is_standard_output() && !output->is_terminal();
  const bool targeted = !scope.target.everything() || (!request.command.empty() && !request.whole_machine);
  const CallGraph usual = targeted ? CallGraph::dwarf : CallGraph::frame_pointers;
  request.call_graph = read_call_graph(arguments).value_or(plan.whole_machine ? CallGraph::none : usual);
  return request;
}

std::string announcement(const CaptureRequest& request, const Plan& plan, const Target& target) {
  const bool whole_machine =
      target.everything() && (plan.whole_machine || request.whole_machine || request.command.empty());
  const std::string what = whole_machine ? "the whole machine" : "the target";
  if (request.duration) return fmt::format("tracing {} for {}", what, format_duration(*request.duration));
  if (request.command.empty()) return fmt::format("tracing {} until Ctrl-C", what);
  if (!whole_machine && target.everything())
    return fmt::format("tracing {} until it exits", request.command[0]);
  return fmt::format("tracing {} until {} exits", what, request.command[0]);
}

SessionRequest session_request(const Arguments& arguments, const Plan& plan, Output* output) {
  using enum SessionRequest::Recorded;
  SessionRequest request{
      .wants = plan.wants,
      .needs = plan.needs,
      .instead = plan.instead,
      .scope = read_scope(arguments),
      .recorded_scope = arguments.has("all") ? ignored : (plan.whole_machine ? unless_a_command : applies)};
  request.scope.period = plan.period;
  const std::string input = choose_input(arguments, plan, request.scope);
  if (input.empty()) {
    const CaptureRequest capture = capture_request(arguments, plan, request.scope, output);
    request.source = capture;
    request.on_start = [text = announcement(capture, plan, request.scope.target)] { inform(text); };
    if (output != nullptr && !plan.prints_live) output->hold();
  } else {
    request.source = FileRequest{input, arguments.text("kallsyms").value_or(""),
                                 arguments.text("symfs").value_or(""), plan.describe_other, plan.counted};
  }
  // A progress line would break into what the traced command, or a report that streams, is printing.
  if (!plan.prints_live && arguments.command.empty())
    request.on_progress = ProgressLine(input.empty() ? "tracing" : "reading");
  return request;
}

}  // namespace

CommandSession::CommandSession(const Arguments& arguments, const Plan& plan, Output* output)
    : CommandSession(arguments, redact_if_asked(arguments, session_request(arguments, plan, output)),
                     output) {}

CommandSession::CommandSession(const Arguments& arguments, PreparedRequest prepared, Output* output)
    : Session(std::move(prepared.request)),
      earlier_status_(prepared.command_status),
      output_(output),
      symfs_(arguments.text("symfs").value_or("")) {
  if (output != nullptr && info().pid_namespace) output->expect_host_ids();
}

CommandSession::~CommandSession() { ProgressLine::clear(); }

ReportStyle CommandSession::report_style() {
  ReportStyle style = output_ != nullptr ? output_->report_style() : ReportStyle();
  style.find_lines = line_finder(catalog(), symfs_);
  return style;
}

void CommandSession::play(std::initializer_list<Observer*> observers,
                          const std::function<bool()>& found_target) {
  try {
    Session::play(observers, found_target);
    ProgressLine::clear();
  } catch (const OutputClosed&) {
    throw;
  } catch (const Error&) {
    warn(summary().warnings);
    throw;
  }
}

int CommandSession::finish(Report report) {
  const std::vector<Warning> own = report.warnings;
  ProgressLine::clear();
  try {
    output_->write_report(std::move(report), summary());
    told_cost_ = output_->format() == Format::table || output_->format() == Format::json;
  } catch (const OutputClosed&) {
    // What `head` has shown is still subject to the warnings.
    return finish(own);
  }
  return finish(own);
}

int CommandSession::finish(const std::vector<Warning>& warnings) {
  ProgressLine::clear();
  if (output_ != nullptr && output_->pending()) output_->flush();
  const TraceSummary trace = summary();
  warn(trace.warnings);
  warn(warnings);
  if (trace.cost && !told_cost_) inform("the trace cost " + trace.cost->text());
  return live() ? command_status() : earlier_status_;
}

}  // namespace tsuite::cli
