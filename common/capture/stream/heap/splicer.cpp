#include "common/capture/stream/heap/splicer.hpp"

#include <algorithm>
#include <utility>

#include "common/frames/names.hpp"

namespace tsuite {
namespace {

constexpr std::size_t most_shapes = 100'000;

}  // namespace

std::size_t loops_of(const HeapFrames& frames) {
  return static_cast<std::size_t>(std::ranges::count(frames, FrameId::none));
}

Splicer::Shape Splicer::read_shape(std::span<const FrameId> frames) {
  const auto loop = [&](FrameId id) { return is_loop(id); };
  const auto innermost = std::find_if(frames.rbegin(), frames.rend(), loop);
  if (innermost != frames.rend()) interpreters_.insert(catalog_.frame(*innermost).module);
  Shape shape{static_cast<std::size_t>(std::ranges::count_if(frames, loop))};
  // A stack that is cut short may end before it reaches the loop.
  const auto outside = std::find_if(innermost.base(), frames.end(), [&](FrameId id) {
    return !interpreters_.contains(catalog_.frame(id).module);
  });
  if (outside == frames.end() || catalog_.frame(*outside).space == Frame::Space::kernel) return shape;
  const Frame& callee = catalog_.frame(*outside);
  if (!meaning_of("", callee.space, catalog_.name(callee.module)).is(trait::system_library)) {
    shape.callee = hash_of(callee.module);
    shape.in_extension = true;
  } else if (catalog_.frame(frames.back()).space == Frame::Space::kernel) {
    shape.callee = hash_of(callee.module, callee.function);
  }
  return shape;
}

Splicer::Shape Splicer::shape_of(StackId native) {
  if (const auto known = shapes_.find(native); known != shapes_.end()) return known->second;
  return bounded_entry(shapes_, native, most_shapes) = read_shape(catalog_.stack(native).frames);
}

// The nameless code of a stripped interpreter would make a row of each address in a profile, so its time goes
// to the function that it runs. At a wait, those frames help to tell what the wait is for.
void Splicer::append_callees(std::span<const FrameId> callees, NameId interpreter, bool running) {
  const auto is_own = [&](FrameId id) { return catalog_.frame(id).module == interpreter; };
  const auto is_nameless = [&](FrameId id) { return catalog_.frame(id).function == NameId::none; };
  const auto kernel = callees.first(catalog_.count_user_frames(callees)).end();
  auto end = kernel;
  if (running && end != callees.begin() && is_nameless(end[-1])) {
    while (end != callees.begin() && is_own(end[-1])) --end;
  }
  std::copy_if(callees.begin(), end, std::back_inserter(spliced_),
               [&](FrameId id) { return !running || !is_own(id) || !is_nameless(id); });
  spliced_.insert(spliced_.end(), kernel, callees.end());
}

StackId Splicer::splice(StackId native, const HeapFrames& frames, Occasion occasion) {
  const Stack stack = catalog_.stack(native);
  const bool truncated = stack.quality == Stack::Quality::truncated;
  const std::size_t loops = shape_of(native).loops;
  if (frames.empty() || (loops == 0 && !truncated)) return native;

  spliced_.clear();
  auto next = frames.begin();
  const auto append_groups = [&](std::ptrdiff_t count) {
    for (; count > 0 && next != frames.end(); --count) {
      const auto end = std::find(++next, frames.end(), FrameId::none);
      spliced_.insert(spliced_.end(), std::exchange(next, end), end);
    }
  };
  // Frames of the same moment fit at the leaf. Those of another are likeliest to fit at the root.
  std::ptrdiff_t owed = occasion.exact || truncated ? static_cast<std::ptrdiff_t>(loops_of(frames)) -
                                                          static_cast<std::ptrdiff_t>(loops)
                                                    : 0;
  if (loops == 0) append_groups(owed);
  NameId interpreter = NameId::none;
  auto from = stack.frames.begin();
  for (std::size_t passed = 0; passed < loops; ++passed) {
    const auto loop = std::find_if(from, stack.frames.end(), [&](FrameId id) { return is_loop(id); });
    interpreter = catalog_.frame(*loop).module;
    std::copy_if(from, loop, std::back_inserter(spliced_),
                 [&](FrameId id) { return catalog_.frame(id).module != interpreter; });
    append_groups(++owed);
    owed = std::min<std::ptrdiff_t>(owed, 0);
    from = loop + 1;
  }
  append_callees({from, stack.frames.end()}, interpreter, occasion.running && loops != 0);
  return catalog_.intern(
      Stack{spliced_, occasion.marked && !truncated ? Stack::Quality::inferred : stack.quality});
}

HeapFrames Splicer::shared_by(const HeapFrames& one, const HeapFrames& other) {
  const auto [first, second] = std::ranges::mismatch(one, other);
  HeapFrames shared(one.begin(), first);
  if (first == one.end() || second == other.end()) return shared;
  Frame frame = catalog_.frame(*first);
  frame.line = catalog_.frame(*second).line;
  if (frame != catalog_.frame(*second)) return shared;
  frame.line = 0;
  shared.push_back(catalog_.intern(frame));
  return shared;
}

}  // namespace tsuite
