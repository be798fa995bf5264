#include "page/timeline/activity.hpp"

#include <algorithm>
#include <tuple>

#include "common/base/ranges.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::page {
namespace {

using State = Piece::State;

constexpr std::size_t most_slices_kept = 150'000;
constexpr std::size_t most_cpu_stretches_kept = 50'000;
constexpr std::size_t block_size = 65'536;
constexpr std::size_t most_blocks = 4;
constexpr std::size_t most_delays = 16;
/// An excerpt has up to this many pieces of the threads behind the stalls, and as many of the rest.
constexpr std::size_t half_an_excerpt = 4'000;
constexpr Nanos least_margin = 2_ms;

std::uint32_t index_of(const Thread* thread) { return thread != nullptr ? thread->index : no_thread; }

bool overlap(Span one, Span other) { return one.begin < other.end && other.begin < one.end; }

/// A stall is resolved at its end, so that is where detail is worth the most.
void keep_nearest(std::vector<Piece>& pieces, Nanos time) {
  if (pieces.size() <= half_an_excerpt) return;
  const auto distance = [&](const Piece& piece) { return std::abs((piece.span.clamp(time) - time).count()); };
  std::ranges::nth_element(pieces, pieces.begin() + half_an_excerpt, {}, distance);
  pieces.resize(half_an_excerpt);
}

}  // namespace

void Slice::absorb(const Slice& next) {
  *this = {{.span = {span.begin, next.span.end}, .thread = thread, .state = State::mixed},
           running + next.running,
           runnable + next.runnable,
           blocked + next.blocked};
}

ActivityLog::ActivityLog(const Timeline& timeline, const Observer& report,
                         std::function<std::vector<Span>()> stalls)
    : timeline_(timeline),
      report_(report),
      stalls_(std::move(stalls)),
      threads_(most_slices_kept),
      cpus_(most_cpu_stretches_kept),
      recent_(1) {}

void ActivityLog::on_run(const Run& run) {
  const Nanos length = run.span.length();
  const bool of_cpu = run.cpu != no_cpu && timeline_.shows(run.cpu);
  const State state = run.thread != nullptr ? State::running : (run.unknown ? State::unknown : State::idle);
  add({.span = run.span, .thread = index_of(run.thread), .cpu = run.cpu, .state = state, .of_cpu = of_cpu});
  sched::CpuStretch stretch{.span = run.span, .unknown = run.unknown ? length : 0_ns};
  if (run.thread != nullptr) {
    totals_[*run.thread].busy += length;
    stretch.busy = length;
    stretch.top[0] = {run.thread->index, length};
  }
  if (of_cpu) cpus_.add(run.cpu, stretch);
}

void ActivityLog::on_wait(const Wait& wait) {
  Piece piece{.span = wait.blocked,
              .thread = wait.thread->index,
              .waker = index_of(wait.waker.thread),
              .stack = wait.stack,
              .waker_stack = wait.waker.estimated ? StackId::none : wait.waker.stack,
              .call = wait.call,
              .cpu = wait.cpu,
              .state = State::blocked,
              .left_as = wait.state,
              .by_interrupt = wait.waker.kind == Waker::Kind::interrupt,
              .estimated = wait.estimated};
  add(piece);
  piece.span = wait.queued;
  piece.state = State::runnable;
  add(piece);
  totals_[*wait.thread].busy += wait.queued.length();
  if (!timeline_.shows(wait.thread, wait.cpu)) return;
  if (wait.waker.thread != nullptr) totals_[*wait.waker.thread].waited_for += wait.blocked.length();
  if (!stalls_) note_delay(wait.queued);
}

void ActivityLog::on_gap(const Gap& gap) { add({.span = gap.span, .thread = gap.thread->index}); }

void ActivityLog::add(const Piece& piece) {
  if (piece.span.empty()) return;
  const auto time_if = [&](State state) { return piece.state == state ? piece.span.length() : 0_ns; };
  if (piece.thread != no_thread)
    threads_.add(piece.thread,
                 {piece, time_if(State::running), time_if(State::runnable), time_if(State::blocked)});
  recent_.back().push_back(piece);
  if (recent_.back().size() < block_size) return;
  if (recent_.size() == most_blocks) {
    keep_excerpts();
    recent_.pop_front();
  }
  recent_.emplace_back().reserve(block_size);
}

void ActivityLog::note_delay(Span delay) {
  if (delays_.size() == most_delays && delay.length() <= delays_.back().length()) return;
  delays_.insert(std::ranges::upper_bound(delays_, delay.length(), std::greater(), &Span::length), delay);
  if (delays_.size() > most_delays) delays_.pop_back();
}

// A stall that ended in the newest block waits for the next call, when there is more of what followed it.
void ActivityLog::keep_excerpts() {
  const std::vector<Span> stalls = stalls_ ? stalls_() : delays_;
  std::erase_if(excerpts_, [&](const Excerpt& kept) { return std::ranges::count(stalls, kept.stall) == 0; });
  const Nanos newest = recent_.back().front().span.end;
  for (const Span stall : stalls) {
    if (stall.end < newest && std::ranges::count(excerpts_, stall, &Excerpt::stall) == 0)
      excerpts_.push_back({stall, excerpt(stall)});
  }
}

std::vector<const Thread*> ActivityLog::involved() const {
  std::vector<const Thread*> threads;
  report_.spare(threads);
  std::erase(threads, nullptr);
  return threads;
}

std::vector<Piece> ActivityLog::excerpt(Span stall) const {
  std::vector<bool> is_involved(threads_.count());
  for (const Thread* thread : involved()) {
    if (thread->index < is_involved.size()) is_involved[thread->index] = true;
  }
  const Nanos margin = std::max(least_margin, stall.length() / 2);
  const Span around{stall.begin - margin, stall.end + margin};
  std::vector<Piece> leading;
  std::vector<Piece> others;
  for (const std::vector<Piece>& block : recent_) {
    for (const Piece& piece : block) {
      if (!overlap(piece.span, around)) continue;
      (piece.thread != no_thread && is_involved[piece.thread] ? leading : others).push_back(piece);
    }
  }
  keep_nearest(leading, stall.end);
  keep_nearest(others, stall.end);
  return append(leading, others);
}

std::vector<Piece> ActivityLog::detail(const std::vector<Span>& stalls) const {
  std::vector<Piece> pieces;
  for (const Span stall : stalls) {
    // A report may give only the last part of a wait as its stall.
    const auto kept =
        std::ranges::find(excerpts_, stall.end, [](const Excerpt& one) { return one.stall.end; });
    append(pieces, kept != excerpts_.end() ? kept->pieces : excerpt(stall));
  }
  const auto key = [](const Piece& piece) { return std::tuple(piece.span.begin, piece.thread, piece.cpu); };
  std::ranges::sort(pieces, {}, key);
  const auto same = [&](const Piece& one, const Piece& other) { return key(one) == key(other); };
  pieces.erase(std::unique(pieces.begin(), pieces.end(), same), pieces.end());
  return pieces;
}

std::vector<const Thread*> ActivityLog::ranked_threads(std::size_t most) const {
  const std::vector<const Thread*> leading = involved();
  PerThread<std::uint8_t> leads;
  for (const Thread* thread : leading) leads[*thread] = 1;
  const auto rank = [&](const Thread* thread) {
    const Totals* found = totals_.find(*thread);
    const Totals totals = found != nullptr ? *found : Totals();
    return std::tuple(leads[*thread] != 0, thread->selected,
                      thread->selected ? totals.busy : totals.waited_for);
  };
  std::vector<const Thread*> threads = timeline_.threads();
  std::erase_if(threads, [&](const Thread* thread) {
    return threads_[thread->index].empty() || rank(thread) == std::tuple(false, false, 0_ns);
  });
  sort_largest_first(threads, rank);
  threads.resize(std::min(threads.size(), most));
  return threads;
}

// An heir has no lane, as its threads lived side by side. It still names what ran on a CPU, and who woke.
void ActivityLog::on_fold(const Folding& folding) {
  const auto redirect = [&](std::uint32_t& index) {
    if (const Thread* heir = folding.heir_at(index)) index = heir->index;
  };
  const auto redirect_piece = [&](Piece& piece) {
    redirect(piece.thread);
    redirect(piece.waker);
  };
  for (const Thread* thread : folding.threads()) threads_.clear(thread->index);
  folding.forget(totals_);
  threads_.change_each(redirect_piece);
  cpus_.change_each([&](sched::CpuStretch& stretch) {
    for (sched::CpuStretch::Occupant& occupant : stretch.top) redirect(occupant.thread);
  });
  for (std::vector<Piece>& block : recent_) std::ranges::for_each(block, redirect_piece);
  for (Excerpt& kept : excerpts_) std::ranges::for_each(kept.pieces, redirect_piece);
}

}  // namespace tsuite::page
