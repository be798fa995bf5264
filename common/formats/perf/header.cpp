#include "common/formats/perf/header.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/event_spelling.hpp"
#include "common/formats/cpu_limit.hpp"

namespace tsuite::perf {
namespace {

constexpr std::size_t pipe_header_size = 16;
constexpr std::size_t file_header_size = 104;

enum FeatureBit : std::uint64_t {
  tracing_data = 1,
  build_id = 2,
  hostname = 3,
  kernel_release = 4,
  architecture = 6,
  cpu_count = 7,
  cpu_model = 8,
  command_line = 11,
  event_names = 12,
  directory_format = 24,
  clock_data = 29,
  simpleperf_file = 128,
  simpleperf_facts = 129,
  simpleperf_file2 = 132,
};

bool is_wanted(std::uint64_t bit) {
  return bit <= event_names || bit == directory_format || bit == clock_data || bit == simpleperf_file ||
         bit == simpleperf_facts || bit == simpleperf_file2;
}

std::string counted_string(ByteCursor& cursor) { return std::string(c_string(cursor.take(cursor.u32()))); }

void rename(Attribute& attribute, std::string_view name) {
  if (attribute.is_tracepoint()) name = EventSpelling(name).name;
  if (!name.empty()) attribute.name = name;
}

}  // namespace

bool has_magic(std::string_view start) {
  return start.starts_with("PERFILE2") || start.starts_with("2ELIFREP");
}

Header::Header(Input& input, TraceInfo& info) : input_(input), info_(info) {
  order.big = as_text(input.peek(1)) == "2";
  info.format = "perf.data";
  ByteCursor start(input.peek(pipe_header_size), order);
  start.u64();
  if (start.u64() == pipe_header_size) {
    info.format += " (pipe mode)";
    input.skip(pipe_header_size);
    return;
  }
  // The event formats come last.
  input.make_seekable();
  read_file_header(input.peek(file_header_size));
}

void Header::fail(std::uint64_t offset, std::string_view what) const {
  throw input_.damaged_at(offset, what);
}

std::optional<std::string> Header::read_section(Section section) const {
  const RandomFile& file = *input_.file();
  if (section.offset > file.size() || section.size > file.size() - section.offset) return std::nullopt;
  if (section.size > limits::section_size) {
    fail(section.offset,
         fmt::format("a part of its header is above {} MiB", limits::section_size / limits::mib));
  }
  std::string bytes(section.size, '\0');
  file.read_at(section.offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void Header::read_file_header(ByteSpan header) {
  ByteCursor cursor(header, order);
  cursor.take(16);
  const std::uint64_t entry_size = cursor.u64();
  const Section attribute_table{cursor.u64(), cursor.u64()};
  const Section data{cursor.u64(), cursor.u64()};
  cursor.take(16);
  const ByteSpan bitmap = cursor.take(32);
  const std::uint64_t file_size = input_.file()->size();
  if (!cursor.ok() || data.offset > file_size) fail(file_size, "it ends inside its header");
  read_attributes(attribute_table, entry_size);
  if (data.size == 0) {
    damage = "perf did not finish writing the file";
  } else if (data.size > file_size - data.offset) {
    damage = fmt::format("the file is cut short at byte {}", file_size);
  } else {
    data_end = data.offset + data.size;
    read_features(bitmap);
  }
  input_.skip(data.offset);
}

void Header::read_attributes(Section section, std::uint64_t entry_size) {
  constexpr std::size_t smallest_entry = 64 + sizeof(Section);
  const std::optional<std::string> table = read_section(section);
  if (!table || entry_size < smallest_entry || entry_size > table->size()) {
    fail(section.offset, "its list of events is missing");
  }
  std::uint64_t id_bytes = 0;
  for (ByteCursor cursor(as_byte_span(*table), order); cursor.rest().size() >= entry_size;) {
    const ByteSpan attribute = cursor.take(entry_size - sizeof(Section));
    const std::optional<std::string> ids = read_section({cursor.u64(), cursor.u64()});
    if (ids) id_bytes += ids->size();
    if (!ids || id_bytes > input_.file()->size()) fail(section.offset, "the ids of an event are missing");
    attributes.add(attribute, as_byte_span(*ids), order);
  }
}

void Header::read_features(ByteSpan bitmap) {
  // The bitmap is made of the recorder's longs. Every perf sets the bit of the host name, which tells their
  // size.
  const bool short_words = order.big && (order.load<std::uint64_t>(bitmap.data()) >> hostname & 1U) == 0;
  std::uint64_t entry = data_end;
  for (std::uint64_t bit = 0; bit < 8 * bitmap.size(); ++bit) {
    const std::uint64_t word = short_words ? order.load<std::uint32_t>(&bitmap[bit / 32 * 4]) >> bit % 32
                                           : order.load<std::uint64_t>(&bitmap[bit / 64 * 8]) >> bit % 64;
    if ((word & 1U) == 0) continue;
    const std::string place = read_section({entry, sizeof(Section)}).value_or("");
    entry += sizeof(Section);
    if (!is_wanted(bit)) continue;
    ByteCursor cursor(as_byte_span(place), order);
    const std::optional<std::string> bytes = read_section({cursor.u64(), cursor.u64()});
    if (cursor.ok() && bytes) {
      on_feature(bit, as_byte_span(*bytes));
    } else {
      damage = fmt::format("the file is cut short at byte {}", input_.file()->size());
    }
  }
}

void Header::on_feature(std::uint64_t feature, ByteSpan bytes) {
  ByteCursor cursor(bytes, order);
  switch (feature) {
    case tracing_data: on_tracing_data(bytes); break;
    case hostname: info_.hostname = counted_string(cursor); break;
    case kernel_release: info_.kernel = counted_string(cursor); break;
    case architecture: info_.architecture = counted_string(cursor); break;
    case cpu_model: info_.cpu_model = counted_string(cursor); break;
    case event_names: on_event_names(cursor); break;
    case simpleperf_file:
    case simpleperf_file2:
      simpleperf_symbols = as_text(bytes);
      simpleperf_protobuf = feature == simpleperf_file2;
      break;
    case simpleperf_facts: on_simpleperf_facts(cursor); break;
    case build_id:
      while (cursor.rest().size() >= record_header_size) {
        const std::size_t size = order.load<std::uint16_t>(cursor.rest().data() + 6);
        on_build_id(cursor.take(std::max(size, record_header_size)));
      }
      break;
    case cpu_count: {
      const std::uint32_t possible = cursor.u32();
      const std::uint32_t online = std::min(possible, cursor.u32());
      check_cpu_count(input_.name(), online);
      info_.cpus = static_cast<Cpu>(online);
      break;
    }
    case command_line:
      info_.command_line.clear();
      for (std::uint32_t words = cursor.u32(); words > 0 && cursor.ok(); --words) {
        info_.command_line += counted_string(cursor) + (words > 1 ? " " : "");
      }
      break;
    case clock_data:
      cursor.u64();
      info_.wall_time = static_cast<std::int64_t>(cursor.u64() / 1'000'000'000);
      break;
    case directory_format: has_parts = true; break;
    default: break;
  }
}

void Header::on_tracing_data(ByteSpan bytes) {
  const auto section = Input::from_bytes("the section of event formats in " + input_.name(), bytes);
  HeaderReader reader(*section);
  tracing.read_preamble(reader);
  tracing.read_ring_layout(reader);
  tracing.read_ftrace_formats(reader);
  tracing.read_event_formats(reader);
}

void Header::on_build_id(ByteSpan record) {
  constexpr std::uint16_t has_size = 1U << 15U;
  constexpr std::size_t longest = 20;
  ByteCursor cursor(record, order);
  cursor.u32();
  const std::uint16_t misc = cursor.u16();
  cursor.take(6);
  ByteSpan id = cursor.take(24);
  if (!cursor.ok()) return;
  id = id.first((misc & has_size) != 0 ? std::min(std::to_integer<std::size_t>(id[longest]), longest)
                                       : longest);
  build_ids[std::string(c_string(cursor.rest()))] = to_hex(as_text(id));
}

void Header::on_event_names(ByteCursor cursor) {
  const std::uint32_t count = cursor.u32();
  const std::uint32_t attribute_size = cursor.u32();
  for (std::size_t index = 0; index < std::min<std::size_t>(count, attributes.all().size()); ++index) {
    cursor.take(attribute_size);
    const std::uint32_t ids = cursor.u32();
    rename(attributes.all()[index], counted_string(cursor));
    cursor.take_array(ids, 8);
  }
}

void Header::on_simpleperf_facts(ByteCursor cursor) {
  info_.format = "perf.data (simpleperf)";
  while (!cursor.rest().empty()) {
    const std::string_view key = cursor.string();
    const std::string_view value = cursor.string();
    if (key == "timestamp") info_.wall_time = parse_integer<std::uint32_t>(value).value_or(0);
    if (key != "event_type_info") continue;
    // A line of "name,type,config" for each event, in order.
    const auto lines = split(value, '\n');
    for (std::size_t index = 0; index < std::min(lines.size(), attributes.all().size()); ++index) {
      rename(attributes.all()[index], lines[index].substr(0, lines[index].find(',')));
    }
  }
}

void Header::on_record(RecordType type, ByteSpan record, ByteSpan extra) {
  ByteCursor cursor(record.subspan(record_header_size), order);
  if (type == RecordType::attribute && cursor.rest().size() >= 8) {
    const ByteSpan attribute = cursor.take(order.load<std::uint32_t>(cursor.rest().data() + 4));
    if (cursor.ok()) attributes.add(attribute, cursor.rest(), order);
  } else if (type == RecordType::tracing_data) {
    on_tracing_data(extra);
  } else if (type == RecordType::build_id) {
    on_build_id(record);
  } else if (type == RecordType::thread_map) {
    // The whole machine is the one thread -1.
    const bool any = cursor.u64() != 0;
    per_thread = any && static_cast<std::int32_t>(cursor.u64()) > 0;
  } else if (type == RecordType::feature) {
    const std::uint64_t feature = cursor.u64();
    if (feature != tracing_data) on_feature(feature, cursor.rest());
  } else if (constexpr std::uint64_t new_name = 2;
             type == RecordType::event_update && cursor.u64() == new_name) {
    if (Attribute* attribute = attributes.with_id(cursor.u64())) rename(*attribute, c_string(cursor.rest()));
  }
}

}  // namespace tsuite::perf
