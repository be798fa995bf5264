// Delays are charged in batches, against a log of what each CPU did. That leaves time for cpu.stat to report
// throttling, and lets the log be emptied even while some thread starves.
#include "sched/blame/blame.hpp"

#include <algorithm>
#include <utility>

#include "common/timeline/folding.hpp"
#include "sched/blame/delay_sums.hpp"
#include "sched/blame/occupancy.hpp"
#include "sched/blame/throttling.hpp"

namespace tsuite::sched {
namespace {

constexpr std::size_t least_batch = 1 << 15;  // runs

// Behind N runnable threads, one delay spans N runs. Walking them all is paid from an allowance that each run
// adds to; when that is spent, long delays are sampled.
constexpr std::int64_t first_allowance = 4'000'000;
constexpr std::int64_t allowance_per_run = 1;
constexpr std::int64_t samples_per_stay = 16;

// N such threads also make N * N pairs of victim and culprit. Past this many, the small ones lose their
// names.
constexpr std::size_t most_pairs = 100'000;
constexpr std::size_t culprits_kept = 16;

Share share_of(const Slice& slice, Cpu cpu, Nanos time) {
  return {.cause = slice.idle ? Share::Cause::idle : Share::Cause::thread,
          .thread = slice.thread,
          .cpu = cpu,
          .priority = slice.priority,
          .time = time};
}

}  // namespace

class Blame::Ledger {
 public:
  explicit Ledger(const Timeline& timeline) : timeline_(timeline), throttling_(timeline, occupancy_) {}

  void add(const Run& run) {
    occupancy_.add(run);
    allowance_ += allowance_per_run;
    ++runs_in_batch_;
  }

  void add(const Wait& wait) {
    const std::shared_ptr<DelaySums> extra = choose ? choose(wait) : nullptr;
    if (wait.queued.empty()) return;
    const bool shown = timeline_.shows(wait.cpu);
    const Nanos uncharged = shown ? claim_advance(wait, extra.get()) : wait.queued.end;
    const Thread& thread = *wait.thread;
    throttling_.note_if_barred(wait);
    for_each_stay(wait, [&](Stay stay) {
      throttling_.add(thread.cgroup, stay);
      stay.span.begin = std::max(stay.span.begin, uncharged);
      if (!stay.span.empty()) pending_.push_back({stay, thread.cgroup, &thread, extra});
    });
  }

  void add(Nanos time, const CgroupStat& reading) { throttling_.add(time, reading); }

  /// Only between switches: in the middle of one, the timeline's open intervals are in flux.
  void settle_if_due() {
    if (runs_in_batch_ < batch_) return;
    const Nanos horizon = timeline_.now() - throttling_.hindsight();
    occupancy_.catch_up(timeline_);
    charge_pending(horizon);
    const std::vector<const Thread*> threads = timeline_.threads();
    for (const Thread* thread : threads) advance(*thread, horizon);
    forget_before(horizon);
    batch_ = std::max({least_batch, 4 * threads.size(), pending_.size()});
  }

  void end_window(Span window) {
    throttling_.end_window(window);
    charge_pending(Nanos::max());
    forget_before(window.end);
    advances_.clear();
  }

  const DelaySums* tally_of(const Thread& thread) const { return tallies_.find(thread); }

  void fold(const Folding& folding) {
    occupancy_.fold(folding);
    for (Pending& pending : pending_) folding.redirect(pending.thread);
    for (const Thread* thread : folding.threads()) advances_.erase(thread->index);
    for (auto advance = advances_.begin(); advance != advances_.end(); ++advance)
      advance.value().tally.fold(folding);
    folding.merge(tallies_, [](DelaySums& sum, const DelaySums& part) { sum.merge(part); });
    pairs_ = 0;
    for (const Thread* thread : timeline_.threads()) {
      DelaySums& tally = tallies_[*thread];
      tally.fold(folding);
      pairs_ += tally.size();
    }
  }

  void clear() {
    tallies_.clear();
    pairs_ = 0;
    pair_limit_ = most_pairs;
    allowance_ = first_allowance;
  }

  Chooser choose;
  bool other_cpus = true;

 private:
  struct Pending {
    Stay stay;
    NameId cgroup;
    const Thread* thread;
    std::shared_ptr<DelaySums> extra;
  };
  /// The charges for the first part of a delay that has not ended. A hole may yet undo it.
  struct Advance {
    Span span;
    DelaySums tally;
  };

  /// Returns the time from which the delay is still to be charged.
  Nanos claim_advance(const Wait& wait, DelaySums* extra) {
    if (advances_.empty()) return wait.queued.begin;
    const auto found = advances_.find(wait.thread->index);
    if (found == advances_.end()) return wait.queued.begin;
    const Advance advance = std::move(found.value());
    advances_.erase(found);
    if (advance.span.begin != wait.queued.begin || advance.span.end > wait.queued.end)
      return wait.queued.begin;
    update(*wait.thread, [&](DelaySums& tally) { tally.merge(advance.tally); });
    if (extra != nullptr) extra->merge(advance.tally);
    return advance.span.end;
  }

  void advance(const Thread& thread, Nanos horizon) {
    const std::optional<Wait> wait = thread.dead ? std::nullopt : timeline_.current_wait(thread);
    if (!wait || wait->queued.empty() || wait->queued.begin >= horizon) return;
    Advance& advance = advances_[thread.index];
    if (advance.span.begin != wait->queued.begin || advance.span.empty()) {
      advance = {.span = {wait->queued.begin, wait->queued.begin}};
    }
    const Span fresh{advance.span.end, std::max(advance.span.end, std::min(horizon, wait->queued.end))};
    for_each_stay(*wait, [&](const Stay& stay) {
      charge({stay.span.within(fresh), stay.cpu}, thread.cgroup, advance.tally, nullptr);
    });
    advance.span.end = fresh.end;
    if (advance.tally.size() > most_pairs / advances_.size()) advance.tally.compact(culprits_kept);
  }

  void charge_pending(Nanos horizon) {
    if (other_cpus) occupancy_.index_idleness();
    for (Pending& pending : pending_) {
      Span& span = pending.stay.span;
      if (span.begin >= horizon) continue;
      const Stay due{{span.begin, std::min(span.end, horizon)}, pending.stay.cpu};
      update(*pending.thread,
             [&](DelaySums& tally) { charge(due, pending.cgroup, tally, pending.extra.get()); });
      span.begin = due.span.end;
    }
    std::erase_if(pending_, [](const Pending& pending) { return pending.stay.span.empty(); });
  }

  void forget_before(Nanos time) {
    occupancy_.forget_before(time);
    throttling_.forget_before(time);
    runs_in_batch_ = 0;
  }

  template <typename Change>
  void update(const Thread& thread, Change change) {
    DelaySums& tally = tallies_[thread];
    pairs_ -= tally.size();
    change(tally);
    pairs_ += tally.size();
    if (pairs_ > pair_limit_) compact();
  }

  void compact() {
    pairs_ = 0;
    for (const Thread* thread : timeline_.threads()) {
      DelaySums& tally = tallies_[*thread];
      tally.compact(culprits_kept);
      pairs_ += tally.size();
    }
    pair_limit_ = std::max(most_pairs, 2 * pairs_);
  }

  void charge(const Stay& stay, NameId cgroup, DelaySums& tally, DelaySums* extra) {
    if (stay.span.empty()) return;
    shares_.clear();
    sampled_ = false;
    throttling_.find(cgroup, stay, stops_);
    Nanos reached = stay.span.begin;
    for (const Throttling::Stop& stop : stops_) {
      list_holders({{reached, stop.span.begin}, stay.cpu}, tally);
      shares_.push_back({.cause = Share::Cause::throttled,
                         .cgroup = stop.cgroup,
                         .cpu = stay.cpu,
                         .time = stop.span.length()});
      reached = stop.span.end;
    }
    list_holders({{reached, stay.span.end}, stay.cpu}, tally);
    const Nanos other_idle = occupancy_.other_cpu_idle(stay);
    for (DelaySums* target : {&tally, extra}) {
      if (target == nullptr) continue;
      for (const Share& share : shares_) target->add(share);
      target->add_other_cpu_idle(other_idle);
      if (sampled_) target->mark_estimated();
    }
    if (extra != nullptr && extra->size() > 4 * culprits_kept) extra->compact(2 * culprits_kept);
  }

  void list_holders(const Stay& stay, const DelaySums& tally) {
    if (stay.span.empty()) return;
    const std::span<const Slice> slices = occupancy_.during(stay);
    const auto count = static_cast<std::int64_t>(slices.size());
    const bool affordable = count <= 2 * samples_per_stay || count <= allowance_;
    if (affordable) allowance_ -= count > 2 * samples_per_stay ? count : 0;
    const std::size_t first = shares_.size();
    const Nanos known = affordable ? list_all(stay, slices) : list_samples(stay, slices);
    if (!affordable) drop_passing_names(std::span(shares_).subspan(first), tally);
    if (known < stay.span.length()) shares_.push_back({.cpu = stay.cpu, .time = stay.span.length() - known});
  }

  Nanos list_all(const Stay& stay, std::span<const Slice> slices) {
    Nanos known;
    for (const Slice& slice : slices) {
      const Nanos time = slice.span.within(stay.span).length();
      shares_.emplace_back() = share_of(slice, stay.cpu, time);
      known += time;
    }
    return known;
  }

  /// Cuts the stay into equal parts, and gives each to whoever held the CPU at one scattered moment of it.
  Nanos list_samples(const Stay& stay, std::span<const Slice> slices) {
    sampled_ = true;
    Nanos known;
    Nanos begin = stay.span.begin;
    for (std::int64_t left = samples_per_stay; left > 0; --left) {
      const Nanos length = (stay.span.end - begin) / left;
      if (length == 0_ns) continue;
      const std::uint64_t offset = hash_of(begin.count(), left) % static_cast<std::uint64_t>(length.count());
      const Nanos moment = begin + Nanos(static_cast<std::int64_t>(offset));
      const auto slice = std::partition_point(slices.begin(), slices.end(),
                                              [&](const Slice& each) { return each.span.end <= moment; });
      if (slice != slices.end() && slice->span.contains(moment)) {
        shares_.push_back(share_of(*slice, stay.cpu, length));
        known += length;
      }
      begin += length;
    }
    return known;
  }

  /// A thread that one sample hit, and that has not been a culprit before, is most likely one of a crowd.
  static void drop_passing_names(std::span<Share> samples, const DelaySums& tally) {
    for (Share& sample : samples) {
      const auto same = [&](const Share& other) { return other.thread == sample.thread; };
      if (sample.thread == nullptr || std::count_if(samples.begin(), samples.end(), same) > 1 ||
          tally.has(sample))
        continue;
      sample.thread = nullptr;
      sample.priority = no_priority;
    }
  }

  const Timeline& timeline_;
  Occupancy occupancy_;
  Throttling throttling_;
  std::vector<Pending> pending_;
  PerThread<DelaySums> tallies_;
  HashMap<std::uint32_t, Advance> advances_;  // by thread index
  std::size_t runs_in_batch_ = 0;
  std::size_t batch_ = least_batch;
  std::int64_t allowance_ = first_allowance;
  std::size_t pairs_ = 0;
  std::size_t pair_limit_ = most_pairs;

  // The working space of charge().
  std::vector<Throttling::Stop> stops_;
  std::vector<Share> shares_;
  bool sampled_ = false;
};

Blame::Blame(const Timeline& timeline) : ledger_(std::make_unique<Ledger>(timeline)) {}
Blame::~Blame() = default;

Split Blame::split(const Thread& thread) const {
  const DelaySums* tally = ledger_->tally_of(thread);
  return tally != nullptr ? tally->split() : Split{};
}

Split Blame::split(std::span<const Thread* const> threads) const {
  DelaySums sum;
  for (const Thread* thread : threads) {
    if (const DelaySums* tally = ledger_->tally_of(*thread)) sum.merge(*tally);
  }
  return sum.split();
}

void Blame::clear() { ledger_->clear(); }
void Blame::ignore_other_cpus() { ledger_->other_cpus = false; }
void Blame::also_charge(Chooser choose) { ledger_->choose = std::move(choose); }
void Blame::on_run(const Run& run) { ledger_->add(run); }
void Blame::on_wait(const Wait& wait) { ledger_->add(wait); }
void Blame::on_handover(const Handover& /*handover*/) { ledger_->settle_if_due(); }
void Blame::on_window_end(Span window) { ledger_->end_window(window); }

void Blame::on_event(const Event& event, const Thread* /*thread*/) {
  if (const auto* reading = event.as<CgroupStat>()) ledger_->add(event.time, *reading);
}

void Blame::on_fold(const Folding& folding) { ledger_->fold(folding); }

}  // namespace tsuite::sched
