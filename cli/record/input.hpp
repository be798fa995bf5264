// The events of a session, on their way into a recording.
#pragma once

#include <optional>
#include <string>

#include "cli/record/settings.hpp"
#include "common/recording/writer.hpp"

namespace tsuite::cli {

/// The source's, with the target and CPUs that the options name.
TraceInfo info_to_record(Session& session);

class RecordingInput {
 public:
  /// A live trace starts here. `to_stream` keeps a traced command's output out of the recording.
  RecordingInput(const Arguments& arguments, const RecordSettings& settings, bool to_stream);

  CommandSession& session() { return *session_; }
  /// Brought up to date by next().
  const TraceInfo& info() const { return info_; }
  /// The next events; none at the end.
  std::span<const Event> next();
  /// True once for a SIGUSR2, when the events, which run a little late, have caught up with it.
  bool take_request();

  /// "wrote tsuite.data: 1.00 s, 5210 events, 18.2 KiB", with the counter behind any samples.
  std::string describe(const std::string& name, const recording::Contents& contents, std::uint64_t size);

 private:
  std::optional<Output> standard_output_;
  std::optional<CommandSession> session_;
  TraceInfo info_;
  Nanos reached_;
  bool feeds_timeline_;
  Sampling sampling_;
  NameId counter_ = NameId::none;
};

}  // namespace tsuite::cli
