#include "common/formats/perf/stacks.hpp"

#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <array>
#include <ctime>

#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/elf_file.hpp"

namespace tsuite::perf {
namespace {

enum BinaryType : std::uint32_t { kernel = 0, elf = 2 };

struct Binary {
  std::uint32_t type = kernel;
  CarriedSymbols symbols;
};

constexpr std::uint32_t number_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t bytes_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

CarriedSymbols::Function read_function(protozero::pbf_reader message) {
  CarriedSymbols::Function function;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1): function.address = message.get_uint64(); break;
      case number_field(2): function.size = message.get_uint64(); break;
      case bytes_field(3): function.name = message.get_string(); break;
      default: message.skip(); break;
    }
  }
  return function;
}

Binary read_message(protozero::pbf_reader message) {
  Binary binary;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): binary.symbols.path = message.get_string(); break;
      case number_field(2): binary.type = message.get_uint32(); break;
      case number_field(3): binary.symbols.address = message.get_uint64(); break;
      case bytes_field(4): binary.symbols.functions.push_back(read_function(message.get_message())); break;
      case bytes_field(6):
        if (auto details = message.get_message(); details.next(1, protozero::pbf_wire_type::varint)) {
          binary.symbols.file_offset = details.get_uint64();
        }
        break;
      default: message.skip(); break;
    }
  }
  return binary;
}

Binary read_packed(ByteCursor cursor) {
  Binary binary;
  binary.symbols.path = cursor.string();
  binary.type = cursor.u32();
  binary.symbols.address = cursor.u64();
  for (std::uint32_t left = cursor.u32(); left > 0 && cursor.ok(); --left) {
    binary.symbols.functions.push_back({cursor.u64(), cursor.u32(), std::string(cursor.string())});
  }
  if (binary.type == elf) binary.symbols.file_offset = cursor.u64();
  return binary;
}

void add(const Binary& binary, Symbolizer& symbolizer) {
  if (binary.type != kernel) {
    symbolizer.add_carried_symbols(binary.symbols);
    return;
  }
  std::string kallsyms;
  for (const CarriedSymbols::Function& function : binary.symbols.functions) {
    kallsyms += fmt::format("{:016x} T {}\n", function.address, function.name);
  }
  if (!kallsyms.empty()) symbolizer.set_kernel_symbols(std::move(kallsyms));
}

/// The symbols that Android's simpleperf puts into its files. `section` is a series of binaries: as protocol
/// buffers in newer files, and packed plainly in older ones. False if it is damaged; what came before has
/// then been added.
bool add_simpleperf_symbols(std::string_view section, bool protobuf, Symbolizer& symbolizer) {
  ByteCursor cursor(as_byte_span(section), {});
  try {
    while (!cursor.rest().empty()) {
      const ByteSpan bytes = cursor.take(cursor.u32());
      if (bytes.empty()) continue;
      add(protobuf ? read_message({as_text(bytes).data(), bytes.size()}) : read_packed({bytes, {}}),
          symbolizer);
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return cursor.ok();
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

void Stacks::load_chain(ByteSpan callchain) {
  load_words(callchain, header_.order, chain_);
  if (chain_.size() > limits::stack_depth) {
    chain_.resize(limits::stack_depth);
    ++cut_short;
  }
}

StackId Stacks::resolve(LocalTid pid, LocalTid tid, ByteSpan callchain) {
  load_chain(callchain);
  return symbolizer_.resolve({.pid = pid, .tid = tid, .callchain = chain_}).stack;
}

StackId Stacks::resolve(const Record& sample, const SampleParts& parts) {
  const Attribute& attribute = *sample.attribute;
  load_chain(parts.callchain);
  const bool unwinds = !parts.registers.empty() && !parts.stack.empty();
  if (chain_.empty() && !unwinds && (attribute.is_profile() || attribute.counted) &&
      attribute.ip_place != 0) {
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

LocalBinaries::LocalBinaries(const TraceInfo& info, Nanos start) {
  utsname machine{};
  timespec wall{};
  if (uname(&machine) != 0 || info.hostname != machine.nodename || info.kernel != machine.release ||
      clock_gettime(CLOCK_REALTIME, &wall) != 0) {
    return;
  }
  // perf's clock is near the monotonic one. A start that is well ahead of that is from an earlier boot.
  const Nanos age = monotonic_now() - start;
  if (age > 0_s - 1_s) wall_start_ = nanos_of(wall) - std::max(age, 0_s);
}

std::string LocalBinaries::build_id(const Mapping& mapping, std::uint64_t generation) {
  if (!wall_start_ || mapping.inode == 0 || !mapping.executable) return {};
  const auto [entry, is_new] = known_.try_emplace(
      {mapping.path, mapping.device_major, mapping.device_minor, mapping.inode, generation});
  if (is_new) entry->second = look_up(mapping, generation);
  return entry->second;
}

std::string LocalBinaries::look_up(const Mapping& mapping, std::uint64_t generation) const {
  const std::optional<FoundFile> file = FoundFile::find("", mapping.path);
  if (!file || !file->is(mapping.device_major, mapping.device_minor, mapping.inode) ||
      nanos_of(file->status().st_ctim) > *wall_start_) {
    return {};
  }
  Fd fd = file->open();
  // The generation tells a reused inode, where both the record and the file system have one.
  std::array<std::uint32_t, 2> present{};  // The call is declared with a long, and writes an int.
  if (!fd || (generation != 0 && ioctl(fd.get(), FS_IOC_GETVERSION, present.data()) == 0 &&
              present[0] != static_cast<std::uint32_t>(generation))) {
    return {};
  }
  const std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(fd));
  return elf ? elf->build_id() : "";
}

}  // namespace tsuite::perf
