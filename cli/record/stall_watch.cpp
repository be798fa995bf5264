#include "cli/record/stall_watch.hpp"

#include <fmt/core.h>

#include <utility>

#include "common/base/text.hpp"

namespace tsuite::cli {

std::string StallWatch::take_stall() {
  const Stall stall = *std::exchange(worst_, std::nullopt);
  return fmt::format("{} {} {} for a CPU, from {}", stall.thread.label(),
                     stall.ended ? "waited" : "has waited", format_duration(stall.delay.length()),
                     format_timestamp(stall.delay.begin));
}

void StallWatch::on_wait(const Wait& wait) {
  OpenDelay& open = open_[*wait.thread];
  const bool continued = wait.open_begin && !open.so_far.empty() && open.so_far.end == wait.queued.begin;
  const Span delay{continued ? open.so_far.begin : wait.queued.begin, wait.queued.end};
  const bool counted = continued && open.counted;
  const bool stalled =
      wait.delayed && delay.length() > over_ && (!wait.open_end || delay.length() > patience_);
  open = wait.open_end ? OpenDelay{delay, counted || stalled} : OpenDelay{};
  if (!stalled || counted || !timeline_.shows(wait.thread, wait.cpu)) return;
  if (worst_ && worst_->delay.length() >= delay.length()) return;
  worst_ = Stall{timeline_.name_of(wait.thread), delay, !wait.open_end};
}

}  // namespace tsuite::cli
