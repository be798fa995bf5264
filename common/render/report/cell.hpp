// One value of a report: typed, so that it is scaled for people in a table, and exact in CSV and JSON.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "common/event/thread_name.hpp"
#include "common/render/report/json.hpp"

namespace tsuite {

/// The default, and an empty optional, are "not known".
class Cell {
 public:
  Cell() = default;
  Cell(const Cell& other);
  Cell(Cell&& other) noexcept;
  Cell& operator=(const Cell& other);
  Cell& operator=(Cell&& other) noexcept;
  ~Cell();

  /// Text straight from the trace is fine: the renderers make it harmless.
  Cell(std::string text) : value_(std::move(text)), is_text_(true) {}
  Cell(std::string_view text) : Cell(std::string(text)) {}
  Cell(const char* text) : Cell(std::string(text)) {}
  Cell(Nanos duration) : value_(Duration{duration, false}) {}
  template <std::integral Integer>
  Cell(Integer count)
      : value_(static_cast<std::conditional_t<std::same_as<Integer, bool>, bool, std::int64_t>>(count)) {}
  template <typename Value>
  Cell(const std::optional<Value>& value) : Cell(value ? Cell(*value) : Cell()) {
    is_text_ = std::is_convertible_v<Value, std::string_view>;
  }

  /// Empty text is not known.
  static Cell known(std::string_view text) { return text.empty() ? std::nullopt : std::optional(text); }
  /// `at_least` marks an open-ended duration, with a ">" in tables.
  static Cell duration(std::optional<Nanos> value, bool at_least = false) {
    return value ? of(Duration{*value, at_least}) : Cell();
  }
  static Cell timestamp(std::optional<Nanos> value) { return value ? of(Timestamp{*value}) : Cell(); }
  static Cell bytes(std::uint64_t value) { return of(Bytes{value}); }
  /// From 0 to 1; a percentage in tables.
  static Cell share(double value) { return of(value); }
  /// "0xffff8881".
  static Cell address(std::optional<std::uint64_t> value);
  /// A thread's ids. Every format marks those of the host, each in its own way.
  static Cell tid(const ThreadName& name) { return of(Id{name.tid, name.host_ids, name.folded}); }
  static Cell pid(const ThreadName& name) { return of(Id{name.pid, name.host_ids, 0}); }

  /// The same value, which a table writes as `text`.
  Cell shown_as(std::string text) &&;
  /// For a crowded table: a timestamp ends at the millisecond.
  Cell brief() &&;

  bool is_known() const { return value_.index() != 0; }
  bool is_text() const { return is_text_; }
  bool is_id() const { return std::holds_alternative<Id>(value_); }
  bool is_host_id() const { return is_id() && std::get<Id>(value_).host; }
  /// How many dead threads it stands for, in place of a tid.
  std::uint64_t folded_threads() const { return is_id() ? std::get<Id>(value_).folded : 0; }

  /// For a table: printable, and "-" if not known.
  std::string display() const;
  std::string csv(std::string_view separator = ",") const;
  Json json() const;

 private:
  struct Duration {
    Nanos value;
    bool at_least;
  };
  struct Timestamp {
    Nanos value;
  };
  struct Bytes {
    std::uint64_t value;
  };
  struct Id {
    std::optional<std::int32_t> value;
    bool host;
    std::uint64_t folded;
  };

  template <typename Kind>
  static Cell of(Kind value) {
    Cell cell;
    cell.value_ = value;
    return cell;
  }

  std::variant<std::monostate, std::string, bool, std::int64_t, double, Duration, Timestamp, Bytes, Id>
      value_;
  std::string shown_;
  bool has_shown_ = false;
  bool is_text_ = false;
  bool brief_ = false;
};

}  // namespace tsuite
