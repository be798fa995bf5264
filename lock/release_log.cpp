#include "lock/release_log.hpp"

#include <algorithm>

#include "common/timeline/folding.hpp"

namespace tsuite::lock {
namespace {

constexpr std::ptrdiff_t remembered = 256;

bool is_other(const Holder& holder, const Thread* waiter) {
  return holder.thread == nullptr || holder.thread != waiter;
}

}  // namespace

void charge(std::vector<Share>& shares, const Holder& holder, Nanos time) {
  if (time <= 0_ns) return;
  const auto found =
      std::find_if(shares.begin(), shares.end(), [&](const Share& share) { return share.holder == holder; });
  if (found == shares.end()) {
    shares.push_back({holder, time});
  } else {
    found->time += time;
  }
}

void ReleaseLog::add(Nanos time, const Holder& holder) {
  if (std::ssize(releases_) == 2 * remembered) {
    forgotten_until_ = releases_[remembered - 1].time;
    releases_.erase(releases_.begin(), releases_.begin() + remembered);
  }
  auto place = releases_.end();
  while (place != releases_.begin() && place[-1].time > time) --place;
  releases_.insert(place, {time, holder});
}

ReleaseLog::Release* ReleaseLog::last_in(Span span, const Thread* waiter) {
  for (auto release = releases_.rbegin(); release != releases_.rend() && release->time >= span.begin;
       ++release) {
    if (release->time <= span.end && is_other(release->holder, waiter)) return &*release;
  }
  return nullptr;
}

const ReleaseLog::Release* ReleaseLog::first_from(Nanos time, const Thread* waiter) const {
  const Release* first = nullptr;
  for (auto release = releases_.rbegin(); release != releases_.rend() && release->time >= time; ++release) {
    if (is_other(release->holder, waiter)) first = &*release;
  }
  return first;
}

void ReleaseLog::share_out(Span wait, Nanos total, const Thread* waiter, const Holder& last,
                           std::vector<Share>& shares) const {
  shares.clear();
  Nanos since = std::max(wait.begin, forgotten_until_);
  auto release = std::partition_point(releases_.begin(), releases_.end(),
                                      [&](const Release& r) { return r.time <= since; });
  const double scale = ratio(total, wait.length());
  Nanos left = total;
  for (; release != releases_.end() && release->time <= wait.end; ++release) {
    if (!is_other(release->holder, waiter)) continue;
    const Nanos part = std::min(left, fraction_of(release->time - since, scale));
    charge(shares, release->holder, part);
    left -= part;
    since = release->time;
  }
  charge(shares, last, left);
}

void ReleaseLog::fold(const Folding& folding) {
  for (Release& release : releases_) folding.redirect(release.holder.thread);
}

}  // namespace tsuite::lock
