// From a frame's code object to its function, file and line.
#pragma once

#include "common/base/hash_map.hpp"
#include "common/symbols/runtimes/name_budget.hpp"
#include "common/symbols/runtimes/python/interpreter.hpp"

namespace tsuite::python {

/// Whether a source file is part of the standard library.
bool in_standard_library(std::string_view path);

/// Keeps what it has read of one process's code objects.
class Functions {
 public:
  struct Found {
    FrameId frame = FrameId::none;  // `none` for one of the interpreter's own, which tracebacks leave out too
    bool resumable = false;         // a generator or a coroutine
  };

  explicit Functions(const Layout& layout) : layout_(layout) {}

  /// Code may have been freed since the last round, and its memory used again.
  void begin_round() { ++round_; }
  /// Nothing unless the frame has a code object, and is inside it.
  std::optional<Found> find(RuntimeProcess& process, const RawFrame& frame);
  const NameBudget& names() const { return names_; }
  bool saw_event_loop() const { return saw_event_loop_; }

 private:
  struct Code {
    std::uint64_t identity = 0;
    std::uint64_t confirmations = 0;
    std::uint64_t next_check = 0;  // a round
    Frame frame;                   // without its line
    std::int32_t first_line = 0;
    std::uint64_t size = 0;
    std::string lines;
    bool resumable = false;
    bool hidden = false;
    int tries_to_qualify = 0;
    HashMap<std::uint64_t, FrameId> frames;  // by offset
  };

  Code* current(RuntimeProcess& process, const RawFrame& frame);
  std::optional<Code> load(RuntimeProcess& process, const Header& header);
  void qualify(RuntimeProcess& process, const RawFrame& frame, const Header& header, Code& code);

  const Layout& layout_;
  HashMap<std::uint64_t, Code> codes_;
  std::uint64_t round_ = 1;
  std::size_t kept_bytes_ = 0;
  NameBudget names_;
  bool saw_event_loop_ = false;
};

}  // namespace tsuite::python
