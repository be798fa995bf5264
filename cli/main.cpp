#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <exception>
#include <new>
#include <string_view>

#include "cli/command.hpp"
#include "cli/messages.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/linking.hpp"
#include "common/base/strings.hpp"
#include "common/linux/signals.hpp"

namespace tsuite::cli {
namespace {

int print(const std::string& text) { return write_all(STDOUT_FILENO, text) ? 0 : 1; }

/// The commands whose names begin with `prefix`.
std::string command_list(const std::string& prefix) {
  std::string text;
  for (const Command& command : commands()) {
    if (command.name.starts_with(prefix)) text += fmt::format("  {:<17}{}\n", command.name, command.summary);
  }
  return text;
}

std::string overview(const std::string& group) {
  return fmt::format(
      "tsuite: why was this thread not running, and whose fault was it?\n\n"
      "Usage: tsuite {0}COMMAND [OPTIONS] [-- PROGRAM ARGUMENTS]\n\nCommands:\n{1}\n"
      "Examples:\n"
      "  sudo tsuite why -p 812 -d 5              # where a process's time went, and what was behind it\n"
      "  sudo tsuite sched latency -d 5           # who waits for a CPU\n"
      "  sudo tsuite lock report -a -d 5          # which locks are contended\n"
      "  sudo tsuite offcpu -p 812 -d 5 -o off.svg\n\n"
      "tsuite {0}COMMAND --help describes each, and tsuite --version gives the version.\n",
      group, command_list(group));
}

std::string command_help(const Command& command, const Options& options) {
  std::string examples;
  for (const std::string_view line : split(command.examples, '\n'))
    examples += fmt::format("  {}\n", trim(line));
  return fmt::format("Usage: tsuite {} {}\n\n{}\n{}\nExamples:\n{}", command.name, command.usage,
                     trim(command.description), options.help(), examples);
}

int run_command(const Command& command, const std::vector<std::string>& words,
                const std::string& command_line) {
  Options options;
  command.declare(options);
  options.flag("help,h", "show this help");
  std::string advice;
  try {
    Arguments arguments = options.parse(words);
    if (arguments.has("help")) return print(command_help(command, options));
    arguments.command_line = command_line;
    advice = arguments.advice;
    return command.run(arguments);
  } catch (const UsageError& error) {
    std::string hint =
        error.hint().empty() ? fmt::format("see: tsuite {} --help", command.name) : error.hint();
    if (!advice.empty() && advice != hint) hint += "; " + advice;
    throw UsageError(error.what(), hint);
  }
}

int dispatch(std::vector<std::string> words) {
  const std::string command_line = "tsuite " + join(words, " ");
  if (!words.empty() && (words[0] == "--version" || words[0] == "version"))
    return print(fmt::format("tsuite " TSUITE_VERSION "\n{}",
                             is_static_build() ? "static: without debuginfod and monitor --push\n" : ""));
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  for (const Command& command : commands()) {
    const std::vector<std::string_view> name = split(command.name, ' ');
    if (words.size() >= name.size() && std::equal(name.begin(), name.end(), words.begin())) {
      return run_command(command, {words.begin() + std::ssize(name), words.end()}, command_line);
    }
  }
  const std::string group = !words.empty() && !command_list(words[0] + " ").empty() ? words[0] + " " : "";
  const std::size_t next = group.empty() ? 0 : 1;
  if (next == words.size()) {
    write_all(STDERR_FILENO, overview(group));
    return 2;
  }
  if (words[next] == "--help" || words[next] == "-h") return print(overview(group));
  std::vector<std::string> names;
  for (const Command& command : commands()) {
    if (command.name.starts_with(group)) names.emplace_back(command.name);
  }
  throw UsageError(fmt::format("there is no command \"{}{}\"", group, words[next]),
                   "the commands are: " + join(names, ", "));
}

int report(const Error& error, int status) {
  inform(std::string("error: ") + error.what());
  if (!error.hint().empty()) inform("hint: " + error.hint());
  return status;
}

/// Says it without taking any memory.
int report_out_of_memory() {
  constexpr std::string_view text =
      "tsuite: error: out of memory\n"
      "tsuite: hint: allow it more memory or record less; a report needs less with -p or -t, and as a "
      "table\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
  return 1;
}

/// Freeing a JSON value takes memory, so it can run out in a destructor, where nothing can catch that.
void refuse_when_out_of_memory() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::bad_alloc&) {
      _exit(report_out_of_memory());
    } catch (...) {
      usual();
    }
    usual();
  });
}

/// A file that took the number of a closed standard stream would get what is printed there. The stand-in
/// can be neither read nor written, so the stream still fails as a closed one does.
void occupy_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0) return;
  }
}

}  // namespace
}  // namespace tsuite::cli

int main(int argc, char** argv) {
  using namespace tsuite;
  cli::occupy_closed_streams();
  cli::refuse_when_out_of_memory();
  remember_inherited_signals();
  // A closed pipe or a file-size limit must come back as an error, so that the trace is cleared away.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return cli::dispatch({argv + 1, argv + argc});
  } catch (const OutputClosed&) {
    return 0;
  } catch (const UsageError& error) {
    return cli::report(error, 2);
  } catch (const Error& error) {
    return cli::report(error, 1);
  } catch (const std::bad_alloc&) {
    return cli::report_out_of_memory();
  } catch (const std::exception& error) {
    return cli::report(Error(std::string("internal fault: ") + error.what(), "please report this"), 1);
  }
}
