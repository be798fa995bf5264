#include "session/renewal.hpp"

#include <algorithm>
#include <array>

#include "common/base/file.hpp"
#include "common/capture/memory_watch.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

constexpr std::uint64_t least_usual_allowance = std::uint64_t{16} << 20U;
/// The symbols of the programs that are running are loaded in these.
constexpr std::uint64_t warming_periods = 3;
constexpr int lasting_periods = 3;
/// A trace that begins in a storm starts large, and would never count as grown. So it is ended after this
/// many periods. When each of these has been tried, that size is the usual one.
constexpr std::array<std::uint64_t, 3> periods_of_large_starts{24, 120, 720};
constexpr Nanos release_interval = 1_s;

}  // namespace

bool GrowthRule::ends_trace(std::uint64_t size) {
  if (++trace_.periods <= warming_periods) {
    trace_.starting_size = size;
    if (trace_.periods == warming_periods) weigh_start();
    return false;
  }
  trace_.periods_over = has_grown(trace_.starting_size, size) ? trace_.periods_over + 1 : 0;
  if (trace_.periods_over < lasting_periods && trace_.periods != trace_.last_period) return false;
  // Growth shows that the storm goes on, so it does not use up a try.
  if (trace_.periods == trace_.last_period) ++large_starts_;
  trace_ = {};
  return true;
}

bool GrowthRule::has_grown(std::uint64_t from, std::uint64_t to) const {
  return std::max(from, to) - from >= allowance_.value_or(std::max(least_usual_allowance, from / 4));
}

void GrowthRule::weigh_start() {
  if (usual_size_ && has_grown(*usual_size_, trace_.starting_size) &&
      large_starts_ < periods_of_large_starts.size()) {
    trace_.last_period = periods_of_large_starts[large_starts_];
  } else {
    usual_size_ = trace_.starting_size;
    large_starts_ = 0;
  }
}

void Renewal::on_window_end(Span /*window*/) {
  if (due_) return;
  // What a passing storm took must count neither as growth nor as the starting size.
  if (const Nanos now = monotonic_now(); now >= next_release_) {
    release_free_memory();
    next_release_ = now + release_interval;
  }
  due_ = rule_.ends_trace(resident_bytes());
  if (due_) session_.stop();
}

std::uint64_t resident_bytes() {
  return status_bytes(read_file("/proc/self/status").value_or(""), "VmRSS").value_or(0);
}

}  // namespace tsuite
