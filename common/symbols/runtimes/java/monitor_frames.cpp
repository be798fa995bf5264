#include "common/symbols/runtimes/java/monitor_frames.hpp"

#include <algorithm>

#include "common/frames/java_names.hpp"

namespace tsuite::java {
namespace {

constexpr unsigned stack_pointer = 7;
constexpr std::size_t most_readings = 1U << 14U;
constexpr std::size_t most_classes = 4096;
constexpr Nanos class_trusted_for = 2_ms;
/// The functions that enter a monitor lie within this many frames of each other.
constexpr std::size_t nearby = 4;

}  // namespace

bool MonitorFrames::enters_monitor(FrameId native) {
  const auto [entry, added] = entering_.try_emplace(native);
  if (added) entry.value() = is_monitor_entry(catalog_.name(catalog_.frame(native).function));
  return entry->second;
}

// By the time of reading, the JVM may have taken the monitor from its object, and even given it to another.
FrameId MonitorFrames::frame_for(std::uint64_t monitor, std::uint64_t top) {
  if (readings_.size() == most_readings) readings_.clear();
  Reading& last = readings_[hash_of(monitor, top)];
  const Nanos now = monotonic_now();
  if (now - last.read_at <= class_trusted_for) return last.frame;
  last.read_at = now;
  const std::string name = threads_.monitor_class(monitor);
  if (name.empty()) return last.frame;
  if (by_class_.size() == most_classes && !by_class_.contains(name)) return last.frame = FrameId::none;
  FrameId& frame = by_class_[name];
  if (frame == FrameId::none) {
    frame = catalog_.intern(Frame{.function = catalog_.intern(monitor_frame_name(name)),
                                  .module = catalog_.intern(jvm_module),
                                  .space = Frame::Space::jit});
  }
  const bool changed = last.frame != FrameId::none && last.frame != frame;
  return last.frame = changed ? FrameId::none : frame;
}

bool MonitorFrames::name_frame(const Cursor& cursor, FrameId native, std::vector<FrameId>& frames) {
  if (cursor.interrupted || !enters_monitor(native)) return false;
  const auto inner = std::span(frames).last(std::min(frames.size(), nearby));
  if (std::ranges::any_of(inner, [&](FrameId id) { return catalog_.frame(id).space == Frame::Space::jit; }))
    return false;
  FrameId found = FrameId::none;
  // The function that waits has its monitor in one of these.
  for (const unsigned number : x86_64_preserved_registers) {
    const std::uint64_t value = cursor.registers.get(number).value_or(0);
    if (value == 0 || value % sizeof value != 0) continue;
    const FrameId frame = frame_for(value, cursor.registers.get(stack_pointer).value_or(0));
    if (frame == FrameId::none) continue;
    if (found != FrameId::none && found != frame) return false;
    found = frame;
  }
  if (found != FrameId::none) frames.insert(frames.end(), {native, found});
  return found != FrameId::none;
}

}  // namespace tsuite::java
