#include "cli/command.hpp"

#include <algorithm>

namespace tsuite::cli {
namespace {

std::vector<Command>& table() {
  static std::vector<Command> all;
  return all;
}

}  // namespace

Registration::Registration(const Command& command) {
  const auto later = [&](const Command& other) { return other.name > command.name; };
  table().insert(std::find_if(table().begin(), table().end(), later), command);
}

const std::vector<Command>& commands() { return table(); }

}  // namespace tsuite::cli
