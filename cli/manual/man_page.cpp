#include <fmt/core.h>

#include <algorithm>

#include "cli/manual/manual.hpp"
#include "common/base/strings.hpp"

namespace tsuite::cli {
namespace {

constexpr std::string_view opening = R"(.TH TSUITE 1 2026-12-25 "tsuite" "User Commands"
.nh
.ad l
.SH NAME
tsuite \- why was this thread not running, and whose fault was it?
.SH SYNOPSIS
.B tsuite
.I COMMAND
.RI [ OPTIONS ]
.RI [ SECONDS ]
.RB [ \-\-
.IR "PROGRAM ARGUMENTS" ]
.br
.B tsuite \-\-version
.SH DESCRIPTION
.B tsuite
traces the Linux scheduler, locks and block I/O, and reports where threads spend their time off and on the CPU.
Each report runs on the live kernel, which needs root, or on a file:
its own recordings, perf.data, trace.dat and text traces.
.PP
Given no file, target, duration or program, a report reads
.I ./tsuite.data
if there is one, and otherwise traces the whole machine until Ctrl-C.
Reports go to standard output, and progress and warnings to standard error.
)";

constexpr std::string_view closing = R"(.SH EXIT STATUS
0 for success, 1 for a failure, and 2 for wrong usage.
If a traced program fails, the report is still written and the program's status is passed on.
.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off.
.TP
.B TMPDIR
Where temporary files go, in place of /var/tmp.
.SH FILES
.TP
.I ./tsuite.data
The recording that is written and read by default.
The one before it is kept as
.IR tsuite.data.old .
.SH SEE ALSO
.BR perf (1),
.BR trace\-cmd (1),
and the pages in
.I share/doc/tsuite
under the installation's prefix.
)";

/// One line of text as roff must have it.
std::string roff(std::string_view line) {
  std::string text = line.starts_with('.') ? "\\&" : "";
  for (const char letter : line) {
    switch (letter) {
      case '\\': text += "\\e"; break;
      case '-': text += "\\-"; break;
      case '\'': text += "\\(aq"; break;
      case '`': text += "\\(ga"; break;
      default: text += letter;
    }
  }
  return text;
}

/// Blank lines part paragraphs, and indented ones keep their layout.
std::string paragraphs(std::string_view description) {
  std::string text;
  for (std::string_view rest = trim(description); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.empty()) {
      text += ".PP\n";
    } else {
      text += line.starts_with(' ') ? fmt::format(".nf\n{}\n.fi\n", roff(line)) : roff(line) + "\n";
    }
  }
  return text;
}

std::string option_entry(const Options::Option& option) {
  const std::string letter = option.letter == 0 ? "" : fmt::format("\\fB\\-{}\\fR, ", option.letter);
  const std::string value =
      option.value_name.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(option.value_name));
  return fmt::format(".TP\n{}\\fB\\-\\-{}\\fR{}\n{}\n", letter, roff(option.name), value, roff(option.help));
}

std::string command_section(const Command& command) {
  std::string text = fmt::format(".SS \"tsuite {}\"\n\\fBtsuite {}\\fR {}\n.PP\n{}", command.name,
                                 command.name, roff(command.usage), paragraphs(command.description));
  for (const Options::Option& option : options_of(command)) text += option_entry(option);
  text += ".PP\nExamples:\n.RS 4\n";
  for (const std::string_view example : split(command.examples, '\n'))
    text += roff(trim(example)) + "\n.br\n";
  return text.erase(text.rfind(".br\n")) + ".RE\n";
}

}  // namespace

std::vector<Options::Option> options_of(const Command& command) {
  Options options;
  command.declare(options);
  options.flag("help,h", "show this help");
  return options.all();
}

std::string man_page() {
  std::string text(opening);
  text += ".SH COMMANDS\n";
  for (const Command& command : commands()) {
    text += fmt::format(".TP 18\n.B {}\n{}\n", command.name, roff(command.summary));
  }
  text += ".SH EACH COMMAND\n";
  for (const Command& command : commands()) text += command_section(command);
  return text.append(closing);
}

}  // namespace tsuite::cli
