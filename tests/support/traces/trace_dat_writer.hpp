// Writes trace.dat files for tests.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "tests/support/traces/traced.hpp"

namespace tsuite::test {

class TraceDatWriter {
 public:
  struct Options {
    Recorder recorder;
    int version = 6;
    std::string compression = "none";  // in version 7, also "zlib" or "zstd"
    std::string clock = "local";
    std::string kallsyms;
    /// Every event is there twice: in the top instance, and in another.
    bool second_instance = false;
  };

  TraceDatWriter() = default;
  explicit TraceDatWriter(Options options) : options_(std::move(options)) {}

  TraceDatWriter& add(const Trace& trace);
  /// Events were overwritten before this CPU's next. With 0, the page does not say how many.
  TraceDatWriter& lose(int cpu, std::uint64_t count);
  TraceDatWriter& option(std::uint16_t id, std::string_view data);

  std::string bytes() const;

 private:
  struct Ring {
    std::string pages;
    std::string records;  // of the page being filled
    std::uint64_t page_time = 0;
    std::uint64_t time = 0;
    std::optional<std::uint64_t> lost;
  };

  Packer packer() const { return {options_.recorder.big_endian}; }
  void add_record(const Traced& event);
  std::string all_pages(const Ring& ring) const;
  std::string common_options() const;
  std::string compressed(std::string_view bytes) const;
  std::string section(std::uint16_t id, std::string_view bytes) const;
  std::string version_6() const;
  std::string version_7() const;

  Options options_;
  std::map<int, Ring> rings_;
  std::map<int, std::string> names_;
  std::string extra_options_;
};

}  // namespace tsuite::test
