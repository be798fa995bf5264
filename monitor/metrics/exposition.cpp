#include "monitor/metrics/exposition.hpp"

#include <fmt/core.h>

namespace tsuite::monitor {

void Exposition::begin(std::string_view name, std::string_view type, std::string_view help) {
  name_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void Exposition::add(std::string_view labels, std::uint64_t count, std::string_view suffix) {
  add_line(labels, std::to_string(count), suffix);
}

void Exposition::add(std::string_view labels, Nanos time, std::string_view suffix) {
  add_line(labels, seconds_text(time), suffix);
}

void Exposition::add_line(std::string_view labels, std::string_view value, std::string_view suffix) {
  text_.append(name_).append(suffix);
  if (!labels.empty()) text_.append("{").append(labels).append("}");
  text_.append(" ").append(value).append("\n");
}

std::string label_text(const Labels& labels, std::string before) {
  std::string text = std::move(before);
  for (const auto& [name, value] : labels) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char character : value) {
      if (character == '\\' || character == '"' || character == '\n') text += '\\';
      text += character == '\n' ? 'n' : character;
    }
    text += '"';
  }
  return text;
}

std::string seconds_text(Nanos time) {
  constexpr std::int64_t second = (1_s).count();
  std::string text = fmt::format("{}.{:09}", time.count() / second, time.count() % second);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

}  // namespace tsuite::monitor
