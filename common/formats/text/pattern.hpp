// Matches the text of an event against a pattern. Names may hold anything, so splitting at spaces will not
// do.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tsuite::text {

/// The pieces that a pattern's placeholders matched, in order.
class Match {
 public:
  /// In `pattern`, %d is a decimal number, %x a hexadecimal one, %w a word, %n a thread's name and %s any
  /// text; there may be one %s. A space matches a run of them, except after a name. More fields may follow
  /// the last.
  bool operator()(std::string_view text, std::string_view pattern);

  std::string_view text(std::size_t piece) const { return pieces_[piece]; }
  /// Of a %d; a number that does not fit wraps around.
  std::int64_t number(std::size_t piece) const { return static_cast<std::int64_t>(values_[piece]); }
  /// Of a %d or %x.
  std::uint64_t bits(std::size_t piece) const { return values_[piece]; }

 private:
  bool match(std::string_view text, std::string_view pattern, std::size_t piece);
  bool match_free_text(std::string_view text, std::string_view pattern, std::size_t piece,
                       std::size_t longest);

  std::array<std::string_view, 8> pieces_;
  std::array<std::uint64_t, 8> values_{};
  std::size_t longest_name_ = 0;
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

}  // namespace tsuite::text
