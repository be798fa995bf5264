#include "common/formats/tracing_data.hpp"

#include <fmt/core.h>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"

namespace tsuite {

void HeaderReader::fail(std::string_view what) const { throw input_.damaged_at(input_.offset(), what); }

std::string HeaderReader::bytes(std::uint64_t size) {
  if (size > limits::section_size) {
    fail(fmt::format("a part of its header has {} bytes, and the limit is {} MiB", size,
                     limits::section_size / limits::mib));
  }
  std::string taken(as_text(input_.peek(size)));
  if (input_.skip(taken.size()) != size) fail("it ends inside its header");
  return taken;
}

std::uint64_t HeaderReader::number(std::size_t size) {
  const std::string taken = bytes(size);
  return Field{.size = static_cast<std::uint16_t>(size)}.number(as_byte_span(taken), order);
}

std::string HeaderReader::string() {
  constexpr std::size_t longest = 4096;
  const std::size_t size = c_string(input_.peek(longest)).size();
  if (size == longest) fail("a name has no end");
  return bytes(size + 1).substr(0, size);
}

void TracingData::read_preamble(HeaderReader& reader) {
  if (reader.bytes(tracing_magic.size()) != tracing_magic) reader.fail("its event formats are missing");
  version = reader.string();
  order = reader.order = ByteOrder{reader.number(1) != 0};
  long_size = reader.number(1) == 4 ? 4 : 8;
  page_size = reader.number(4);
}

void TracingData::read_ring_layout(HeaderReader& reader) {
  if (reader.string() != "header_page") reader.fail("the layout of its pages is missing");
  // The preamble has the recorder's `long`, and a 32-bit recorder may run on a 64-bit kernel.
  const std::string page = reader.counted(8);
  const std::size_t size_at = page.find("size:", page.find(" commit;"));
  if (size_at != std::string::npos) long_size = page.compare(size_at, 7, "size:4;") == 0 ? 4 : 8;
  if (reader.string() != "header_event") reader.fail("the layout of its records is missing");
  reader.counted(8);
}

void TracingData::read_system(HeaderReader& reader, const std::string& system) {
  const std::uint64_t count = reader.number(4);
  if (count > limits::event_types - formats.size()) {
    reader.fail(fmt::format("it describes more than {} kinds of event", limits::event_types));
  }
  for (std::uint64_t i = 0; i < count; ++i) {
    formats.push_back({system, reader.counted(8)});
    format_bytes_ += system.size() + formats.back().text.size();
    if (format_bytes_ > limits::section_size) reader.fail("its event formats are too large");
  }
}

void TracingData::read_ftrace_formats(HeaderReader& reader) { read_system(reader, "ftrace"); }

void TracingData::read_event_formats(HeaderReader& reader) {
  const std::uint64_t systems = reader.number(4);
  if (systems > limits::event_types) reader.fail("it describes too many groups of events");
  for (std::uint64_t i = 0; i < systems; ++i) read_system(reader, reader.string());
}

void TracingData::read_kernel_symbols(HeaderReader& reader) { kernel_symbols = reader.counted(4); }

std::size_t TracingData::give_formats_to(TracepointDecoder& decoder) {
  std::size_t failures = screen_formats(formats);
  for (const FormatText& format : formats) {
    if (!decoder.add_format(format.system, format.text)) ++failures;
  }
  formats = {};
  return failures;
}

}  // namespace tsuite
