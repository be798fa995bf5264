// Puts an interpreter's frames in the place of the native ones that ran them.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/symbols/runtimes/heap_stacks.hpp"

namespace tsuite {

class Splicer {
 public:
  /// What a native stack says of the interpreter.
  struct Shape {
    std::size_t loops = 0;
    /// Stands for the library or system call that the interpreter has called; 0 if it is at its own work.
    std::uint64_t callee = 0;
    bool in_extension = false;  // which only a few of the interpreted functions can be calling
  };
  struct Occasion {
    bool running = false;  // and not at a call that waits or wakes
    bool exact = false;    // the frames are of the same moment as the stack
    bool marked = false;   // the result is to be `inferred`
  };

  Splicer(Catalog& catalog, NameId loop) : catalog_(catalog), loop_(loop) {}

  Shape shape_of(StackId native);
  /// The interpreter's own calls that lead to its frames are left out. `native` if the frames have no place
  /// in it.
  StackId splice(StackId native, const HeapFrames& frames, Occasion occasion);
  /// The frames that two readings have in common. The last has no line if it has moved on.
  HeapFrames shared_by(const HeapFrames& one, const HeapFrames& other);

 private:
  bool is_loop(FrameId id) const { return catalog_.frame(id).function == loop_; }
  Shape read_shape(std::span<const FrameId> frames);
  void append_callees(std::span<const FrameId> callees, NameId interpreter, bool running);

  Catalog& catalog_;
  NameId loop_;
  std::set<NameId> interpreters_;  // the modules that the loop has been seen in
  HashMap<StackId, Shape> shapes_;
  std::vector<FrameId> spliced_;
};

/// How many calls of the interpreter's loop the frames are in.
std::size_t loops_of(const HeapFrames& frames);

}  // namespace tsuite
