#include "common/formats/counter_names.hpp"

#include <fmt/core.h>

#include "common/event/event_spelling.hpp"

namespace tsuite {

void CounterNames::declare(std::string_view spelled) {
  const EventSpelling event(spelled);
  const auto first =
      first_spellings_.try_emplace({std::string(event.name), std::string(event.core)}, spelled);
  if (first.first->second != spelled) repeated_.emplace(event.name);
}

NameId CounterNames::name_of(std::string_view spelled) {
  if (const auto known = names_.find(spelled); known != names_.end()) return known->second;
  declare(spelled);
  const EventSpelling event(spelled);
  std::string name(event.name);
  if (repeated_.contains(name) && event.core.empty()) {
    name = spelled;
  } else if (repeated_.contains(name) && !event.modifiers.empty()) {
    name = fmt::format("{}:{}", event.name, event.modifiers);
  }
  return names_.emplace(spelled, catalog_.intern(name)).first->second;
}

}  // namespace tsuite
