#include "common/render/report/cell.hpp"

#include <fmt/core.h>

#include "common/base/text.hpp"
#include "common/event/event.hpp"

namespace tsuite {

// Reports make so many cells that inlining these would slow the build.
Cell::Cell(const Cell& other) = default;
Cell::Cell(Cell&& other) noexcept = default;
Cell& Cell::operator=(const Cell& other) = default;
Cell& Cell::operator=(Cell&& other) noexcept = default;
Cell::~Cell() = default;

Cell Cell::address(std::optional<std::uint64_t> value) {
  return known(value ? fmt::format("{:#x}", *value) : "");
}

Cell Cell::shown_as(std::string text) && {
  shown_ = std::move(text);
  has_shown_ = true;
  return std::move(*this);
}

Cell Cell::brief() && {
  brief_ = true;
  return std::move(*this);
}

std::string Cell::display() const {
  if (has_shown_) return printable(shown_);
  return std::visit(
      Overloaded{
          [](std::monostate) { return std::string("-"); },
          [](const std::string& text) { return printable(text); },
          [](std::int64_t count) { return std::to_string(count); },
          [](bool flag) { return std::string(flag ? "yes" : "no"); },
          [](Id id) {
            if (id.folded != 0) return fmt::format("x{}", id.folded);
            return id.value ? ThreadName{.host_ids = id.host}.marked(*id.value) : "-";
          },
          [](double share) { return format_share(share); },
          [](Duration time) { return (time.at_least ? ">" : "") + format_duration(time.value); },
          [&](Timestamp time) {
            const std::string text = format_timestamp(time.value);
            return text.substr(0, text.size() - (brief_ ? 3 : 0));
          },
          [](Bytes size) { return format_bytes(size.value); },
      },
      value_);
}

std::string Cell::csv(std::string_view separator) const {
  return std::visit(Overloaded{
                        [](std::monostate) { return std::string(); },
                        [&](const std::string& text) { return csv_field(text, separator); },
                        [](std::int64_t count) { return std::to_string(count); },
                        [](bool flag) { return std::string(flag ? "1" : "0"); },
                        [](Id id) { return id.value ? std::to_string(*id.value) : ""; },
                        [](double share) { return fmt::format("{:.6f}", share); },
                        [](Bytes size) { return std::to_string(size.value); },
                        [](auto time) { return std::to_string(time.value.count()); },
                    },
                    value_);
}

Json Cell::json() const {
  return std::visit(Overloaded{
                        [](std::monostate) { return Json(); },
                        [](const std::string& text) { return Json(text); },
                        [](std::int64_t count) { return Json(count); },
                        [](bool flag) { return Json(flag); },
                        [](double share) { return Json(share); },
                        [](auto quantity) { return Json(quantity.value); },
                    },
                    value_);
}

}  // namespace tsuite
