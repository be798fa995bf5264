#include "common/render/profile/profile.hpp"

#include <cmath>
#include <optional>

#include "common/base/error.hpp"
#include "common/render/profile/call_tree.hpp"
#include "common/render/profile/folded.hpp"
#include "common/render/profile/pprof.hpp"
#include "common/render/svg/flame_graph.hpp"

namespace tsuite {

std::vector<ProfileFrame> profile_frames(const Catalog& catalog, StackId stack) {
  const Stack found = catalog.stack(stack);
  std::vector<ProfileFrame> frames;
  frames.reserve(found.frames.size() + 1);
  if (found.quality != Stack::Quality::whole) {
    frames.push_back({std::string(quality_mark(found.quality)), ProfileFrame::Kind::label});
  }
  for (const FrameId id : found.frames) {
    const bool kernel = catalog.frame(id).space == Frame::Space::kernel;
    if (!kernel && !frames.empty()) frames.back().leaf = false;
    frames.push_back(
        {catalog.label(id), kernel ? ProfileFrame::Kind::kernel : ProfileFrame::Kind::user, !kernel, id});
  }
  return frames;
}

struct Profile::Data {
  std::string title;
  Format format = Format::folded;
  bool is_time = false;
  bool compares = false;
  std::string measure;
  std::string counted;
  std::optional<std::size_t> most_lines;
  std::vector<std::string> notes;
  CallTree tree;
  std::optional<PprofWriter> pprof;  // in place of the tree, which merges threads and addresses

  /// In pprof's order, where the last figure is the one shown by default.
  template <typename Value>
  std::vector<Value> in_order(Value weight, Value count) const {
    if (counted.empty()) return {weight};
    return {count, weight};
  }
};

Profile::Profile(std::string title, Unit unit, const ReportStyle& style, const Catalog* catalog)
    : data_(std::make_shared<Data>()) {
  data_->title = std::move(title);
  data_->format = style.format;
  data_->is_time = unit == Unit::nanoseconds;
  data_->measure = data_->is_time ? "time" : "samples";
  if (style.format == Format::pprof) data_->pprof.emplace(catalog, style.find_lines);
}

void Profile::set_measures(std::string weight, std::string count) {
  data_->measure = std::move(weight);
  data_->counted = std::move(count);
}

void Profile::add(std::span<const ProfileFrame> frames, std::int64_t weight, const ThreadName& thread,
                  std::uint64_t count) {
  static const ProfileFrame no_stack{std::string(pseudo_frame::no_stack), ProfileFrame::Kind::label};
  if (weight <= 0 && (count == 0 || !data_->pprof)) return;
  if (frames.empty()) frames = {&no_stack, 1};
  Data& data = *data_;
  if (data.pprof) {
    data.pprof->add(frames, data.in_order(weight, static_cast<std::int64_t>(count)), thread);
    return;
  }
  CallTree::Index node = CallTree::root;
  for (const ProfileFrame& frame : frames) node = data.tree.child(node, frame.name, frame.kind);
  data.tree.node(node).self += weight;
}

void Profile::keep_heaviest_lines(std::size_t count) { data_->most_lines = count; }

void Profile::compare_with(const Profile& before, double scale) {
  if (before.folded_unit() != folded_unit()) {
    throw Error("the baseline counts " + before.folded_unit() + ", and this profile " + folded_unit(),
                "record both with the same -e");
  }
  const CallTree& earlier = before.tree();
  std::vector<CallTree::Index> own(earlier.nodes().size(), CallTree::root);
  for (std::size_t index = 1; index < own.size(); ++index) {
    const CallTree::Node& node = earlier.nodes()[index];
    const ProfileFrame& frame = earlier.frames()[node.frame];
    own[index] = data_->tree.child(own[node.parent], frame.name, frame.kind);
    data_->tree.node(own[index]).before += std::llround(static_cast<double>(node.self) * scale);
  }
  data_->compares = true;
}

const std::string& Profile::title() const { return data_->title; }

const CallTree& Profile::tree() const { return data_->tree; }

bool Profile::is_comparison() const { return data_->compares; }

const std::vector<std::string>& Profile::notes() const { return data_->notes; }

std::string Profile::folded_unit() const { return data_->is_time ? "us" : data_->measure; }

void Profile::add_note(std::string text) { data_->notes.push_back(std::move(text)); }

std::string Profile::render(const TraceSummary& trace) const {
  const Data& data = *data_;
  std::vector<std::string> notes = trace.warning_texts();
  append(notes, data.notes);
  if (data.pprof) {
    const auto types = data.in_order<PprofWriter::SampleType>(
        {data.measure, data.is_time ? "nanoseconds" : "count"}, {data.counted, "count"});
    return PprofWriter(*data.pprof).finish(types, notes, trace);
  }
  switch (data.format) {
    case Format::folded: return render_folded(data.tree, data.is_time ? (1_us).count() : 1, data.most_lines);
    case Format::svg:
      return render_flame_graph(data.tree, {.title = data.title,
                                            .notes = notes,
                                            .is_time = data.is_time,
                                            .count_name = data.measure,
                                            .duration = trace.window.length(),
                                            .compare = data.compares});
    default: throw Error("stacks cannot be written in this format", "use --format folded, svg or pprof");
  }
}

}  // namespace tsuite
