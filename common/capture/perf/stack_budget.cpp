#include "common/capture/perf/stack_budget.hpp"

#include <algorithm>

#include "common/capture/perf/tid_filter.hpp"

namespace tsuite {
namespace {

constexpr Nanos burst = 200_ms;
constexpr std::int64_t least_burst = 40;  // stacks
/// The debt of all threads together at which each is allowed less. A storm runs up half of it before its two
/// are hot.
constexpr Nanos common_debt = burst * 4 * StackBudget::thread_rate / StackBudget::shared_rate;
constexpr Nanos review_interval = 100_ms;
constexpr Nanos cooling_time = 1_s;
constexpr Nanos longest_cooling_time = 32_s;
constexpr Nanos relapse_time = 10_s;

std::uint64_t prime_from(std::uint64_t number) {
  for (number = std::max<std::uint64_t>(number, 3) | 1U;; number += 2) {
    std::uint64_t divisor = 3;
    while (divisor * divisor <= number && number % divisor != 0) divisor += 2;
    if (divisor * divisor > number) return number;
  }
}

}  // namespace

StackBudget::StackBudget(std::size_t cpus, bool sparing)
    : full_total_rate_(shared_rate * static_cast<std::int64_t>((cpus + 3) / 4)),
      most_hot_(std::max<std::size_t>(3 * ranges_in_a_filter, 8 * cpus)),
      sparing_(sparing) {}

std::int64_t StackBudget::own_rate() const { return static_cast<std::int64_t>(thread_rate * share_); }

std::int64_t StackBudget::total_rate() const {
  return static_cast<std::int64_t>(static_cast<double>(full_total_rate_) * share_);
}

// Replacing the events wakes some kernel threads in a burst, which under a small share can make them hot
// again, and so for ever.
Nanos StackBudget::time_to_cool(Tid thread) const {
  const auto before = lately_cooled_.find(thread);
  if (before == lately_cooled_.end()) return cooling_time;
  return std::min(before->second.to_cool * 2, share_ < 1 ? longest_cooling_time : cooling_time);
}

bool StackBudget::admit(Tid thread, Nanos time) {
  if (is_hot(thread)) return false;
  crowd_.count_outsider(thread, time);
  const bool in_debt = all_paid_until_ > time + common_debt;
  Nanos& paid_until = paid_until_[thread];
  const Nanos cost = 1_s * (in_debt ? 10 : 1) / own_rate();
  paid_until = std::max(paid_until, time) + cost;
  if (paid_until <= time + std::max(burst, cost * least_burst)) {
    all_paid_until_ =
        std::min(std::max(all_paid_until_, time) + 1_s / total_rate(), time + common_debt + burst);
    return true;
  }
  if (hot_.size() >= most_hot_) {
    paid_until -= cost;
    return false;
  }
  paid_until_.erase(thread);
  if (hot_.empty() && crowd_.ranges().empty()) reviewed_ = time;
  hot_[thread] = {time, time_to_cool(thread)};
  return false;
}

void StackBudget::count_sampled(Tid thread) {
  ++sampled_;
  if (const auto found = hot_.find(thread); found != hot_.end()) {
    found->second.events += period_;
  } else {
    crowd_.count_members(period_);
  }
}

std::vector<Tid> StackBudget::review(Nanos now) {
  std::vector<Tid> cooled;
  if (now - reviewed_ < review_interval) return cooled;
  const double rate = static_cast<double>(sampled_ * period_) / (now - reviewed_).seconds();
  const std::int64_t claimed = crowd_.ranges().empty() ? std::ssize(hot_) * own_rate() / 2 : total_rate();
  const auto allowed = static_cast<double>(std::min(total_rate(), claimed)) / (sparing_ ? 5 : 1);
  if (!hot_.empty() || !crowd_.ranges().empty()) {
    const double wanted = std::max(rate / allowed, static_cast<double>(period_) / 4);
    const double change = wanted / static_cast<double>(period_);
    if (change > 1.25 || change < 0.7) period_ = prime_from(static_cast<std::uint64_t>(wanted) + 1);
  }
  sampled_ = 0;
  reviewed_ = now;

  // With many hot threads, all are in debt, and would turn hot again at a tenth of the rate.
  const double cool_rate =
      static_cast<double>(own_rate()) / (std::ssize(hot_) * own_rate() / 4 > total_rate() ? 40 : 4);
  for (auto& [thread, hot] : hot_) {
    const double seconds = (now - hot.since).seconds();
    // It takes a few samples' worth of time to tell a cool thread from an unlucky one.
    const double expected = cool_rate * seconds;
    if (now - hot.since < hot.to_cool || expected < static_cast<double>(2 * period_)) continue;
    if (static_cast<double>(hot.events) < expected) cooled.push_back(thread);
    hot = {now, hot.to_cool};
  }
  erase_where(lately_cooled_, [&](Tid /*thread*/, const Hot& was) { return now - was.since > relapse_time; });
  for (const Tid thread : cooled) lately_cooled_[thread] = hot_.extract(thread).mapped();
  erase_where(paid_until_, [&](Tid /*thread*/, Nanos until) { return until < now; });
  return cooled;
}

bool StackBudget::review_crowd(Nanos now, std::int64_t factor) {
  return crowd_.review(now, static_cast<double>(factor * total_rate()), period_);
}

void StackBudget::forget(Tid thread) { hot_.erase(thread); }

std::vector<Tid> StackBudget::hot_threads() const {
  std::vector<Tid> threads;
  threads.reserve(hot_.size());
  for (const auto& entry : hot_) threads.push_back(entry.first);
  return threads;
}

void FingerprintBudget::review(Nanos now, double share) {
  if (counts_.empty() && period_ == 1) reviewed_ = now;
  if (now - reviewed_ < review_interval / 4) return;
  std::uint64_t most = 0;
  std::uint64_t all = 0;
  for (const auto& [cpu, count] : counts_) {
    most = std::max(most, count);
    all += count;
  }
  const double excess =
      std::max(static_cast<double>(most) / cpu_rate, static_cast<double>(all) / total_rate) *
      static_cast<double>(period_) / ((now - reviewed_).seconds() * share);
  // Once some are left out they are only a sample, and an eighth as many serve nearly as well.
  const double wanted = 8 * excess;
  const double change = wanted / static_cast<double>(period_);
  if (excess < 0.8) {
    period_ = 1;
  } else if (excess > 1 && (change > 1.5 || change < 0.5)) {
    period_ = prime_from(static_cast<std::uint64_t>(wanted));
  }
  counts_.clear();
  reviewed_ = now;
}

}  // namespace tsuite
