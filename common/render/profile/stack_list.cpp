#include "common/render/profile/stack_list.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "common/base/error.hpp"
#include "common/base/varint.hpp"

namespace tsuite {
namespace {

using Kind = ProfileFrame::Kind;

constexpr std::int64_t heaviest_total = Nanos::max().count() / 2;  // leaves room for a comparison's sums
constexpr unsigned chunk_bits = 23;
constexpr std::size_t chunk_size = std::size_t{1} << chunk_bits;
constexpr std::size_t most_chunks = std::size_t{1} << (32 - chunk_bits);
constexpr unsigned kind_bits = 3;
constexpr unsigned kind_mask = (1U << kind_bits) - 1;
static_assert(raw(Kind::on_cpu) == kind_mask);
/// Far more of a name than any picture shows.
constexpr std::size_t longest_name = 8192;
constexpr std::size_t longest_tiny_stack = 8;  // in bytes
constexpr std::size_t most_tiny_stacks = 16384;

/// A varint that this file wrote, so it needs no bounds.
std::uint64_t take_number(const char*& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*bytes++);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
}

std::string_view frames_of(const char* stack) {
  const std::size_t size = take_number(stack);
  return {stack, size};
}

}  // namespace

// The marks are those of flamegraph.pl: kernel, waker, JIT and inlined.
StackList::Name StackList::classify(std::string_view text, bool in_waker) {
  if (text.size() > 4 && text.ends_with(']') && text.substr(text.size() - 4).starts_with("_[")) {
    const char mark = text[text.size() - 2];
    const std::string_view bare = text.substr(0, text.size() - 4);
    if (mark == 'k') return {bare, in_waker ? Kind::waker_kernel : Kind::kernel};
    if (mark == 'w') return {bare, Kind::waker_user};
    if (mark == 'j' || mark == 'i') return {bare, in_waker ? Kind::waker_user : Kind::user};
  }
  if (text == pseudo_frame::run_queue || text == pseudo_frame::preempted) return {text, Kind::run_queue};
  if (text == pseudo_frame::on_cpu) return {text, Kind::on_cpu};
  if (text == pseudo_frame::waker_boundary || text == pseudo_frame::kernel_boundary ||
      (text.starts_with('[') && text.ends_with(']'))) {
    return {text, Kind::label};
  }
  return {text, in_waker ? Kind::waker_user : Kind::user};
}

StackList::Name StackList::take_name(std::string_view& frames) {
  const char* text = frames.data();
  const std::uint64_t head = take_number(text);
  const Name name{{text, static_cast<std::size_t>(head >> kind_bits)}, static_cast<Kind>(head & kind_mask)};
  frames.remove_prefix(static_cast<std::size_t>(text - frames.data()) + name.text.size());
  return name;
}

char* StackList::at(Place place) { return &chunks_[place >> chunk_bits][place & (chunk_size - 1)]; }

void StackList::add(std::span<const std::string_view> frames, std::int64_t weight, std::int64_t before) {
  if (weight + before >= heaviest_total - after_ - before_)
    throw Error("the counts are too large to add up", "divide them by 1000");
  after_ += weight;
  before_ += before;

  names_.clear();
  bool in_waker = false;
  for (const std::string_view frame : frames) {
    const Name name = frame.empty() && names_.empty() ? Name{frame, Kind::thread} : classify(frame, in_waker);
    in_waker = in_waker || name.text == pseudo_frame::waker_boundary;
    from_offcpu_ = from_offcpu_ || name.kind == Kind::run_queue || name.kind == Kind::on_cpu ||
                   name.text == pseudo_frame::no_stack;
    names_.push_back({name.text.substr(0, longest_name), name.kind});
  }
  if (reverse_) std::reverse(names_.begin(), names_.end());
  frames_.clear();
  for (const Name& name : names_) {
    append_varint(name.text.size() << kind_bits | raw(name.kind), frames_);
    frames_ += name.text;
  }
  if (frames_.size() > longest_tiny_stack) return store(frames_, weight, before);

  const auto [entry, added] = tiny_indices_.try_emplace(frames_, tiny_.size());
  if (added) tiny_.push_back({frames_});
  tiny_[entry->second].weight += weight;
  tiny_[entry->second].before += before;
  if (tiny_.size() == most_tiny_stacks) store_tiny();
}

void StackList::store_tiny() {
  for (const Tiny& stack : tiny_) store(stack.frames, stack.weight, stack.before);
  tiny_.clear();
  tiny_indices_.clear();
}

void StackList::store(std::string_view frames, std::int64_t weight, std::int64_t before) {
  record_.clear();
  append_varint(frames.size(), record_);
  record_ += frames;
  append_varint(static_cast<std::uint64_t>(weight), record_);
  append_varint(static_cast<std::uint64_t>(before), record_);

  if (chunks_.empty() || chunks_.back().size() + record_.size() > chunk_size) {
    if (chunks_.size() == most_chunks)
      throw Error("there are too many stacks", "keep those that matter, with grep");
    chunks_.emplace_back().reserve(chunk_size);
  }
  places_.push_back(static_cast<Place>((chunks_.size() - 1) << chunk_bits | chunks_.back().size()));
  chunks_.back().insert(chunks_.back().end(), record_.begin(), record_.end());
}

void StackList::mark_threads() {
  store_tiny();
  for (const Place place : places_) {
    char* const stack = at(place);
    std::string_view frames = frames_of(stack);
    if (frames.empty()) continue;
    const char* const first = frames.data();
    const char* last = first;
    bool has_waker = false;
    while (!frames.empty()) {
      last = frames.data();
      has_waker = take_name(frames).text == pseudo_frame::waker_boundary || has_waker;
    }
    const auto mark = [&](const char* frame) {
      char& head = stack[frame - stack];
      head = static_cast<char>((static_cast<unsigned char>(head) & ~kind_mask) | raw(Kind::thread));
    };
    if (!reverse_ || has_waker) mark(first);
    if (reverse_ || has_waker) mark(last);
  }
}

void StackList::normalize_before() { normalized_ = before_ != 0 && after_ != 0; }

std::int64_t StackList::scaled(std::int64_t before) const {
  if (!normalized_) return before;
  return std::llround(static_cast<double>(before) * static_cast<double>(after_) /
                      static_cast<double>(before_));
}

std::int64_t StackList::total() const { return after_ + scaled(before_); }

/// Walks the whole tree without building it, along sorted stacks, and keeps its heaviest nodes.
class StackList::Selection {
 public:
  Selection(const StackList& list, const Room& room) : list_(list), room_(room) {}

  void add(const char* stack, Place place) {
    std::string_view frames = frames_of(stack);
    const char* weights = frames.data() + frames.size();
    std::size_t depth = 1;
    for (; !frames.empty(); ++depth) {
      const Name name = take_name(frames);
      if (depth < path_.size() && path_[depth].name.kind == name.kind && path_[depth].name.text == name.text)
        continue;
      close_to(depth);
      path_.push_back({.name = name, .id = ++last_id_, .parent = path_.back().id, .depth = depth});
    }
    close_to(depth);
    Node& leaf = path_.back();
    leaf.self.weight += static_cast<std::int64_t>(take_number(weights));
    leaf.self.before += static_cast<std::int64_t>(take_number(weights));
    leaf.first = std::min(leaf.first, place);
  }

  void fill(CallTree& tree) {
    close_to(1);
    std::sort_heap(kept_.begin(), kept_.end(), outranks);
    HashMap<std::uint64_t, CallTree::Index> indices{{0, CallTree::root}};
    std::vector<CallTree::Omitted> omitted{path_.front().callees};
    std::size_t name_bytes = 0;
    for (const Node& node : kept_) {
      if (name_bytes > room_.name_bytes) break;
      const CallTree::Index parent = indices.at(node.parent);
      const std::size_t names = tree.frames().size();
      const CallTree::Index index = indices[node.id] = tree.child(parent, node.name.text, node.name.kind);
      if (tree.frames().size() != names) name_bytes += std::min(node.name.text.size(), room_.longest_charge);
      tree.node(index).self = node.self.weight;
      tree.node(index).before = node.self.before;
      omitted.push_back(node.callees);
      omitted[parent].weight -= node.self.weight + node.callees.weight;
      omitted[parent].before -= node.self.before + node.callees.before;
    }
    if (tree.nodes().size() <= last_id_) tree.omitted = std::move(omitted);
    tree.omitted_nodes = heavy_enough_ - (tree.nodes().size() - 1);
  }

 private:
  struct Node {
    Name name;
    std::uint64_t id = 0;
    std::uint64_t parent = 0;
    std::size_t depth = 0;
    Place first = UINT32_MAX;  // of the earliest stack that has it
    CallTree::Omitted self;
    CallTree::Omitted callees;

    std::int64_t total() const { return self.weight + self.before + callees.weight + callees.before; }
  };

  /// A caller always outranks its callees.
  static bool outranks(const Node& a, const Node& b) {
    return std::tuple(b.total(), a.depth, a.first) < std::tuple(a.total(), b.depth, b.first);
  }

  void close_to(std::size_t depth) {
    for (; path_.size() > depth; path_.pop_back()) {
      Node& node = path_.back();
      Node& caller = path_[path_.size() - 2];
      node.self.before = list_.scaled(node.self.before);
      caller.callees.weight += node.self.weight + node.callees.weight;
      caller.callees.before += node.self.before + node.callees.before;
      caller.first = std::min(caller.first, node.first);
      if (node.total() >= room_.least_weight) offer(node);
    }
  }

  void offer(const Node& node) {
    ++heavy_enough_;
    if (node.depth > room_.depth) return;
    if (kept_.size() == room_.nodes) {
      if (!outranks(node, kept_.front())) return;
      std::pop_heap(kept_.begin(), kept_.end(), outranks);
      kept_.pop_back();
    }
    kept_.push_back(node);
    std::push_heap(kept_.begin(), kept_.end(), outranks);
  }

  const StackList& list_;
  const Room& room_;
  std::vector<Node> path_ = std::vector<Node>(1);  // from the root to the last stack's leaf
  std::vector<Node> kept_;                         // a heap, with the least on top
  std::uint64_t last_id_ = 0;
  std::size_t heavy_enough_ = 0;
};

void StackList::fill(CallTree& tree, const Room& room) {
  store_tiny();
  std::sort(places_.begin(), places_.end(),
            [&](Place a, Place b) { return frames_of(at(a)) < frames_of(at(b)); });
  Selection selection(*this, room);
  for (const Place place : places_) selection.add(at(place), place);
  selection.fill(tree);
}

}  // namespace tsuite
