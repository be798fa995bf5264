#include "common/formats/perf/stacks.hpp"

#include "common/formats/perf/simpleperf.hpp"

namespace tsuite::perf {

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
  std::optional<MmapRecord> mmap = record.as_mmap();
  if (!mmap) return false;
  Mapping& mapping = mmap->mapping;
  if (mapping.build_id.empty()) {
    // The kernel's mapping has the name of a symbol after its own.
    const auto found = header_.build_ids.find(mapping.path.starts_with(kernel) ? kernel : mapping.path);
    mapping.build_id = found != header_.build_ids.end()
                           ? found->second
                           : local_binaries_.build_id(mapping, mmap->inode_generation);
  }
  if (mmap->pid != LocalTid::none) {
    symbolizer_.on_mapping(mmap->pid, mapping);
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
    const auto leaf = sample.leaf_chain();
    chain_.assign(leaf.begin(), leaf.end());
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
