#include "sched/latency/outliers.hpp"

#include <algorithm>

#include "common/timeline/folding.hpp"
#include "sched/blame/delay_sums.hpp"
#include "sched/latency/figures.hpp"

namespace tsuite::sched {
namespace {

Outlier::Start start_of(const Wait& wait) {
  if (wait.open_begin && wait.blocked.empty()) return Outlier::Start::before_window;
  if (wait.newborn) return Outlier::Start::birth;
  return wait.preempted() ? Outlier::Start::preemption : Outlier::Start::wakeup;
}

}  // namespace

Outliers::Outliers(const Timeline& timeline, Blame& blame, std::size_t most, Nanos over)
    : timeline_(timeline), most_(most), over_(over) {
  blame.also_charge([this](const Wait& wait) { return consider(wait); });
}

bool Outliers::is_worse(const Candidate& a, const Candidate& b) {
  const Span first = a.wait.queued;
  const Span second = b.wait.queued;
  if (first.length() != second.length()) return first.length() > second.length();
  return first.begin != second.begin ? first.begin < second.begin
                                     : a.wait.thread->index < b.wait.thread->index;
}

std::shared_ptr<DelaySums> Outliers::consider(const Wait& wait) {
  if (wait.queued.length() <= over_ || !timeline_.shows(wait.thread, wait.cpu)) return nullptr;
  ++counts_[*wait.thread];
  Candidate candidate{wait, wait.thread->priority, nullptr};
  if (heap_.size() == most_) {
    if (!is_worse(candidate, heap_.front())) return nullptr;
    std::pop_heap(heap_.begin(), heap_.end(), is_worse);
    heap_.pop_back();
  }
  candidate.wait.queues = {};
  candidate.sums = std::make_shared<DelaySums>();
  heap_.push_back(candidate);
  std::push_heap(heap_.begin(), heap_.end(), is_worse);
  return candidate.sums;
}

Outlier Outliers::describe(const Candidate& candidate, const Leaders& leaders) const {
  const Wait& wait = candidate.wait;
  Outlier outlier{.thread = timeline_.name_of(wait.thread),
                  .span = wait.queued,
                  .open_ended = is_open_ended(wait),
                  .cpu = wait.cpu,
                  .priority = candidate.priority,
                  .start = start_of(wait),
                  .waker_kind = wait.waker.kind,
                  .waker_context = wait.waker.context,
                  .waker_cpu = wait.waker.cpu,
                  .meanwhile = explain(candidate.sums->split(), timeline_, leaders)};
  if (wait.waker.thread != nullptr) outlier.waker = timeline_.name_of(wait.waker.thread);
  return outlier;
}

OutlierList Outliers::result(const Leaders& leaders) const {
  OutlierList list{.over = over_};
  std::vector<Candidate> sorted = heap_;
  std::sort(sorted.begin(), sorted.end(), is_worse);
  for (const Candidate& candidate : sorted) {
    if (candidate.wait.thread->selected) list.delays.push_back(describe(candidate, leaders));
  }
  for (const Thread* thread : timeline_.threads()) {
    const std::uint64_t* count = counts_.find(*thread);
    if (count != nullptr && thread->selected) list.count_over += *count;
  }
  return list;
}

void Outliers::clear() {
  heap_.clear();
  counts_.clear();
}

void Outliers::spare(std::vector<const Thread*>& threads) const {
  for (const Candidate& candidate : heap_)
    threads.insert(threads.end(),
                   {candidate.wait.thread, candidate.wait.waker.thread, candidate.sums->chief_culprit()});
}

void Outliers::fold(const Folding& folding) {
  folding.merge(counts_, [](std::uint64_t& sum, std::uint64_t part) { sum += part; });
  for (Candidate& candidate : heap_) {
    folding.redirect(candidate.wait.waker);
    candidate.sums->fold(folding);
  }
}

}  // namespace tsuite::sched
