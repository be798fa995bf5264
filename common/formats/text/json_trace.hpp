// The ftrace text that Chrome's and Android's JSON traces hold as the string "systemTraceEvents".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tsuite::text {

/// That one string is the whole trace, so it is unwrapped as it comes, where a JSON parser would hold it all.
class JsonTrace {
 public:
  /// Comments, or a code fence, may come first.
  static bool opens_object(std::string_view start);

  /// Takes the next piece of the file, cut anywhere, and appends what it holds of the trace.
  void unwrap(std::string_view json, std::string& trace);

 private:
  enum class Place : std::uint8_t { before_key, before_value, in_value, in_escape, after_value };

  void seek(char next);
  void end_escape(std::string& trace);

  Place place_ = Place::before_key;
  std::size_t matched_ = 0;  // of the key
  std::string escape_;       // what has followed the backslash
  char16_t high_surrogate_ = 0;
};

}  // namespace tsuite::text
