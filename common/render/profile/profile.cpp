#include "common/render/profile/profile.hpp"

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
    frames.push_back({catalog.label(id), kernel ? ProfileFrame::Kind::kernel : ProfileFrame::Kind::user});
  }
  return frames;
}

struct Profile::Data {
  std::string title;
  bool is_time = false;
  std::string measure;
  std::vector<std::string> notes;
  CallTree tree;
};

Profile::Profile(std::string title, Unit unit) : data_(std::make_shared<Data>()) {
  data_->title = std::move(title);
  data_->is_time = unit == Unit::nanoseconds;
  data_->measure = data_->is_time ? "time" : "samples";
}

void Profile::add(std::span<const ProfileFrame> frames, std::int64_t weight) {
  if (weight <= 0) return;
  CallTree& tree = data_->tree;
  CallTree::Index node = CallTree::root;
  for (const ProfileFrame& frame : frames) node = tree.child(node, frame.name, frame.kind);
  if (frames.empty()) node = tree.child(node, pseudo_frame::no_stack, ProfileFrame::Kind::label);
  tree.node(node).self += weight;
}

void Profile::set_measure(std::string name) { data_->measure = std::move(name); }

void Profile::add_note(std::string text) { data_->notes.push_back(std::move(text)); }

std::string Profile::render(Format format, const TraceSummary& trace) const {
  const Data& data = *data_;
  std::vector<std::string> notes = trace.warning_texts();
  append(notes, data.notes);
  switch (format) {
    case Format::folded: return render_folded(data.tree, data.is_time ? (1_us).count() : 1);
    case Format::svg:
      return render_flame_graph(data.tree, {.title = data.title,
                                            .notes = notes,
                                            .is_time = data.is_time,
                                            .count_name = data.measure,
                                            .duration = trace.window.length()});
    case Format::pprof:
      return render_pprof(data.tree, {.type = data.measure,
                                      .unit = data.is_time ? "nanoseconds" : "count",
                                      .comments = notes,
                                      .duration = trace.window.length(),
                                      .wall_time = trace.wall_time});
    default: throw Error("stacks cannot be written in this format", "use --format folded, svg or pprof");
  }
}

}  // namespace tsuite
