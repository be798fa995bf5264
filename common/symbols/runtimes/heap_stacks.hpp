// The frames that an interpreter keeps on its heap, where no sample's copy of the stack has them.
#pragma once

#include <memory>
#include <vector>

#include "common/base/units.hpp"
#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite {

/// Root first. `FrameId::none` comes before the frames of each call of the interpreter's loop.
using HeapFrames = std::vector<FrameId>;

/// Where a thread was at some moment of `span`.
struct HeapReading {
  LocalTid tid = LocalTid::none;
  Span span;
  std::shared_ptr<const HeapFrames> frames;
  bool interpreting = false;  // it was free to run interpreted code, as only the GIL's holder is
};

/// It is polled by a thread of its own, and may outlive the Runtime that made it.
class HeapStacks {
 public:
  virtual ~HeapStacks() = default;

  /// The native function whose frames these stand for. Any thread may ask.
  virtual NameId loop() const = 0;
  /// Appends a reading of each thread that has frames. `process` has no binary.
  virtual void read(RuntimeProcess& process, std::vector<HeapReading>& readings) = 0;
};

}  // namespace tsuite
