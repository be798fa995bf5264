// The description of a kernel's tracepoints that begins a trace.dat, and that perf.data embeds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/input.hpp"
#include "common/kernel_abi/event_format.hpp"
#include "common/kernel_abi/tracepoint_decoder.hpp"

namespace tsuite {

inline constexpr std::string_view tracing_magic = "\x17\x08\x44tracing";

/// Reads the parts of a header from a stream. Throws an Error with the offset where they make no sense.
class HeaderReader {
 public:
  explicit HeaderReader(Input& input, ByteOrder byte_order = {}) : order(byte_order), input_(input) {}

  std::uint64_t number(std::size_t size);
  /// Up to its NUL.
  std::string string();
  std::string bytes(std::uint64_t size);
  /// Bytes that follow their own length.
  std::string counted(std::size_t length_size) { return bytes(number(length_size)); }
  [[noreturn]] void fail(std::string_view what) const;

  ByteOrder order;

 private:
  Input& input_;
};

struct TracingData {
  std::string version;
  ByteOrder order;
  std::size_t long_size = 8;  // the kernel's
  std::size_t page_size = 4096;
  std::vector<FormatText> formats;
  std::string kernel_symbols;

  // The parts, in the order of a version 6 file. Version 7 has each but the first in a section of its own.
  void read_preamble(HeaderReader& reader);
  void read_ring_layout(HeaderReader& reader);
  void read_ftrace_formats(HeaderReader& reader);
  void read_event_formats(HeaderReader& reader);
  void read_kernel_symbols(HeaderReader& reader);

  /// Screens the formats and hands them over. Returns how many could not be used.
  std::size_t give_formats_to(TracepointDecoder& decoder);

 private:
  void read_system(HeaderReader& reader, const std::string& system);
  std::size_t format_bytes_ = 0;
};

}  // namespace tsuite
