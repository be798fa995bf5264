#include "common/event/summary.hpp"

#include "common/base/text.hpp"
#include "common/event/catalog.hpp"
#include "common/event/doubt_table.hpp"

namespace tsuite {
namespace {

std::string_view name_of(const DoubtKind& kind) { return kind.key.substr(0, kind.key.find(':')); }

/// Each "<one|several>" becomes one of its halves.
std::string agreeing(std::string_view text, bool one) {
  std::string result;
  for (std::size_t open = text.find('<'); open != text.npos; open = text.find('<')) {
    const std::size_t bar = text.find('|', open);
    const std::size_t close = text.find('>', bar);
    result += text.substr(0, open);
    result += one ? text.substr(open + 1, bar - open - 1) : text.substr(bar + 1, close - bar - 1);
    text.remove_prefix(close + 1);
  }
  return result += text;
}

}  // namespace

Warning worded_doubt(DoubtKey key, std::uint64_t count, fmt::format_args details) {
  const DoubtKind& kind = doubt_table[key.row];
  std::string text = agreeing(kind.text, false);
  if (!kind.remedy.empty()) text.append("; ").append(kind.remedy);
  return {std::string(name_of(kind)), count, fmt::vformat(text, details)};
}

// Counts add up after the wording, and in recordings, so a message is always kept in the plural.
std::string Warning::text() const {
  if (count == 0) return message;
  for (const DoubtKind& kind : doubt_table) {
    if (count != 1 || name_of(kind) != name) continue;
    const std::string_view opening = kind.text.substr(0, kind.text.find('{'));
    const std::string plural = agreeing(opening, false);
    if (message.starts_with(plural)) return "1 " + agreeing(opening, true) + message.substr(plural.size());
  }
  return std::to_string(count) + " " + message;
}

Doubt Warning::for_stream(Catalog& catalog) const {
  return {catalog.intern(name), catalog.intern(message), count};
}

std::string TraceCost::text() const {
  return fmt::format("{} of one CPU{}, for {} and {}", format_share(ratio(cpu, duration)),
                     peak_bytes ? fmt::format(" and at most {}", format_bytes(*peak_bytes)) : "",
                     counted(events, "event"), counted(stacks, "stack"));
}

bool TraceSummary::warns_of(std::string_view name) const {
  return std::ranges::count(warnings, name, &Warning::name) != 0;
}

std::vector<std::string> TraceSummary::warning_texts() const {
  std::vector<std::string> texts;
  texts.reserve(warnings.size());
  for (const Warning& warning : warnings) {
    if (!warning.minor) texts.push_back(warning.text());
  }
  return texts;
}

}  // namespace tsuite
