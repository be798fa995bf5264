#include "session/renewal.hpp"

#include <algorithm>

#include "common/base/file.hpp"
#include "common/capture/memory_watch.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

constexpr std::uint64_t least_usual_allowance = std::uint64_t{16} << 20U;
/// The symbols of the programs that are running are loaded in these.
constexpr int warming_periods = 3;
constexpr int lasting_periods = 3;
constexpr Nanos release_interval = 1_s;

}  // namespace

void Renewal::on_window_end(Span /*window*/) {
  if (due_) return;
  // What a passing storm took must count neither as growth nor as the starting size.
  if (const Nanos now = monotonic_now(); now >= next_release_) {
    release_free_memory();
    next_release_ = now + release_interval;
  }
  if (periods_ < warming_periods) {
    ++periods_;
    starting_size_ = resident_bytes();
    return;
  }
  const std::uint64_t allowance = allowance_.value_or(std::max(least_usual_allowance, starting_size_ / 4));
  const bool grown = std::max(resident_bytes(), starting_size_) - starting_size_ >= allowance;
  periods_over_ = grown ? periods_over_ + 1 : 0;
  due_ = periods_over_ == lasting_periods;
  if (due_) session_.stop();
}

std::uint64_t resident_bytes() {
  return status_bytes(read_file("/proc/self/status").value_or(""), "VmRSS").value_or(0);
}

}  // namespace tsuite
