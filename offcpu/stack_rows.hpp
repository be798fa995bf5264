// Gives sites their frames' names, and merges those that then read alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/render/profile/profile.hpp"
#include "common/render/report/leeway.hpp"
#include "offcpu/stack_times.hpp"

namespace tsuite::offcpu {

struct FrameSettings {
  enum class Spaces : std::uint8_t { both, user, kernel };
  Spaces spaces = Spaces::both;
  bool delimited = false;  // a "-" between user and kernel frames
  bool inlined = false;
  bool lines = false;
  bool by_thread = false;  // threads of one name stay apart
};

struct WakerRow {
  std::string name;                 // the thread's, or a remark such as "[interrupt]"
  std::vector<ProfileFrame> stack;  // root first
};

struct StackRow {
  ThreadName thread;                // always with a name; with ids only for FrameSettings::by_thread
  std::vector<ProfileFrame> stack;  // root first; never empty
  std::optional<WakerRow> waker;
  Times times;
  Leeway leeway;
  bool often_idle = false;  // only for Format::table
  /// Only for pprof, which keeps threads and addresses apart: a row for each site that was merged.
  std::vector<StackRow> sites;
  const Thread* owner = nullptr;  // of such a row

  /// The thread and its stack.
  std::vector<ProfileFrame> sleeper_frames() const;
  /// Those, and then the waker's upside down, as offwaketime has them: the two leaves meet at "--".
  std::vector<ProfileFrame> all_frames() const;
};

struct StackRows {
  std::vector<StackRow> rows;  // the longest first, but those that are often idle last
  /// Inlined frames or lines were asked for, and no user frame had any.
  bool lacks_debug_info = false;
};

/// "comm", or "comm/tid".
std::string frame_name(const ThreadName& thread);

/// For the stacks of goroutines. What it is given must outlive it.
std::function<std::vector<ProfileFrame>(StackId)> stack_namer(const Timeline& timeline,
                                                              const FrameSettings& settings,
                                                              const ReportStyle& style);

StackRows name_stacks(const Timeline& timeline, const StackTimes& times, const FrameSettings& settings,
                      const ReportStyle& style);

}  // namespace tsuite::offcpu
