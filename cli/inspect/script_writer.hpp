// Writes events in the layout of `perf script`.
#pragma once

#include <cstdint>
#include <string>

#include "common/timeline/timeline.hpp"

namespace tsuite::cli {

class ScriptWriter {
 public:
  struct Style {
    bool nanoseconds = false;
    bool pids = false;
    bool stacks = true;
  };

  /// The timeline names the threads, so feed it each event before writing that.
  ScriptWriter(Style style, const Timeline& timeline)
      : style_(style), timeline_(timeline), catalog_(timeline.catalog()) {}

  /// Comment lines that describe the machine.
  std::string header() const;
  /// The lines of a traced event or a Lost.
  std::string lines(const Event& event) const;

 private:
  std::string columns(const Event& event, bool aligned) const;
  std::string description(const Event& event) const;
  std::string fields(const Event& event) const;
  std::string block_fields(const Event& event, const BlockIo& io) const;
  std::string frame_text(FrameId id) const;
  std::string stack_lines(StackId id) const;
  std::string text(NameId id) const;
  /// `known`, or else the thread's latest name.
  std::string comm(Tid tid, Cpu cpu, NameId known = NameId::none) const;

  Style style_;
  const Timeline& timeline_;
  const Catalog& catalog_;
};

}  // namespace tsuite::cli
