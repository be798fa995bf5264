#include "oncpu/profile/call_tree.hpp"

#include <algorithm>
#include <map>

namespace tsuite::oncpu {
namespace {

constexpr const char* unknown = "[unknown]";

class Tree {
 public:
  Tree(const Samples& samples, Direction direction) : samples_(samples), functions_(*samples.catalog) {
    for (const SampledStack& sampled : samples.stacks) add(sampled, direction);
  }

  /// Without recursion, since a file sets the depth.
  std::vector<CallNode> flatten(double least_share) const {
    std::vector<CallNode> result;
    std::vector<Visit> pending;
    push_children({}, least_share, pending);
    while (!pending.empty()) {
      const Visit visit = pending.back();
      pending.pop_back();
      const Node& node = nodes_[visit.node];
      result.push_back({functions_[node.function], node.is_label, visit.depth - 1, visit.first, visit.last,
                        samples_.amount(node.total), samples_.amount(node.self)});
      push_children(visit, least_share, pending);
    }
    return result;
  }

 private:
  struct Node {
    FunctionTable::Index function = 0;
    bool is_label = false;
    SampleSum total;
    SampleSum self;
    std::map<FunctionTable::Index, std::size_t> children;
  };
  struct Visit {
    std::size_t node = 0;
    std::size_t depth = 0;
    bool first = true;
    bool last = true;
  };

  void add(const SampledStack& sampled, Direction direction) {
    std::vector<FunctionTable::Index> path = functions_.path_of(sampled.stack);
    std::size_t labels = 0;
    const auto put_label = [&](std::string_view text) {
      path.insert(path.begin(), functions_.index_of(Function{.name = std::string(text)}));
      ++labels;
    };
    const Stack::Quality quality = samples_.catalog->stack(sampled.stack).quality;
    if (quality == Stack::Quality::truncated) put_label(quality_mark(quality));
    if (direction == Direction::callees) put_label(sampled.thread.comm.value_or(unknown));

    std::size_t node = 0;
    for (std::size_t step = 0; step < path.size(); ++step) {
      const std::size_t at = direction == Direction::callees ? step : path.size() - 1 - step;
      const auto [child, added] = nodes_[node].children.try_emplace(path[at], nodes_.size());
      node = child->second;
      if (added) nodes_.push_back({.function = path[at], .is_label = at < labels});
      nodes_[node].total += sampled.counts;
      if (at + 1 == path.size()) nodes_[node].self += sampled.counts;
    }
  }

  void push_children(const Visit& parent, double least_share, std::vector<Visit>& pending) const {
    std::vector<std::size_t> kept;
    for (const auto& [function, child] : nodes_[parent.node].children) {
      if (samples_.amount(nodes_[child].total).share >= least_share) kept.push_back(child);
    }
    std::sort(kept.begin(), kept.end(), [this](std::size_t left, std::size_t right) {
      const Node& a = nodes_[left];
      const Node& b = nodes_[right];
      if (a.total.events != b.total.events) return a.total.events < b.total.events;
      return functions_[a.function] > functions_[b.function];
    });
    for (const std::size_t child : kept) {
      pending.push_back({child, parent.depth + 1, child == kept.back(), child == kept.front()});
    }
  }

  const Samples& samples_;
  FunctionTable functions_;
  std::vector<Node> nodes_ = std::vector<Node>(1);  // the first is above the roots
};

}  // namespace

std::vector<CallNode> call_tree(const Samples& samples, Direction direction, double least_share) {
  return Tree(samples, direction).flatten(least_share);
}

}  // namespace tsuite::oncpu
