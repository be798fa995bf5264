// The records of a live perf_event ring. The first byte picks what a sample holds, as a plan would.
#include "common/capture/perf/perf_record.hpp"
#include "common/symbols/unwind/architecture.hpp"

namespace {

using namespace tsuite;

perf_event_attr attributes_of(unsigned choices) {
  perf_event_attr attributes{};
  attributes.sample_type = basic_sample_type;
  attributes.sample_id_all = 1;
  attributes.sample_regs_user = (choices & 64U) != 0 ? 0xff01ff : 0x1c0;
  for (const std::uint64_t part : {PERF_SAMPLE_RAW, PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_REGS_USER,
                                   PERF_SAMPLE_STACK_USER, PERF_SAMPLE_PERIOD, PERF_SAMPLE_IP}) {
    if (choices % 2 != 0) attributes.sample_type |= part;
    choices /= 2;
  }
  return attributes;
}

void read_sample(ByteSpan bytes, const perf::Attribute& layout) {
  const perf::Record record{bytes, &layout, perf::RecordType::sample, ByteOrder::native()};
  perf::SampleParts parts;
  if (bytes.size() < layout.sample.size || !parts.read(record)) return;
  const auto sample = std::get<PerfRecord::Sample>(copy_sample(record, parts, 0, layout.register_mask).body);
  if (sample.memory.size() + sample.tracepoint.size() > bytes.size()) __builtin_trap();
  traced_thread(sample.tracepoint);
  for (const char* machine : {"x86_64", "arm64"})
    Architecture::named(machine)->from_sample(sample.register_mask, sample.registers);
  Fingerprint copy;
  copy_fingerprint(record, parts, copy);
  if (copy.word_count > copy.words.size() || copy.register_count > copy.registers.size()) __builtin_trap();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The ring passes on nothing shorter than a header.
  if (size < 1 + perf::record_header_size) return 0;
  const ByteSpan bytes = std::as_bytes(std::span(data + 1, size - 1));
  if (sample_id(bytes)) {
    read_sample(bytes, layout_of(attributes_of(data[0])));
  } else {
    parse_sideband(bytes);
  }
  return 0;
}
