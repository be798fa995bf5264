// Weighted stacks, as a value, and as folded text, a flame graph or pprof.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/render/report/report.hpp"

namespace tsuite {

struct ProfileFrame {
  /// It sets the colour in a flame graph; kernel frames end in `_[k]` in folded text.
  enum class Kind : std::uint8_t { user, kernel, waker_user, waker_kernel, run_queue, thread, label, on_cpu };
  std::string name;
  Kind kind = Kind::user;

  bool in_kernel() const { return kind == Kind::kernel || kind == Kind::waker_kernel; }
};

/// Frames that stand for something other than a function.
namespace pseudo_frame {
inline constexpr std::string_view run_queue = "[runqueue]";
inline constexpr std::string_view preempted = "[preempted]";
inline constexpr std::string_view on_cpu = "[on-cpu]";
inline constexpr std::string_view no_stack = "[no stack]";
inline constexpr std::string_view waker_boundary = "--";
inline constexpr std::string_view kernel_boundary = "-";
}  // namespace pseudo_frame

/// The frames of a stack, root first, behind its quality mark.
std::vector<ProfileFrame> profile_frames(const Catalog& catalog, StackId stack);

/// Copies share their stacks.
class Profile {
 public:
  /// Nanoseconds are written as microseconds in folded text.
  enum class Unit : std::uint8_t { nanoseconds, samples };

  Profile(std::string title, Unit unit);

  /// Frames are root first. Equal stacks add up. A weight of 0 or less adds nothing.
  void add(std::span<const ProfileFrame> frames, std::int64_t weight);

  /// What the weights measure, as pprof's sample type: "off_cpu", "cpu". The default is "time" or "samples".
  void set_measure(std::string name);

  /// Shown after the trace's warnings.
  void add_note(std::string text);

  /// Format::folded, svg or pprof. The trace's warnings are shown where the format has room.
  std::string render(Format format, const TraceSummary& trace) const;
  /// The same, for Report::document.
  std::function<std::string(const TraceSummary&)> document(Format format) const {
    return [format, profile = *this](const TraceSummary& trace) { return profile.render(format, trace); };
  }

 private:
  struct Data;
  std::shared_ptr<Data> data_;
};

}  // namespace tsuite
