#include "cli/redaction.hpp"

#include <fmt/core.h>

#include "cli/messages.hpp"
#include "cli/record/input.hpp"
#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "redact/filter.hpp"
#include "session/open_trace.hpp"
#include "why/report/cause_lines.hpp"

namespace tsuite::cli {
namespace {

constexpr std::size_t most_names_told = 60;
constexpr const char* spool_advice = "point TMPDIR at a folder with room";

/// A recording without a name, so no crash leaves it behind.
class Spool {
 public:
  Spool() : file_(temporary_file()) {
    if (!file_) throw errno_error("cannot make a temporary file for --redact", spool_advice);
  }

  /// Returns the exit status of a traced command.
  int fill(SessionRequest request, std::uint64_t max_size) {
    Session session(std::move(request));
    std::span<const Event> events = session.next();
    TraceInfo info = info_to_record(session);
    const auto sink = [&](std::string_view bytes) {
      if (!write_all(file_.get(), bytes))
        throw errno_error("cannot keep the trace for --redact", spool_advice);
    };
    recording::Writer writer(sink, info, session.catalog(), max_size);
    for (bool stopped = false; !events.empty(); events = session.next(), info = info_to_record(session)) {
      writer.add(events);
      if (writer.full() && !std::exchange(stopped, true)) session.stop();
    }
    writer.finish();
    ProgressLine::clear();
    if (writer.full()) inform("stopped early: the recording has reached its size limit");
    if (const auto cost = session.summary().cost) inform("the trace cost " + cost->text());
    return session.command_status();
  }

  std::unique_ptr<Source> read(Catalog& catalog) const {
    return open_trace(fmt::format("/proc/self/fd/{}", file_.get()), {}, catalog);
  }

 private:
  Fd file_;
};

void tell(const redact::Disclosure& disclosure) {
  if (disclosure.threads.empty())
    return inform("--redact keeps no thread's name, as there is no target; name one with -p or --comm");
  std::set<std::string_view> stems;
  for (const std::string& name : disclosure.threads) stems.insert(why::name_stem(name));
  std::vector<std::string> names(stems.begin(), stems.end());
  names.resize(std::min(names.size(), most_names_told));
  const std::size_t rest = stems.size() - names.size();
  inform(fmt::format("--redact keeps the names and functions of {}{}", join(names, ", "),
                     rest == 0 ? "" : fmt::format(" and {} more", rest)));
}

}  // namespace

void declare_redact_option(Options& options) {
  options.flag("redact", "hide paths, addresses, command lines and uninvolved threads' names");
}

PreparedRequest redact_if_asked(const Arguments& arguments, SessionRequest request) {
  if (!arguments.has("redact")) return {std::move(request)};
  if (arguments.has("last") || request.scope.period > 0_ns) {
    throw UsageError("--redact needs the whole trace first, and this would write as it goes",
                     "record, and then run: tsuite record -i FILE --redact -o SAFE");
  }
  const auto spool = std::make_shared<Spool>();
  const int status = spool->fill(request, arguments.size("max-size").value_or(UINT64_MAX));
  const SourceFactory real = [spool](Catalog& catalog) { return spool->read(catalog); };

  // The target is now the recording's own.
  request.scope.target = {};
  const bool whole_machine = request.recorded_scope == SessionRequest::Recorded::ignored;
  Session session(
      {.source = real,
       .scope = request.scope,
       .recorded_scope = whole_machine ? request.recorded_scope : SessionRequest::Recorded::applies});
  redact::Survey survey(session.timeline());
  session.play({});
  const redact::Disclosure disclosure = survey.result();
  tell(disclosure);

  request.source = SourceFactory([real, disclosure](Catalog& catalog) {
    // One for the process, so that a stand-in means the same in a run and in its baseline.
    static redact::StandIns stand_ins;
    return redact::redacted(real, disclosure, stand_ins, catalog);
  });
  return {std::move(request), status};
}

}  // namespace tsuite::cli
