// The man page and the shells' completions, made from the table of commands so that they cannot drift.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace tsuite::cli {

/// With --help.
std::vector<Options::Option> options_of(const Command& command);

std::string man_page();
std::string bash_completion();
std::string zsh_completion();

}  // namespace tsuite::cli
