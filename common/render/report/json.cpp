#include "common/render/report/json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace tsuite {

struct Json::Node {  // NOLINT(bugprone-exception-escape): making a null value cannot throw
  nlohmann::ordered_json value;

  /// Throws unless `right`.
  const nlohmann::ordered_json& expect(bool right, std::string_view what) const {
    if (!right) throw Error(fmt::format("expected {} in the JSON, but found {:.200}", what, value.dump()));
    return value;
  }

  /// Left to grow by itself, an object would copy all that its members hold, as their keys cannot be moved.
  nlohmann::ordered_json& member(const std::string& key) {
    auto* members = value.get_ptr<nlohmann::ordered_json::object_t*>();
    if (members != nullptr && members->size() == members->capacity()) {
      nlohmann::ordered_json::object_t larger;
      larger.reserve(2 * members->size() + 1);
      for (auto& [name, held] : *members) larger.emplace_back(name, std::move(held));
      members->swap(larger);
    }
    return value[key];
  }
};

Json::Json() : node_(std::make_unique<Node>()) {}
Json::Json(bool value) : Json() { node_->value = value; }
Json::Json(double value) : Json() { node_->value = value; }
Json::Json(std::int64_t value) : Json() { node_->value = value; }
Json::Json(std::uint64_t value) : Json() { node_->value = value; }
Json::Json(std::string_view text) : Json() { node_->value = valid_utf8(text); }
Json::Json(const std::vector<std::string>& texts) : Json(array()) {
  for (const std::string& text : texts) push(text);
}
Json::Json(const Json& other) : node_(std::make_unique<Node>(*other.node_)) {}
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  node_ = std::move(other.node_);
  return *this;
}

Json Json::object(std::size_t room) {
  Json json;
  json.node_->value = nlohmann::ordered_json::object();
  json.node_->value.get_ref<nlohmann::ordered_json::object_t&>().reserve(room);
  return json;
}

Json Json::array() {
  Json json;
  json.node_->value = nlohmann::ordered_json::array();
  return json;
}

Json Json::address(std::uint64_t address) { return fmt::format("{:#x}", address); }

Json Json::parse(std::string_view text) {
  Json json;
  json.node_->value = nlohmann::ordered_json::parse(text, nullptr, false);
  if (json.node_->value.is_discarded()) throw Error("not valid JSON: " + std::string(text.substr(0, 400)));
  return json;
}

Json& Json::set(std::string_view key, Json value) & {
  node_->member(valid_utf8(key)) = std::move(value.node_->value);
  return *this;
}

Json& Json::merge(Json other) {
  for (auto& member : other.node_->value.get_ref<nlohmann::ordered_json::object_t&>()) {
    node_->member(member.first) = std::move(member.second);
  }
  return *this;
}

Json& Json::push(Json value) {
  node_->value.push_back(std::move(value.node_->value));
  return *this;
}

// ASCII only, so that no C1 control code or direction override reaches a terminal.
std::string Json::dump(bool indented) const { return node_->value.dump(indented ? 2 : -1, ' ', true); }

Json Json::operator[](std::string_view key) const {
  Json member;
  member.node_->value = node_->expect(has(key), fmt::format("a member \"{}\"", key)).at(std::string(key));
  return member;
}

bool Json::has(std::string_view key) const { return node_->value.contains(std::string(key)); }

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  for (const auto& item : node_->expect(node_->value.is_array(), "an array"))
    items.emplace_back().node_->value = item;
  return items;
}

bool Json::is_null() const { return node_->value.is_null(); }

bool Json::boolean() const { return node_->expect(node_->value.is_boolean(), "true or false").get<bool>(); }

std::int64_t Json::integer() const {
  return node_->expect(node_->value.is_number_integer(), "an integer").get<std::int64_t>();
}

double Json::number() const { return node_->expect(node_->value.is_number(), "a number").get<double>(); }

std::string Json::text() const {
  return node_->expect(node_->value.is_string(), "a string").get<std::string>();
}

}  // namespace tsuite
