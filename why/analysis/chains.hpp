// Follows a wait back through its waker, that thread's waker, and so on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "why/analysis/cause_tree.hpp"
#include "why/analysis/history.hpp"
#include "why/analysis/places.hpp"

namespace tsuite::why {

/// Each wait on the machine earns a few steps of work. When they run out, short waits are left for a later
/// one at the same place to stand for, and that is put down to the chain at one instant of it, picked at
/// random.
class ChainWalker {
 public:
  /// The steps that each wait earns, and the most that can be saved up, which it begins with.
  struct Effort {
    std::int64_t per_wait = 8;
    std::int64_t most = 1 << 20;
  };

  ChainWalker(const Places& places, const PerThread<History>& histories, Effort effort)
      : places_(places), histories_(histories), effort_(effort) {}

  void earn() { steps_ = std::min(steps_ + effort_.per_wait, effort_.most); }

  /// How much time to explain now for a wait that was just added to `tree`: 0, or its own and any left over.
  Nanos due(const CauseTree& tree, CauseTree::NodeId wait, Nanos length);
  /// Shares out `time` among causes under `wait`, a node of `tree`, by what happened in `span`.
  /// Returns how much of it was estimated, from totals or from an instant.
  Nanos explain(CauseTree& tree, CauseTree::NodeId wait, Span span, Nanos time, Link waker);
  /// Takes what CauseTree::fold() returns.
  void renumber(const std::vector<CauseTree::NodeId>& new_ids);

 private:
  /// `time`, which lies somewhere in `span`, is to be explained under `node` by what `waker` did.
  struct Task {
    CauseTree::NodeId node;
    Link waker;
    Span span;
    Nanos time;
    std::size_t depth;
    bool estimated;
  };

  void follow(Task task);
  void share_out(const Task& task, std::size_t first, bool pick_one);
  void charge(const Task& task, const Piece& piece, Nanos time, bool estimated);
  void end_chain(const Task& task, PlaceId place);
  /// In a fixed sequence: a file must give the same report each time.
  double random() { return draw(++draws_); }

  const Places& places_;
  const PerThread<History>& histories_;
  Effort effort_;
  std::int64_t steps_ = effort_.most;
  std::uint64_t draws_ = 0;
  std::vector<Nanos> left_over_;  // by node

  // The wait in hand.
  CauseTree* tree_ = nullptr;
  Nanos whole_;
  Nanos estimated_;
  std::vector<const Thread*> waiting_;
  std::vector<Piece> pieces_;
};

}  // namespace tsuite::why
