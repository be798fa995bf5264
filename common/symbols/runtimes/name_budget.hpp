// Bounds what one process's functions add to the catalog, which never forgets a name.
#pragma once

#include <atomic>
#include <cstddef>

#include "common/event/catalog.hpp"

namespace tsuite {

/// Ids only grow, so one that is no greater than all before has been paid for.
class NameBudget {
 public:
  static constexpr std::size_t most_bytes = 64U << 20U;

  NameId charge(const Catalog& catalog, NameId name) {
    if (name > newest_name_) bytes_ += catalog.name(newest_name_ = name).size();
    return name;
  }
  FrameId charge(FrameId frame) {
    if (frame > newest_frame_) {
      newest_frame_ = frame;
      bytes_ += sizeof(Frame);
    }
    return frame;
  }
  /// No more functions are to be read. Any thread may ask.
  bool spent() const { return bytes_ > most_bytes; }

 private:
  std::atomic<std::size_t> bytes_ = 0;
  NameId newest_name_ = NameId::none;
  FrameId newest_frame_ = FrameId::none;
};

}  // namespace tsuite
