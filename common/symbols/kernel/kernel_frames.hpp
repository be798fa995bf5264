// Names kernel addresses, from whichever symbols are known to fit the trace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/event/summary.hpp"
#include "common/symbols/kernel/kallsyms.hpp"
#include "common/symbols/process/mapping.hpp"

namespace tsuite {

class KernelFrames {
 public:
  /// Throws Error if there is a `kallsyms_path` and it cannot be read.
  KernelFrames(bool live, const std::string& kallsyms_path, Catalog& catalog);

  void set_carried_symbols(std::string text);
  void set_recorded_kernel(const RecordedKernel& kernel);

  struct Site {
    FrameId frame = FrameId::none;
    bool tracer = false;
    bool interrupt_entry = false;
  };
  Site site(std::uint64_t address, bool return_address);
  /// From a line of /proc/PID/stack, such as "[<0>] pipe_read+0x2c/0x40 [module]"; `none` if it is not one.
  FrameId frame_of_line(std::string_view line);
  NameId data_symbol(std::uint64_t address);
  void preload() { symbols(); }

  /// Why there are no symbols, once they have been needed; else empty.
  std::vector<Warning> doubts() const;

 private:
  const Kallsyms& symbols();
  Kallsyms load() const;
  Kallsyms load_local() const;
  void forget();

  bool live_;
  Catalog& catalog_;
  std::string given_;
  std::string carried_;
  RecordedKernel recorded_;
  std::optional<Kallsyms> symbols_;
  HashMap<std::uint64_t, Site> leaves_;
  HashMap<std::uint64_t, Site> returns_;
};

}  // namespace tsuite
