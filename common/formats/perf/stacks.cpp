#include "common/formats/perf/stacks.hpp"

#include <linux/perf_event.h>

#include "common/formats/perf/simpleperf.hpp"

namespace tsuite::perf {
namespace {

void load_words(ByteSpan bytes, ByteOrder order, std::vector<std::uint64_t>& words) {
  words.resize(bytes.size() / 8);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = order.load<std::uint64_t>(&bytes[8 * i]);
}

/// The part of an MMAP2 record that says which file is mapped. Returns the inode's generation, or 0.
std::uint64_t read_identity(ByteCursor& body, std::uint16_t misc, Mapping& mapping) {
  constexpr std::uint16_t has_build_id = 1U << 14U;
  ByteCursor identity(body.take(24), body.order());
  if ((misc & has_build_id) != 0) {
    const std::size_t size = identity.u8();
    identity.take(3);
    mapping.build_id = build_id_text(identity.take(size));
  } else {
    mapping.device_major = identity.u32();
    mapping.device_minor = identity.u32();
    mapping.inode = identity.u64();
  }
  body.u64();  // The protection and flags; the misc bits already tell code from data.
  return (misc & has_build_id) != 0 ? 0 : identity.u64();
}

}  // namespace

Stacks::Stacks(const Header& header, const TraceInfo& info, Nanos start, const ReadOptions& options,
               Catalog& catalog)
    : header_(header),
      symbolizer_({.kallsyms = options.kallsyms, .symfs = options.symfs}, catalog),
      kernel_release_(info.kernel),
      local_binaries_(info, start) {
  symbolizer_.set_architecture(info.architecture);
  if (options.stacks) {
    damaged_symbols =
        !add_simpleperf_symbols(header.simpleperf_symbols, header.simpleperf_protobuf, symbolizer_);
  }
}

bool Stacks::on_mapping(const Record& record) {
  constexpr std::string_view kernel = "[kernel.kallsyms]";
  ByteCursor body = record.body();
  const LocalTid pid = Record::local_id(body.u32());
  body.u32();
  Mapping mapping{.start = body.u64(), .length = body.u64(), .file_offset = body.u64()};
  mapping.executable = (record.misc() & PERF_RECORD_MISC_MMAP_DATA) == 0;
  const std::uint64_t generation =
      record.type == RecordType::mmap2 ? read_identity(body, record.misc(), mapping) : 0;
  if (!body.ok()) return false;
  mapping.path = c_string(body.rest());
  if (mapping.build_id.empty()) {
    // The kernel's mapping has the name of a symbol after its own.
    const auto found = header_.build_ids.find(mapping.path.starts_with(kernel) ? kernel : mapping.path);
    mapping.build_id =
        found != header_.build_ids.end() ? found->second : local_binaries_.build_id(mapping, generation);
  }
  if (pid != LocalTid::none) {
    symbolizer_.on_mapping(pid, mapping);
  } else if (mapping.path.starts_with(kernel)) {
    symbolizer_.set_recorded_kernel(
        {kernel_release_, mapping.build_id, mapping.path.substr(kernel.size()), mapping.file_offset});
  }
  return true;
}

StackId Stacks::resolve(const Record& sample, const SampleParts& parts) {
  const Attribute& attribute = *sample.attribute;
  load_words(parts.callchain, sample.order, chain_);
  if (chain_.size() > limits::stack_depth) {
    chain_.resize(limits::stack_depth);
    ++cut_short;
  }
  const bool unwinds = !parts.registers.empty() && !parts.stack.empty();
  if (chain_.empty() && !unwinds && attribute.is_profile() && attribute.ip_place != 0) {
    const bool in_user = (sample.misc() & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    chain_ = {in_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL,
              sample.order.load<std::uint64_t>(&sample.bytes[attribute.ip_place])};
  }
  RawStack stack{.pid = sample.pid(), .tid = sample.tid(), .callchain = chain_};
  if (unwinds) {
    load_words(parts.registers, sample.order, registers_);
    stack.register_mask = attribute.register_mask;
    stack.registers = registers_;
    stack.memory = parts.stack;
  }
  return symbolizer_.resolve(stack).stack;
}

}  // namespace tsuite::perf
