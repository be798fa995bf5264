// --redact. Whose names stay is known only at a trace's end, so the trace is kept aside and read again.
#pragma once

#include "cli/options.hpp"
#include "session/session.hpp"

namespace tsuite::cli {

/// In the group that was declared last.
void declare_redact_option(Options& options);

/// A request, and the exit status of any traced command that has already been run for it.
struct PreparedRequest {
  SessionRequest request;
  int command_status = 0;
};

/// With --redact, takes the whole trace now, and asks for its redacted events instead.
PreparedRequest redact_if_asked(const Arguments& arguments, SessionRequest request);

}  // namespace tsuite::cli
