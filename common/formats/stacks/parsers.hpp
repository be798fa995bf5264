// What the parsers of each kind of counted stacks share.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/formats/stacks/stack_text.hpp"

namespace tsuite::text {

/// Where a parser's results go.
struct StackSink {
  std::string file_name;
  std::function<void(const CountedStack&)> take;
  StackTextSummary summary;
  std::uint64_t line_number = 0;

  void add(const CountedStack& stack);
  /// The current line was not understood.
  void reject();
  /// Throws Error if a stack has too many frames.
  void check_depth(std::size_t frames) const;
};

class StackParser {
 public:
  virtual ~StackParser() = default;
  /// No line is blank.
  virtual void read(std::string_view line) = 0;
  virtual void finish() {}
};

std::unique_ptr<StackParser> folded_parser(StackSink& sink, bool two_counts);
std::unique_ptr<StackParser> bpftrace_parser(StackSink& sink);
std::unique_ptr<StackParser> bcc_parser(StackSink& sink);

bool is_folded_stack(std::string_view line);
bool opens_bpftrace_entry(std::string_view line);
bool is_bcc_count(std::string_view line_above, std::string_view line);

/// A count, as a weight.
std::optional<std::int64_t> parse_weight(std::string_view word);
/// "read" of "read+20", "read+0x14" or "7f3a52c0 read+20 (/lib/libc.so.6)", so that a function is one frame.
std::string_view function_in(std::string_view frame);
/// What BCC and bpftrace print around their results. It may give the unit.
bool read_banner(std::string_view line, StackTextSummary& summary);

}  // namespace tsuite::text
