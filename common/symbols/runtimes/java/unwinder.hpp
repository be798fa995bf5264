// Names and leaves the frames of HotSpot's interpreter, compiled methods and stubs, on x86-64.
#pragma once

#include "common/symbols/runtimes/java/code_points.hpp"
#include "common/symbols/runtimes/java/threads.hpp"
#include "common/symbols/runtimes/java/turnover.hpp"

namespace tsuite::java {

/// It takes no step that does not lead to a place that a call can return to.
class Unwinder {
 public:
  Unwinder(Vm& vm, const Classes& classes, Threads& threads, Turnover& turnover);

  bool covers(const Cursor& cursor) const { return code_.contains(cursor.registers.pc); }
  bool out_of_names() const { return methods_.names().spent(); }
  /// These two are as in Runtime, for a cursor that it covers.
  bool name_frame(const Cursor& cursor, ThreadMemory& memory, std::vector<FrameId>& frames);
  Runtime::Step leave_frame(const Cursor& cursor, ThreadMemory& memory);

 private:
  struct Interpreted {
    std::uint64_t frame_pointer = 0;
    const Method* method = nullptr;  // null if the frame cannot be read, or is none
    std::optional<std::uint64_t> position;
    Walk::End failure = Walk::End::lost;
  };

  Interpreted read_interpreted(const Blob& blob, const Cursor& cursor, ThreadMemory& memory);
  Runtime::Step leave_interpreted(const Blob& blob, const Cursor& cursor, ThreadMemory& memory);
  Runtime::Step leave_compiled(Blob& blob, const Cursor& cursor, ThreadMemory& memory);
  const CodePoint& point_of(Blob& blob, const Cursor& cursor, ThreadMemory& memory);
  /// The code may have been freed since the sample, and its place given to another method.
  bool is_foreign(Blob& method, const Cursor& cursor, ThreadMemory& memory);
  Runtime::Step checked(Runtime::Step step, ThreadMemory& memory);

  Threads& threads_;
  Turnover& turnover_;
  Methods methods_;
  CodeCache code_;
  CodePoints points_;
};

}  // namespace tsuite::java
