#include "common/formats/tracedat/contents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/formats/cpu_limit.hpp"

namespace tsuite::tracedat {
namespace {

enum Option : std::uint16_t {
  done = 0,
  date = 1,
  cpu_statistics = 2,
  buffer = 3,
  trace_clock = 4,
  uname = 5,
  time_offset = 7,
  cpu_count = 8,
  tsc_to_nanoseconds = 14,
  ring_layout = 16,
  ftrace_formats = 17,
  event_formats = 18,
  kernel_symbols = 19,
  thread_names = 21,
  text_buffer = 22,
};

constexpr std::size_t label_size = 10;
constexpr std::size_t section_header_size = 16;
constexpr std::size_t most_options = 1U << 17U;
constexpr std::size_t most_rings = 4 * std::size_t{max_cpus};

std::uint64_t statistic(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  const std::string_view rest = text.substr(at + label.size());
  return parse_integer<std::uint64_t>(trim(rest.substr(0, rest.find('\n')))).value_or(0);
}

class Parser {
 public:
  Parser(Input& input, TraceInfo& info) : input_(input), info_(info), reader_(input) {}
  Contents run();

 private:
  void read_version_6();
  void read_version_7();
  void read_cpu_table(std::uint64_t offset);
  void read_buffer(ByteCursor option);
  void add_cpu(std::uint64_t cpu, CpuData data);
  void set_cpu_count(std::uint64_t count);
  void on_option(std::uint16_t option, ByteSpan data);
  void on_statistics(std::string_view text);
  void on_clocks(std::string_view text);
  void read_part(std::uint16_t option, std::uint64_t offset);
  void check_clock() const;
  std::string read_at(std::uint64_t offset, std::uint64_t size);
  std::string read_section(std::uint64_t offset);
  [[noreturn]] void fail(std::uint64_t offset, std::string_view what) const;
  [[noreturn]] void refuse_text() const;

  Input& input_;
  TraceInfo& info_;
  HeaderReader reader_;
  Contents contents_;
  std::string clock_name_;
  std::vector<std::uint64_t> instance_offsets_;  // of version 6
  std::map<std::uint64_t, std::uint64_t> lost_;  // by CPU, in the top instance
  bool statistics_of_instances_ = false;
  bool clock_follows_table_ = false;
  std::size_t options_ = 0;
  std::uint64_t section_bytes_ = 0;
};

void Parser::fail(std::uint64_t offset, std::string_view what) const {
  throw input_.damaged_at(offset, what);
}

void Parser::refuse_text() const {
  throw Error(input_.name() + " holds the text of a latency tracer, not events",
              "record events: trace-cmd record -e sched");
}

Contents Parser::run() {
  input_.make_seekable();
  TracingData& tracing = contents_.tracing;
  tracing.read_preamble(reader_);
  info_.format = "trace.dat " + tracing.version;
  if (tracing.version == "6") {
    read_version_6();
  } else if (tracing.version == "7") {
    read_version_7();
  } else {
    throw Error(fmt::format("{} is a trace.dat of version {}, and tsuite reads 6 and 7", input_.name(),
                            tracing.version),
                "convert it: trace-cmd convert --file-version 7");
  }
  check_clock();
  for (CpuData& data : contents_.cpus) {
    if (data.instance == 0) data.lost = lost_[data.cpu];
  }
  return std::move(contents_);
}

void Parser::check_clock() const {
  const bool ticks = clock_name_ == "x86-tsc" || clock_name_ == "ppc-tb";
  if (clock_name_ == "counter" || clock_name_ == "uptime" || (ticks && contents_.clock.multiplier == 0)) {
    throw Error(fmt::format("{} was recorded with the clock \"{}\", which does not count nanoseconds",
                            input_.name(), clock_name_),
                "record again with: trace-cmd record -C mono");
  }
}

void Parser::read_version_6() {
  TracingData& tracing = contents_.tracing;
  tracing.read_ring_layout(reader_);
  tracing.read_ftrace_formats(reader_);
  tracing.read_event_formats(reader_);
  tracing.read_kernel_symbols(reader_);
  reader_.counted(4);  // the formats of trace_printk
  contents_.thread_names = reader_.counted(8);
  set_cpu_count(reader_.number(4));
  if (as_text(input_.peek(label_size)).starts_with("options")) {
    reader_.bytes(label_size);
    while (const auto option = static_cast<std::uint16_t>(reader_.number(2))) {
      on_option(option, as_byte_span(reader_.counted(4)));
    }
  }
  read_cpu_table(input_.offset());
  // In early files the option for the clock is empty, and its text follows the table.
  if (clock_follows_table_) {
    reader_.bytes(label_size + 16 * std::size_t{info_.cpus});
    on_clocks(reader_.counted(8));
  }
  for (const std::uint64_t offset : instance_offsets_) read_cpu_table(offset);
}

void Parser::read_cpu_table(std::uint64_t offset) {
  const std::string label = read_at(offset, label_size);
  if (label.starts_with("latency")) refuse_text();
  if (!label.starts_with("flyrecord")) fail(offset, "its table of CPUs is missing");
  const std::string table = read_at(offset + label_size, 16 * std::size_t{info_.cpus});
  ByteCursor cursor(as_byte_span(table), reader_.order);
  for (Cpu cpu = 0; cpu < info_.cpus; ++cpu) {
    add_cpu(cpu, {.offset = cursor.u64(), .size = cursor.u64(), .page_size = contents_.tracing.page_size});
  }
  ++contents_.instances;
}

void Parser::read_version_7() {
  const std::string compression = reader_.string();
  reader_.string();  // the library's version
  if (compression == "zstd" || compression == "zlib") {
    contents_.compression = compression == "zstd" ? Compression::zstd : Compression::zlib;
  } else if (compression != "none") {
    throw Error(
        fmt::format("{} is compressed with \"{}\", which tsuite does not know", input_.name(), compression),
        "convert it: trace-cmd convert --compression zstd");
  }
  std::uint64_t next = reader_.number(8);
  if (next == 0) reader_.fail("trace-cmd did not finish writing it");
  while (next != 0) {
    const std::uint64_t offset = std::exchange(next, 0);
    const std::string options = read_section(offset);
    for (ByteCursor cursor(as_byte_span(options), reader_.order); !cursor.rest().empty();) {
      const std::uint16_t option = cursor.u16();
      const ByteSpan data = cursor.take(cursor.u32());
      if (!cursor.ok()) fail(offset, "an option is cut short");
      on_option(option, data);
      if (option != done) continue;
      next = ByteCursor(data, reader_.order).u64();
      break;
    }
  }
}

std::string Parser::read_at(std::uint64_t offset, std::uint64_t size) {
  const RandomFile& file = *input_.file();
  if (offset > file.size() || size > file.size() - offset) {
    fail(file.size(), "it ends before the parts that describe its events");
  }
  // Sections may overlap or form a loop, so the limit is on their sum.
  section_bytes_ += size;
  if (section_bytes_ > limits::section_size) {
    fail(offset, fmt::format("its header is above {} MiB", limits::section_size / limits::mib));
  }
  std::string bytes(size, '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string Parser::read_section(std::uint64_t offset) {
  const std::string header = read_at(offset, section_header_size);
  ByteCursor fields(as_byte_span(header), reader_.order);
  fields.u16();
  const bool compressed = (fields.u16() & 1U) != 0;
  fields.u32();
  std::string bytes = read_at(offset + section_header_size, fields.u64());
  if (!compressed) return bytes;

  ByteCursor cursor(as_byte_span(bytes), reader_.order);
  const std::uint32_t packed_size = cursor.u32();
  const std::uint32_t size = cursor.u32();
  section_bytes_ += size;
  if (section_bytes_ > limits::section_size) {
    fail(offset, fmt::format("its header grows to more than {} MiB", limits::section_size / limits::mib));
  }
  std::string plain(size, '\0');
  if (!contents_.compression ||
      !Decompressor::make(*contents_.compression)
           ->run_whole(cursor.take(packed_size), std::as_writable_bytes(std::span(plain)))) {
    fail(offset, "a section cannot be decompressed");
  }
  return plain;
}

void Parser::read_part(std::uint16_t option, std::uint64_t offset) {
  const auto part = Input::from_bytes(fmt::format("the section at byte {} of {}", offset, input_.name()),
                                      as_byte_span(read_section(offset)));
  HeaderReader reader(*part, reader_.order);
  switch (option) {
    case ring_layout: contents_.tracing.read_ring_layout(reader); break;
    case ftrace_formats: contents_.tracing.read_ftrace_formats(reader); break;
    case event_formats: contents_.tracing.read_event_formats(reader); break;
    case kernel_symbols: contents_.tracing.read_kernel_symbols(reader); break;
    default: contents_.thread_names = reader.counted(8); break;
  }
}

void Parser::set_cpu_count(std::uint64_t count) {
  check_cpu_count(input_.name(), count);
  info_.cpus = std::max(info_.cpus, static_cast<Cpu>(count));
}

void Parser::add_cpu(std::uint64_t cpu, CpuData data) {
  set_cpu_count(cpu + 1);
  if (data.page_size < 32 || data.page_size > limits::ring_page_size) {
    reader_.fail(fmt::format("its pages have {} bytes, and the limit is {} MiB", data.page_size,
                             limits::ring_page_size / limits::mib));
  }
  if (contents_.cpus.size() == most_rings || contents_.instances == 1024)
    reader_.fail("it has too many buffers");
  data.cpu = static_cast<Cpu>(cpu);
  data.instance = contents_.instances;
  if (data.size != 0) contents_.cpus.push_back(data);
}

void Parser::read_buffer(ByteCursor option) {
  const std::uint64_t offset = option.u64();
  option.string();
  if (contents_.tracing.version == "6") {
    instance_offsets_.push_back(offset);
    return;
  }
  const std::string_view clock = option.string();
  const std::size_t page_size = option.u32();
  const std::uint32_t cpus = option.u32();
  if (cpus != 0) {
    clock_name_ = clock;
    const bool compressed =
        (reader_.order.load<std::uint16_t>(&as_byte_span(read_at(offset, 4))[2]) & 1U) != 0;
    if (compressed && !contents_.compression) fail(offset, "its events cannot be decompressed");
    for (std::uint32_t i = 0; i < cpus && option.ok(); ++i) {
      const std::uint32_t cpu = option.u32();
      add_cpu(
          cpu,
          {.offset = option.u64(), .size = option.u64(), .page_size = page_size, .compressed = compressed});
    }
  }
  ++contents_.instances;
}

void Parser::on_statistics(std::string_view text) {
  // Those of the top instance come first, and each other's follow a line with its name.
  statistics_of_instances_ = statistics_of_instances_ || text.find("Buffer:") != std::string_view::npos;
  if (statistics_of_instances_) return;
  lost_[statistic(text, "CPU:")] = statistic(text, "\noverrun:") + statistic(text, "\ndropped events:");
}

/// The clock in use is in brackets: "local [mono] boot".
void Parser::on_clocks(std::string_view text) {
  const std::size_t open = text.find('[');
  if (open != std::string_view::npos && clock_name_.empty())
    clock_name_ = text.substr(open + 1, text.find(']', open) - open - 1);
}

void Parser::on_option(std::uint16_t option, ByteSpan data) {
  if (++options_ > most_options) reader_.fail("its options have no end");
  ByteCursor cursor(data, reader_.order);
  const std::string text(c_string(data));
  switch (option) {
    case date: contents_.clock.offset += std::strtoull(text.c_str(), nullptr, 0) * 1000; break;
    case time_offset: contents_.clock.offset += std::strtoull(text.c_str(), nullptr, 0); break;
    case cpu_statistics: on_statistics(text); break;
    case buffer: read_buffer(cursor); break;
    case text_buffer: refuse_text();
    case cpu_count:
      // The trace-cmd that comes with gpuvis had taken this number for a table of its own.
      if (data.size() == 4) {
        set_cpu_count(cursor.u32());
      } else {
        contents_.thread_processes = text;
      }
      break;
    case trace_clock:
      clock_follows_table_ = data.empty();
      on_clocks(text);
      break;
    case uname:
      if (const auto words = split(text, ' '); words.size() >= 4) {
        info_.hostname = words[1];
        info_.kernel = words[2];
        info_.architecture = words.back();
      }
      break;
    case tsc_to_nanoseconds:
      contents_.clock.multiplier = cursor.u32();
      contents_.clock.shift = cursor.u32() % 64;
      break;
    case ring_layout:
    case ftrace_formats:
    case event_formats:
    case kernel_symbols:
    case thread_names: read_part(option, cursor.u64()); break;
    default: contents_.unknown_options += option > text_buffer ? 1 : 0; break;
  }
}

}  // namespace

Contents read_contents(Input& input, TraceInfo& info) { return Parser(input, info).run(); }

}  // namespace tsuite::tracedat
