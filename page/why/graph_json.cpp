// The graph of who waits for whom. Threads of one name are one node.
#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/base/ranges.hpp"
#include "page/why/story_json.hpp"
#include "why/report/phrases.hpp"

namespace tsuite::page {
namespace {

using namespace why;

/// More would not be read.
constexpr std::size_t most_edges = 24;
/// An edge has at least this part of all the time that was lost.
constexpr std::int64_t least_edge_part = 200;

struct Node {
  std::string_view kind;  // "thread", or an activity
  std::string name;

  auto operator<=>(const Node&) const = default;
};

struct Edge {
  Nanos time;
  Nanos largest;  // of its parts, which gives it its words
  Activity doing = Activity::unknown;
  std::string text;
};

class Graph {
 public:
  explicit Graph(Nanos least) : least_(least) {}

  /// `threads` have one name.
  void add_victims(const std::vector<const ThreadTimes*>& threads, const WhyResult& result) {
    std::vector<const Participant*> members;
    std::vector<CausePart> waits;
    Nanos runnable;
    for (const ThreadTimes* times : threads) {
      members.push_back(times->thread);
      runnable += times->runnable;
      for (const Cause& wait : times->waits) {
        if (result.is_hold_up(wait)) waits.push_back(part_of(wait));
      }
    }
    const Node node = thread_node(members);
    for (const CauseLine& line : make_lines(waits, least_, false)) add_wait(node, line);
    add_delay(node, runnable);
  }

  Json json() const {
    std::vector<const Edges::value_type*> ranked;
    for (const auto& edge : edges_) {
      if (edge.second.time >= least_) ranked.push_back(&edge);
    }
    sort_largest_first(ranked, [](const auto* edge) { return edge->second.time; });
    std::map<Node, std::size_t> numbers;
    Json nodes = Json::array();
    const auto number = [&](const Node& node) {
      const auto [entry, fresh] = numbers.try_emplace(node, numbers.size());
      if (fresh) nodes.push(node_json(node));
      return entry->second;
    };
    Json edges = Json::array();
    for (const auto* entry : first_of(ranked, most_edges)) {
      const auto& [ends, edge] = *entry;
      edges.push(Json::object()
                     .set("from", number(ends.first))
                     .set("to", number(ends.second))
                     .set("ns", edge.time)
                     .set("doing", activity_name(edge.doing))
                     .set("text", edge.text));
    }
    return Json::object()
        .set("nodes", std::move(nodes))
        .set("edges", std::move(edges))
        .set("left_out", ranked.size() - std::min(ranked.size(), most_edges));
  }

 private:
  using Edges = std::map<std::pair<Node, Node>, Edge>;
  struct Threads {
    std::set<const Participant*> members;
    Nanos running;  // while others waited for them
  };

  // Each group has a run queue of its own, or one group would seem to wait for another's neighbours.
  void add_delay(const Node& thread, Nanos time) {
    link(thread, {activity_name(Activity::runnable), thread.name}, time, Activity::runnable,
         "waiting for a CPU");
  }

  /// Of the threads' whole time on the run queue.
  static std::string usual_delay(const std::vector<const Participant*>& threads) {
    const std::string usual = usual_delay_phrase(threads, false);
    return usual.empty() ? "for several or unknown reasons" : usual;
  }

  Node thread_node(const std::vector<const Participant*>& threads) {
    Node node{"thread", std::string(name_stem(threads.front()))};
    threads_[node].members.insert(threads.begin(), threads.end());
    return node;
  }

  /// What was waited for, where that is no thread.
  static Node object_node(const CauseLine& line) {
    const Activity doing = line.place().doing;
    const std::vector<DeviceUse> devices = line.devices();
    std::string name = devices.empty() ? object_phrase(line) : devices.front().name;
    if (name.empty()) name = site_phrase(line, 1, false);
    return {activity_name(doing), name};
  }

  void add_wait(const Node& waiter, const CauseLine& line) {
    const Activity doing = line.place().doing;
    const std::string words = activity_phrase(line, "", 2);
    const std::vector<CauseLine> causes = make_lines(causes_of(line), least_, true);
    // A lock stands between its waiters and its holders.
    const Node from = is_lock(doing) ? object_node(line) : waiter;
    Nanos to_object = line.time;
    for (const CauseLine& cause : causes) {
      if (is_storage(doing) || cause.threads().empty()) continue;
      const Node thread = thread_node(cause.threads());
      link(from, thread, cause.time, doing, is_lock(doing) ? "its holder" : words);
      if (!is_lock(doing)) to_object -= cause.time;
      add_activity(thread, cause);
    }
    link(waiter, object_node(line), to_object, doing, words);
  }

  void add_activity(const Node& thread, const CauseLine& line) {
    const Activity doing = line.place().doing;
    if (doing == Activity::running) threads_[thread].running += line.time;
    if (doing == Activity::runnable) add_delay(thread, line.time);
    if (is_blocked(doing)) add_wait(thread, line);
  }

  void link(const Node& from, const Node& to, Nanos time, Activity doing, const std::string& text) {
    if (time <= 0_ns) return;
    Edge& edge = edges_[{from, to}];
    edge = time > edge.largest ? Edge{edge.time + time, time, doing, text}
                               : Edge{edge.time + time, edge.largest, edge.doing, edge.text};
  }

  Json node_json(const Node& node) const {
    Json json = Json::object().set("kind", node.kind).set("name", node.name);
    const bool queue = node.kind == activity_name(Activity::runnable);
    const auto found = threads_.find(queue ? Node{"thread", node.name} : node);
    if (found == threads_.end()) return json;
    const std::vector<const Participant*> members(found->second.members.begin(), found->second.members.end());
    if (queue) return std::move(json).set("name", "run queue").set("caption", usual_delay(members));
    return std::move(json)
        .set("stem", node.name)
        .set("name", threads_phrase(members))
        .set("target", std::ranges::any_of(members, &Participant::selected))
        .set("running_ns", found->second.running);
  }

  Nanos least_;
  Edges edges_;
  std::map<Node, Threads> threads_;
};

}  // namespace

Json graph_json(const WhyResult& result) {
  std::map<std::string_view, std::vector<const ThreadTimes*>> by_name;
  Nanos lost;
  for (const ThreadTimes& times : result.threads) {
    if (!result.may_be_victim(times)) continue;
    by_name[name_stem(times.thread)].push_back(&times);
    lost += times.held();
  }
  Graph graph(std::max(lost / least_edge_part, 1_ns));
  for (const auto& [name, threads] : by_name) graph.add_victims(threads, result);
  return graph.json();
}

}  // namespace tsuite::page
