// Weighted stacks, as a value, and as folded text, a flame graph or pprof.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/render/report.hpp"

namespace tsuite {

struct ProfileFrame {
  /// It sets the colour in a flame graph; kernel frames end in `_[k]` in folded text.
  enum class Kind : std::uint8_t { user, kernel, waker_user, waker_kernel, run_queue, thread, label };
  std::string name;
  Kind kind = Kind::user;
};

/// The frames of a stack, root first, behind its quality mark.
std::vector<ProfileFrame> profile_frames(const Catalog& catalog, StackId stack);

class Profile {
 public:
  /// Nanoseconds are written as microseconds in folded text.
  enum class Unit : std::uint8_t { nanoseconds, samples };

  Profile(std::string title, Unit unit);
  Profile(Profile&& other) noexcept;
  Profile& operator=(Profile&& other) noexcept;
  ~Profile();

  /// Frames are root first. Equal stacks add up.
  void add(std::span<const ProfileFrame> frames, std::int64_t weight);

  /// Format::folded, svg or pprof. `notes`, such as the trace's warnings, are shown where the format has
  /// room.
  std::string render(Format format, const std::vector<std::string>& notes) const;

 private:
  struct Data;
  std::unique_ptr<Data> data_;
};

}  // namespace tsuite
