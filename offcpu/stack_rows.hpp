// Gives sites their frames' names, and merges those that then read alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/render/profile/profile.hpp"
#include "offcpu/stack_times.hpp"

namespace tsuite::offcpu {

struct FrameSettings {
  enum class Spaces : std::uint8_t { both, user, kernel };
  Spaces spaces = Spaces::both;
  bool delimited = false;  // a "-" between user and kernel frames
  bool inlined = false;
  bool lines = false;
  bool by_thread = false;  // threads of one name stay apart
  std::string symfs;
};

struct WakerRow {
  std::string name;                 // the thread's, or a remark such as "[interrupt]"
  std::vector<ProfileFrame> stack;  // root first
};

struct StackRow {
  std::string comm;
  std::optional<std::int32_t> tid;  // with FrameSettings::by_thread
  std::vector<ProfileFrame> stack;  // root first; never empty
  std::optional<WakerRow> waker;
  Times times;

  /// "comm", or "comm/tid".
  std::string thread_name() const { return tid ? comm + "/" + std::to_string(*tid) : comm; }
  /// The thread and its stack.
  std::vector<ProfileFrame> sleeper_frames() const;
  /// Those, and then the waker's upside down, as offwaketime has them: the two leaves meet at "--".
  std::vector<ProfileFrame> all_frames() const;
};

struct StackRows {
  std::vector<StackRow> rows;  // the longest first
  /// Inlined frames or lines were asked for, and no user frame had any.
  bool lacks_debug_info = false;
};

StackRows name_stacks(const Catalog& catalog, const StackTimes& times, const FrameSettings& settings);

}  // namespace tsuite::offcpu
