// Which of a stack's frames are an interrupt's own.
#pragma once

#include <span>

#include "common/event/catalog.hpp"

namespace tsuite {

/// The frames from the entry of the innermost interrupt on, as those before it are a bystander's. With no
/// entry, all of the kernel's. `is_entry` is asked about a FrameId.
template <typename IsEntry>
std::span<const FrameId> interrupt_part(const Catalog& catalog, std::span<const FrameId> frames,
                                        IsEntry is_entry) {
  const std::size_t users = catalog.count_user_frames(frames);
  std::size_t first = frames.size();
  while (first > users && !is_entry(frames[first - 1])) --first;
  while (first > users && is_entry(frames[first - 1])) --first;  // An entry may take several frames.
  return frames.subspan(first);
}

}  // namespace tsuite
