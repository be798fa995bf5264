#include "why/analysis/chains.hpp"

#include <algorithm>
#include <utility>

namespace tsuite::why {
namespace {

constexpr std::size_t most_depth = 8;
/// Waiters in one queue wake each other in turn. Those hops add no depth, and have their own limit.
constexpr std::size_t most_hops = 512;
constexpr std::size_t most_hops_in_debt = 8;
/// An estimate of less than this part of a wait is not split further.
constexpr std::int64_t finest_estimate = 32;
constexpr Nanos most_left_over = 20_ms;
/// A hop costs about as much as this many pieces: it goes to another thread's history.
constexpr std::int64_t steps_per_hop = 3;

}  // namespace

Nanos ChainWalker::due(const CauseTree& tree, CauseTree::NodeId wait, Nanos length) {
  if (wait >= left_over_.size()) left_over_.resize(tree.nodes().size());
  Nanos& left_over = left_over_[wait];
  left_over += length;
  const bool put_off = steps_ <= 0 && left_over < most_left_over && tree.nodes()[wait].count > 1;
  return put_off ? 0_ns : std::exchange(left_over, 0_ns);
}

void ChainWalker::renumber(const std::vector<CauseTree::NodeId>& new_ids) {
  const std::vector<Nanos> before = std::exchange(left_over_, std::vector<Nanos>(new_ids.size()));
  for (std::size_t id = 0; id < std::min(before.size(), new_ids.size()); ++id)
    left_over_[new_ids[id]] += before[id];
}

Nanos ChainWalker::explain(CauseTree& tree, CauseTree::NodeId wait, Span span, Nanos time, Link waker) {
  tree_ = &tree;
  whole_ = time;
  estimated_ = 0_ns;
  waiting_.assign(1, tree.nodes()[wait].thread);
  follow({wait, waker, span, time, 1, time != span.length()});
  return estimated_;
}

void ChainWalker::follow(Task task) {
  if (task.waker.thread == nullptr) return end_chain(task, task.waker.place);
  const std::size_t hop_limit = steps_ < -effort_.most ? most_hops_in_debt : most_hops;
  if (task.depth > most_depth || waiting_.size() > hop_limit)
    return end_chain(task, unexplained_place(Unexplained::cut));

  const bool pick_one = steps_ <= 0 || (task.estimated && task.time < whole_ / finest_estimate);
  if (pick_one) {
    const Nanos instant =
        std::min(task.span.begin + fraction_of(task.span.length(), random()), task.span.end - 1_ns);
    task.span = {instant, instant + 1_ns};
    task.estimated = true;
  }
  static const History no_history;
  const History* history = histories_.find(*task.waker.thread);
  const std::size_t first = pieces_.size();
  (history != nullptr ? *history : no_history).collect(task.span, pieces_);
  steps_ -= steps_per_hop + static_cast<std::int64_t>(pieces_.size() - first);

  waiting_.push_back(task.waker.thread);
  share_out(task, first, pick_one);
  waiting_.pop_back();
  pieces_.resize(first);
}

// The pieces from `first` on are the waker's. Deeper hops append theirs, so these are copied before use.
void ChainWalker::share_out(const Task& task, std::size_t first, bool pick_one) {
  const auto mine = [&] { return pieces_.begin() + static_cast<std::ptrdiff_t>(first); };
  if (!task.estimated && std::none_of(mine(), pieces_.end(), [](const Piece& p) { return p.from_totals; })) {
    for (std::size_t index = first, end = pieces_.size(); index < end; ++index) {
      const Piece piece = pieces_[index];
      charge(task, piece, piece.span.length(), false);
    }
    return;
  }

  // Totals have lost their order, but nobody was waiting for a thread that was waiting for it.
  const auto impossible = [&](const Piece& piece) {
    const bool several = piece.waker.thread != nullptr && piece.waker.thread->folded > 1;
    return (task.estimated || piece.from_totals) && !several &&
           std::find(waiting_.begin(), waiting_.end(), piece.waker.thread) != waiting_.end();
  };
  pieces_.erase(std::remove_if(mine(), pieces_.end(), impossible), pieces_.end());
  const std::size_t end = pieces_.size();
  if (end == first) return end_chain(task, unexplained_place(Unexplained::cut));

  double total = 0;
  for (std::size_t index = first; index < end; ++index) total += pieces_[index].time;
  const double pick = random() * total;
  double passed = 0;
  Nanos given;
  for (std::size_t index = first; index < end && given < task.time; ++index) {
    const Piece piece = pieces_[index];
    passed += piece.time;
    Nanos due = fraction_of(task.time, passed / total);
    if (pick_one) due = passed > pick ? task.time : 0_ns;
    if (index + 1 == end || due > task.time) due = task.time;
    if (due <= given) continue;
    charge(task, piece, due - given, task.estimated || piece.from_totals);
    given = due;
  }
}

void ChainWalker::charge(const Task& task, const Piece& piece, Nanos time, bool estimated) {
  const Place& place = places_[piece.place];
  Task next{task.node, piece.waker, piece.span, time, task.depth, estimated};
  const bool same_queue =
      task.depth > 1 && place.queue != 0 && place.queue == places_[tree_->nodes()[task.node].place].queue;
  // Only a deadlock leads back to a thread that is waiting, and once round is enough.
  const bool loops =
      !estimated && is_lock(place.doing) && std::ranges::count(waiting_, task.waker.thread) > 1;
  if (same_queue && !loops) return follow(next);

  const PlaceId id = piece.place == running_place ? task.waker.place : piece.place;
  next.node = tree_->add_cause(task.node, task.waker.thread, id, time, piece.span.begin);
  ++next.depth;
  const bool goes_on = !loops && (is_blocked(place.doing) || place.unexplained == Unexplained::unborn);
  if (goes_on && tree_->nodes()[next.node].place == id) return follow(next);
  if (estimated) estimated_ += time;
}

void ChainWalker::end_chain(const Task& task, PlaceId place) {
  tree_->add_cause(task.node, nullptr, place, task.time, task.span.begin);
  if (task.estimated) estimated_ += task.time;
}

}  // namespace tsuite::why
