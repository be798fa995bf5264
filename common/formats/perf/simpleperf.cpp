#include "common/formats/perf/simpleperf.hpp"

#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>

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

}  // namespace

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

}  // namespace tsuite::perf
