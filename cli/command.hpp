// The table of subcommands. Each file in commands/ adds its own, with a Registration.
#pragma once

#include <string_view>
#include <vector>

#include "cli/options.hpp"

namespace tsuite::cli {

struct Command {
  std::string_view name;         // "sched latency"
  std::string_view summary;      // one line, for the list of commands
  std::string_view usage;        // what follows the name: "[OPTIONS] [SECONDS] [-- COMMAND]"
  std::string_view description;  // lines of up to 100 columns
  std::string_view examples;     // lines of "tsuite ...", each with an optional "  # comment"
  void (*declare)(Options&);
  /// Returns the exit status, or throws Error.
  int (*run)(const Arguments&);
};

/// `const Registration registration({.name = "sched map", ...});` at namespace scope.
struct Registration {
  explicit Registration(const Command& command);
};

/// Sorted by name.
const std::vector<Command>& commands();

}  // namespace tsuite::cli
