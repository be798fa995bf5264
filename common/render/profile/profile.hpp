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

class CallTree;

struct ProfileFrame {
  /// It sets the colour in a flame graph; kernel frames end in `_[k]` in folded text.
  enum class Kind : std::uint8_t { user, kernel, waker_user, waker_kernel, run_queue, thread, label, on_cpu };
  std::string name;
  Kind kind = Kind::user;
  // These give pprof its addresses and lines.
  bool leaf = false;  // the innermost user frame, whose address is not a return address
  FrameId id = FrameId::none;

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

/// It keeps only what its format shows. Copies share their stacks.
class Profile {
 public:
  /// Nanoseconds are written as microseconds in folded text.
  enum class Unit : std::uint8_t { nanoseconds, samples };

  /// For Format::folded, svg or pprof. The catalog is that of the frames' ids, if they have any.
  Profile(std::string title, Unit unit, const ReportStyle& style, const Catalog* catalog = nullptr);

  /// pprof's sample types: what the weights measure, such as "off_cpu", and what the counts of add() are, if
  /// there are any. Call it before add(). The default is "time" or "samples", with no counts.
  void set_measures(std::string weight, std::string count = "");

  /// Frames are root first. Equal stacks add up. Only pprof shows the thread and the count.
  /// Without a count, a weight of 0 or less adds nothing.
  void add(std::span<const ProfileFrame> frames, std::int64_t weight, const ThreadName& thread = {},
           std::uint64_t count = 0);

  /// Only for Format::folded.
  void keep_heaviest_lines(std::size_t count);

  /// Makes it the difference from an earlier profile, whose weights are multiplied by `scale`. Only for
  /// Format::svg. Throws Error if the two measure different things.
  void compare_with(const Profile& before, double scale);

  const std::string& title() const;
  /// Empty for pprof.
  const CallTree& tree() const;
  bool is_comparison() const;
  const std::vector<std::string>& notes() const;
  /// What the counts of folded text are: "us", or the name of the measure.
  std::string folded_unit() const;

  /// Shown after the trace's warnings.
  void add_note(std::string text);

  /// The trace's warnings are shown where the format has room.
  std::string render(const TraceSummary& trace) const;
  /// The same, for Report::document.
  std::function<std::string(const TraceSummary&)> document() const {
    return [profile = *this](const TraceSummary& trace) { return profile.render(trace); };
  }

 private:
  struct Data;
  std::shared_ptr<Data> data_;
};

}  // namespace tsuite
