#include "common/event/event_spelling.hpp"

#include <algorithm>
#include <array>

namespace tsuite {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

template <std::size_t Size>
bool is_among(std::string_view word, const std::array<std::string_view, Size>& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Takes ":ppp" off the end, and returns its letters.
std::string_view take_modifiers(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == nowhere || text.find_first_not_of("ukhIGHpPSDWebRX", colon + 1) != nowhere) return {};
  const std::string_view letters = text.substr(colon + 1);
  text = text.substr(0, colon);
  return letters;
}

/// The first term that says what to count, as opposed to how to sample it. Only a PMU's name has one.
std::string_view event_term(std::string_view terms) {
  constexpr auto switches = std::to_array<std::string_view>(
      {"", "inherit", "no-inherit", "overwrite", "no-overwrite", "percore", "aux-output", "time"});
  while (!terms.empty()) {
    const std::string_view term = terms.substr(0, terms.find(','));
    if (term.find('=') == nowhere ? !is_among(term, switches)
                                  : term.starts_with("event=") || term.starts_with("config")) {
      return term;
    }
    terms.remove_prefix(std::min(terms.size(), term.size() + 1));
  }
  return {};
}

bool is_core(std::string_view pmu) {
  return pmu == "cpu" || pmu.starts_with("cpu_") || pmu.starts_with("armv") || pmu.starts_with("apple_");
}

}  // namespace

EventSpelling::EventSpelling(std::string_view text) : name(text) {
  if (is_probe()) return;
  const std::size_t open = text.find('/');
  const std::size_t close = open == nowhere ? nowhere : text.rfind('/');
  if (open == close) {
    modifiers = take_modifiers(name);
    return;
  }
  name = text.substr(0, open);
  modifiers = text.substr(close + 1);
  if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
  const std::string_view term = is_tracepoint() ? "" : event_term(text.substr(open + 1, close - open - 1));
  if (term.empty()) return;
  if (!is_core(name) || term.find('=') != nowhere) {
    // A code means something else on each PMU.
    name = text.substr(0, close + 1);
    return;
  }
  core = name;
  name = term;
  if (const std::string_view inner = take_modifiers(name); !inner.empty()) modifiers = inner;
}

// perf's own probes in the kernel are "probe:NAME", perhaps with modifiers.
bool EventSpelling::is_probe() const {
  constexpr std::string_view prefix = "probe:";
  if (!name.starts_with(prefix)) return false;
  const std::string_view rest = name.substr(prefix.size());
  const std::size_t colon = rest.find(':');
  if (colon == nowhere || rest.substr(0, colon).ends_with('/')) return false;
  return rest.find_first_of("/.") < colon || rest.find_first_not_of("ukhpP", colon + 1) != nowhere;
}

bool EventSpelling::follows_time() const {
  constexpr auto cycles =
      std::to_array<std::string_view>({"cycles", "cpu-cycles", "cpu_cycles", "ref-cycles", "bus-cycles"});
  return is_clock() || is_among(name, cycles);
}

bool EventSpelling::same_tracepoint(const EventSpelling& other) const {
  return is_tracepoint() && other.is_tracepoint() ? name == other.name : short_name() == other.short_name();
}

}  // namespace tsuite
