// Prometheus's text format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "monitor/groups.hpp"

namespace tsuite::monitor {

class Exposition {
 public:
  static constexpr const char* content_type = "text/plain; version=0.0.4; charset=utf-8";

  /// Begins a metric. Its samples follow.
  void counter(std::string_view name, std::string_view help) { begin(name, "counter", help); }
  void gauge(std::string_view name, std::string_view help) { begin(name, "gauge", help); }
  void histogram(std::string_view name, std::string_view help) { begin(name, "histogram", help); }

  /// `labels` come from label_text(). `suffix` is for the parts of a histogram, such as "_sum".
  void add(std::string_view labels, std::uint64_t count, std::string_view suffix = "");
  /// In seconds, exactly.
  void add(std::string_view labels, Nanos time, std::string_view suffix = "");

  const std::string& text() const { return text_; }

 private:
  void begin(std::string_view name, std::string_view type, std::string_view help);
  void add_line(std::string_view labels, std::string_view value, std::string_view suffix);

  std::string text_;
  std::string name_;
};

/// `a="1",b="2"`, after the labels in `before`. The values must be valid UTF-8.
std::string label_text(const Labels& labels, std::string before = "");
/// "0.0025".
std::string seconds_text(Nanos time);

}  // namespace tsuite::monitor
