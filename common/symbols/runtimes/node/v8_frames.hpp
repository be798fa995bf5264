// Tells which JavaScript function a frame of V8's belongs to.
#pragma once

#include "common/symbols/runtimes/node/v8_code.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite::node {

/// A stack is read some time after it was copied. By then the collector may have moved the closure that a
/// frame points to, and put another in its place. So a name rests on the frame's bytecode or machine code.
class V8Frames {
 public:
  V8Frames(RuntimeProcess& process, const V8Layout& layout, const Architecture& architecture)
      : architecture_(architecture), heap_(process, layout) {}

  /// As in Runtime.
  bool name_frame(const Cursor& cursor, const CodeSite& site, ThreadMemory& memory,
                  std::vector<FrameId>& frames);
  std::optional<Runtime::Step> leave_frame(const Cursor& cursor, const CodeSite& site,
                                           ThreadMemory& memory) const;

  bool out_of_names() const { return functions_.names().spent(); }
  /// How many frames were JavaScript's, and could not be named.
  std::uint64_t unknown_frames() const { return unknown_frames_; }

 private:
  /// The words below the frame pointer.
  struct Slots {
    Tagged context;  // or a number, in a frame that is no function's
    Tagged closure;
    Tagged bytecode;
    Tagged offset;  // in the bytecode, unless that has been compiled
    Tagged feedback;

    bool of_function() const { return context.is_object() && closure.is_object(); }
  };

  Slots read_slots(const Cursor& cursor, ThreadMemory& memory) const;
  std::optional<Object> function_of_closure(Tagged closure);
  std::optional<Object> function_of_bytecode(const Slots& slots);
  std::optional<FrameId> bytecode_frame(const Slots& slots, bool calling);
  void add_optimised_caller(const Cursor& cursor, const Slots& slots, Tagged callee, ThreadMemory& memory,
                            std::vector<FrameId>& frames);

  const Architecture& architecture_;
  V8Heap heap_;
  V8Functions functions_{heap_};
  V8Code code_{heap_, functions_};
  HashMap<std::uint64_t, Tagged> owners_;        // the function that each bytecode was last found in
  HashMap<std::uint64_t, FrameId> last_frames_;  // by bytecode and offset, for when the process has gone
  std::uint64_t unknown_frames_ = 0;
};

}  // namespace tsuite::node
