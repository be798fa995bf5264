#include "tests/support/traces/trace_dat_writer.hpp"

namespace tsuite::test {
namespace {

constexpr std::size_t page_size = 4096;

std::string names_text(const std::map<int, std::string>& names) {
  std::string text;
  for (const auto& [tid, comm] : names) text += std::to_string(tid) + " " + comm + "\n";
  return text;
}

}  // namespace

std::string TraceDatWriter::all_pages(const Ring& ring) const {
  if (ring.records.empty()) return ring.pages;
  std::uint64_t commit = ring.records.size();
  // As Linux 6.1 does, extend the sign of the flag.
  if (ring.lost) commit |= ~0ULL << 31U | (*ring.lost != 0 ? 1U << 30U : 0);
  const std::size_t word = options_.recorder.long_size;
  Packer page = packer();
  page.u64(ring.page_time).number(commit, word).raw(ring.records).number(ring.lost.value_or(0), word);
  return ring.pages + page.align(page_size).bytes;
}

TraceDatWriter& TraceDatWriter::lose(int cpu, std::uint64_t count) {
  rings_[cpu] = {.pages = all_pages(rings_[cpu]), .lost = count};
  return *this;
}

void TraceDatWriter::add_record(const Traced& event) {
  Ring& ring = rings_[event.cpu];
  const std::string record = record_of(event, options_.recorder);
  if (ring.records.size() + record.size() + 48 > page_size) ring = {.pages = all_pages(ring)};
  const auto time = static_cast<std::uint64_t>(event.us) * 1000;
  if (ring.records.empty()) ring.page_time = ring.time = time;
  std::uint64_t delta = time - ring.time;
  ring.time = time;

  Packer out = packer();
  const auto header = [&](std::uint64_t type) {
    const std::uint64_t low = delta & ((1U << 27U) - 1);
    out.u32(options_.recorder.big_endian ? type << 27U | low : low << 5U | type);
  };
  if (delta >> 27U != 0) {
    header(30);
    out.u32(delta >> 27U);
    delta = 0;
  }
  header(record.size() <= 112 ? record.size() / 4 : 0);
  if (record.size() > 112) out.u32(record.size() + 4);
  ring.records += out.raw(record).bytes;
}

TraceDatWriter& TraceDatWriter::add(const Trace& trace) {
  for (Traced event : trace) {
    names_[event.task.tid] = event.task.comm;
    add_record(event);
    event.name = "kernel_stack";
    if (!event.kernel_stack.empty()) add_record(event);
  }
  return *this;
}

TraceDatWriter& TraceDatWriter::option(std::uint16_t id, std::string_view data) {
  extra_options_ += packer().u16(id).counted(data, 4).bytes;
  return *this;
}

std::string TraceDatWriter::common_options() const {
  Packer options = packer();
  options.u16(4).counted("global [" + options_.clock + "] mono", 4);
  return options.u16(5)
      .counted("Linux testhost " + options_.recorder.kernel + " testarch", 4)
      .raw(extra_options_)
      .bytes;
}

std::string TraceDatWriter::version_6() const {
  const TracingParts parts = tracing_parts(options_.recorder, "6");
  const std::size_t cpus = rings_.empty() ? 0 : static_cast<std::size_t>(rings_.rbegin()->first) + 1;
  Packer file = packer();
  file.raw(parts.preamble + parts.ring_layout + parts.ftrace_formats + parts.event_formats);
  file.counted(options_.kallsyms, 4)
      .u32(0)
      .counted(names_text(names_), 8)
      .u32(cpus)
      .string("options  ")
      .raw(common_options());
  const std::size_t table_size = 10 + 16 * cpus;
  if (options_.second_instance) file.u16(3).u32(10).u64(file.bytes.size() + 12 + table_size).string("b");
  file.u16(0);
  const int instances = options_.second_instance ? 2 : 1;
  const std::size_t start = (file.bytes.size() + 2 * table_size + page_size) / page_size * page_size;
  std::string pages;
  for (int instance = 0; instance < instances; ++instance) {
    file.string("flyrecord");
    for (int cpu = 0; cpu < static_cast<int>(cpus); ++cpu) {
      const std::string own = rings_.contains(cpu) ? all_pages(rings_.at(cpu)) : "";
      file.u64(start + pages.size()).u64(own.size());
      pages += own;
    }
  }
  return file.align(start).raw(pages).bytes;
}

std::string TraceDatWriter::compressed(std::string_view bytes) const {
  const std::string packed = options_.compression == "zstd" ? zstd_compressed(bytes) : gzipped(bytes, true);
  return packer().u32(packed.size()).u32(bytes.size()).raw(packed).bytes;
}

std::string TraceDatWriter::section(std::uint16_t id, std::string_view bytes) const {
  const bool packed = options_.compression != "none" && id != 0;
  return packer()
      .u16(id)
      .u16(packed)
      .u32(0)
      .counted(packed ? compressed(bytes) : std::string(bytes), 8)
      .bytes;
}

std::string TraceDatWriter::version_7() const {
  const TracingParts parts = tracing_parts(options_.recorder, "7");
  const std::string start = packer().raw(parts.preamble).string(options_.compression).string("1.0").bytes;
  std::string body;
  const auto offset = [&] { return start.size() + 8 + body.size(); };
  Packer options = packer();
  const auto add_part = [&](std::uint16_t id, const std::string& bytes) {
    options.u16(id).u32(8).u64(offset());
    body += section(id, bytes);
  };
  add_part(16, parts.ring_layout);
  add_part(17, parts.ftrace_formats);
  add_part(18, parts.event_formats);
  add_part(19, packer().counted(options_.kallsyms, 4).bytes);
  add_part(21, packer().counted(names_text(names_), 8).bytes);

  Packer buffer = packer();
  buffer.u64(offset()).string("").string(options_.clock).u32(page_size).u32(rings_.size());
  body += section(3, "");
  for (const auto& [cpu, ring] : rings_) {
    const std::string pages = all_pages(ring);
    Packer data = packer();
    if (options_.compression == "none") {
      data.raw(pages);
    } else {
      data.u32(pages.size() / page_size);
      for (std::size_t at = 0; at < pages.size(); at += page_size)
        data.raw(compressed(pages.substr(at, page_size)));
    }
    buffer.u32(static_cast<std::uint64_t>(cpu)).u64(offset()).u64(data.bytes.size());
    body += data.bytes;
  }
  // As trace-cmd does, give the buffer a second section of options.
  const std::size_t last_options = offset();
  body += section(0, packer().u16(3).counted(buffer.bytes, 4).u16(0).u32(8).u64(0).bytes);
  const std::size_t first_options = offset();
  body += section(0, options.raw(common_options()).u16(0).u32(8).u64(last_options).bytes);
  return packer().raw(start).u64(first_options).raw(body).bytes;
}

std::string TraceDatWriter::bytes() const { return options_.version == 6 ? version_6() : version_7(); }

}  // namespace tsuite::test
