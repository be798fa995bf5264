// What a perf.data says about itself: in its header and feature sections or, in pipe mode, in records.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/event/source.hpp"
#include "common/formats/input.hpp"
#include "common/formats/tracing_data.hpp"
#include "common/kernel_abi/perf_records.hpp"

namespace tsuite::perf {

/// Whether a file that starts with these bytes is a perf.data.
bool has_magic(std::string_view start);

class Header {
 public:
  /// Leaves `input` at the first record, and fills in `info`. Throws Error.
  Header(Input& input, TraceInfo& info);

  /// Takes in one of the recorder's own records. `extra` is what followed it outside its size.
  void on_record(RecordType type, ByteSpan record, ByteSpan extra);

  ByteOrder order;
  std::uint64_t data_end = ~0ULL;
  Attributes attributes;
  TracingData tracing;
  std::map<std::string, std::string, std::less<>> build_ids;  // by path
  std::string simpleperf_symbols;
  bool simpleperf_protobuf = false;
  bool has_parts = false;   // `perf record --threads` put the kernel's records into files beside this one
  bool per_thread = false;  // perf followed threads, and not CPUs
  /// How the file is incomplete, if it is.
  std::string damage;

 private:
  struct Section {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };
  void read_file_header(ByteSpan header);
  void read_attributes(Section section, std::uint64_t entry_size);
  void read_features(ByteSpan bitmap);
  std::optional<std::string> read_section(Section section) const;
  void on_feature(std::uint64_t feature, ByteSpan bytes);
  void on_tracing_data(ByteSpan bytes);
  void on_build_id(ByteSpan record);
  void on_event_names(ByteCursor cursor);
  void on_simpleperf_facts(ByteCursor cursor);
  [[noreturn]] void fail(std::uint64_t offset, std::string_view what) const;

  Input& input_;
  TraceInfo& info_;
};

}  // namespace tsuite::perf
