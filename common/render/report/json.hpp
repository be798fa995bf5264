// A JSON value. It wraps nlohmann-json, whose header is too heavy to include everywhere.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite {

/// `Json::object().set("tid", 7).set("delay_ns", delay)`. Nanos become integers, and an empty optional null.
class Json {
 public:
  Json();  // null
  Json(bool value);
  Json(double value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  template <std::integral Integer>
  Json(Integer value) : Json(static_cast<std::int64_t>(value)) {}
  Json(Nanos value) : Json(value.count()) {}
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  template <typename Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}
  Json(const std::vector<std::string>& texts);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  /// With room for so many members, as growing copies them all.
  static Json object(std::size_t room = 0);
  static Json array();
  /// "0xffff8881".
  static Json address(std::uint64_t address);
  /// Throws Error unless `text` is strictly valid.
  static Json parse(std::string_view text);

  /// Members keep the order in which they were set.
  Json& set(std::string_view key, Json value) &;
  Json&& set(std::string_view key, Json value) && { return std::move(set(key, std::move(value))); }
  /// Sets each member of another object.
  Json& merge(Json other);
  Json& push(Json value);

  /// On one line, or indented. Control codes are escaped, and text is made valid UTF-8.
  std::string dump(bool indented = false) const;

  // Reading. Each copies, and throws Error if the value is of another type or the member is missing.
  Json operator[](std::string_view key) const;
  bool has(std::string_view key) const;
  std::vector<Json> items() const;
  bool is_null() const;
  bool boolean() const;
  std::int64_t integer() const;
  double number() const;
  std::string text() const;

 private:
  struct Node;
  std::unique_ptr<Node> node_;
};

}  // namespace tsuite
