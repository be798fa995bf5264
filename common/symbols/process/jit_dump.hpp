// The names of a JIT compiler's code, from the jit-PID.dump that its process has mapped.
#pragma once

#include <memory>

#include "common/base/pacer.hpp"
#include "common/event/mapping.hpp"
#include "common/symbols/process/jit_map.hpp"

namespace tsuite {

/// Takes a jitdump piece by piece, and skips the copies of code that make up most of it.
class JitDumpParser {
 public:
  /// Where in the file the next piece must begin.
  std::uint64_t offset() const { return offset_; }
  /// Uses the records that begin in `piece`. False if there was none, or the file is no jitdump.
  bool add(std::string_view piece);
  const JitSymbols& symbols() const { return symbols_; }

 private:
  /// The size of the record; 0 if too little of it is there, or it is damaged.
  std::uint32_t add_record(std::string_view bytes);

  std::uint64_t offset_ = 0;
  JitSymbols symbols_;
};

/// Follows the file as the process adds to it.
class JitDump {
 public:
  /// Null unless the mapping is of such a file. That of a recorded process is looked for under `symfs`.
  static std::shared_ptr<JitDump> open(const Mapping& mapping, std::optional<LocalTid> live,
                                       const std::string& symfs);
  explicit JitDump(Fd file) : file_(std::move(file)) {}

  std::optional<Symbol> find(std::uint64_t address);

 private:
  Fd file_;
  JitDumpParser parser_;
  Pacer pacer_{10, 15_ms};
};

}  // namespace tsuite
