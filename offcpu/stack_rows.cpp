#include "offcpu/stack_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "common/base/strings.hpp"
#include "common/frames/interrupt_part.hpp"
#include "common/frames/names.hpp"
#include "common/render/profile/call_tree.hpp"
#include "offcpu/idleness.hpp"

namespace tsuite::offcpu {
namespace {

using Kind = ProfileFrame::Kind;
using Spaces = FrameSettings::Spaces;

ProfileFrame remark(std::string_view text) { return {std::string(text), Kind::label}; }

class RowNamer {
 public:
  RowNamer(const Timeline& timeline, const FrameSettings& settings, const ReportStyle& style)
      : timeline_(timeline), catalog_(timeline.catalog()), settings_(settings), style_(style) {}

  StackRow row(const Site& site) { return {name_of(*site.thread), own_stack(site), waker(site)}; }

  std::vector<ProfileFrame> frames_of(StackId stack) { return name_frames(catalog_.stack(stack)); }

  bool lacks_debug_info() const { return looked_for_lines_ && !found_lines_; }

 private:
  /// The timeline is asked only for ids that are shown, as the host's bring a footnote.
  ThreadName name_of(const Thread& thread) const {
    if (thread.comm != NameId::none && !settings_.by_thread)
      return {.comm = std::string(catalog_.name(thread.comm))};
    ThreadName name = timeline_.name_of(&thread);
    if (!name.comm) name.comm = ":" + name.marked(thread.shown_tid());
    return settings_.by_thread ? name : ThreadName{.comm = name.comm};
  }

  std::vector<ProfileFrame> own_stack(const Site& site) {
    if (site.origin == Site::Origin::birth) return {remark("[new thread]")};
    if (site.origin == Site::Origin::filtered_wait) return {remark("[other waits]")};
    if (site.origin == Site::Origin::hole) return {remark("[unknown time]")};
    if (site.stack == StackId::none) {
      return {remark(site.origin == Site::Origin::run ? "[not sampled]" : pseudo_frame::no_stack)};
    }
    std::vector<ProfileFrame> frames = name_frames(catalog_.stack(site.stack));
    if (!frames.empty()) return frames;
    return {remark(settings_.spaces == Spaces::user ? "[no user stack]" : "[no kernel stack]")};
  }

  std::optional<WakerRow> waker(const Site& site) {
    const Stack stack = catalog_.stack(site.waker_stack);
    switch (site.woken_by) {
      case Site::WokenBy::thread: return WakerRow{frame_name(name_of(*site.waker)), name_frames(stack)};
      case Site::WokenBy::interrupt: return WakerRow{"[interrupt]", name_frames(without_bystander(stack))};
      case Site::WokenBy::softirq: return WakerRow{"[softirq]", name_frames(without_bystander(stack))};
      case Site::WokenBy::nobody: return WakerRow{"[not woken]", {}};
      case Site::WokenBy::unknown: return WakerRow{"[unknown waker]", {}};
      case Site::WokenBy::not_asked: break;
    }
    return std::nullopt;
  }

  Stack without_bystander(Stack stack) const {
    return {interrupt_part(catalog_, stack.frames, [&](FrameId id) {
      return is_interrupt_entry(catalog_.name(catalog_.frame(id).function));
    })};
  }

  std::vector<ProfileFrame> name_frames(Stack stack) {
    const std::size_t users = catalog_.count_user_frames(stack.frames);
    std::vector<ProfileFrame> frames;
    if (settings_.spaces != Spaces::kernel) {
      if (stack.quality != Stack::Quality::whole) frames.push_back(remark(quality_mark(stack.quality)));
      for (std::size_t index = 0; index < users; ++index) {
        add_user_frame(stack.frames[index], index + 1 == users, frames);
      }
    }
    if (settings_.spaces == Spaces::user || users == stack.frames.size()) return frames;
    if (settings_.delimited && !frames.empty()) frames.push_back(remark(pseudo_frame::kernel_boundary));
    for (const FrameId id : stack.frames.subspan(users))
      frames.push_back({catalog_.label(id), Kind::kernel, false, id});
    return frames;
  }

  void add_user_frame(FrameId id, bool leaf, std::vector<ProfileFrame>& frames) {
    std::span<const SourceLine> lines;
    if ((settings_.inlined || settings_.lines) && style_.find_lines) {
      lines = style_.find_lines(id, leaf);
      looked_for_lines_ = true;
      found_lines_ = found_lines_ || !lines.empty();
    }
    // pprof has its own place for lines and inlined functions.
    if (lines.empty() || style_.format == Format::pprof) {
      frames.push_back({catalog_.label(id), Kind::user, leaf, id});
      return;
    }
    for (const SourceLine& line : settings_.inlined ? lines : lines.first(1)) {
      frames.push_back({line.function, Kind::user});
      if (settings_.lines && line.line != 0) {
        frames.back().name += fmt::format(" {}:{}", base_name(line.file), line.line);
      }
    }
  }

  const Timeline& timeline_;
  const Catalog& catalog_;
  const FrameSettings& settings_;
  const ReportStyle& style_;
  bool looked_for_lines_ = false;
  bool found_lines_ = false;
};

bool sorts_before(const StackRow& a, const StackRow& b) {
  if (a.often_idle != b.often_idle) return b.often_idle;
  if (a.times.total() != b.times.total()) return a.times.total() > b.times.total();
  const auto who = [](const StackRow& row) { return std::tie(row.thread.comm, row.thread.tid); };
  if (who(a) != who(b)) return who(a) < who(b);
  return std::lexicographical_compare(
      a.stack.begin(), a.stack.end(), b.stack.begin(), b.stack.end(),
      [](const ProfileFrame& x, const ProfileFrame& y) { return x.name < y.name; });
}

/// A wait with an estimated stack, or none, may belong to any row of waits of the same threads.
class Leeways {
 public:
  void add(std::size_t row, const SiteTimes& entry) {
    if (row >= rows_.size()) rows_.resize(row + 1);
    if (entry.site.origin != Site::Origin::wait) return;
    const bool stackless = entry.site.stack == StackId::none;
    rows_[row].unsure += stackless ? entry.times.off_cpu() : entry.times.estimated;
    rows_[row].has_stack = rows_[row].has_stack || !stackless;
  }

  void write_to(std::vector<StackRow>& rows) const {
    std::map<std::string, Nanos> by_thread;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (rows_[index].unsure > 0_ns) by_thread[frame_name(rows[index].thread)] += rows_[index].unsure;
    }
    for (std::size_t index = 0; index < rows.size() && !by_thread.empty(); ++index) {
      if (!rows_[index].has_stack) continue;
      StackRow& row = rows[index];
      row.leeway = {row.times.estimated, by_thread[frame_name(row.thread)] - rows_[index].unsure};
    }
  }

 private:
  struct Waits {
    Nanos unsure;
    bool has_stack = false;
  };
  std::vector<Waits> rows_;
};

}  // namespace

std::string frame_name(const ThreadName& thread) {
  if (thread.folded != 0) return fmt::format("{}/x{}", thread.comm.value_or(""), thread.folded);
  return thread.comm.value_or("") + (thread.tid ? "/" + thread.marked(*thread.tid) : "");
}

std::vector<ProfileFrame> StackRow::sleeper_frames() const {
  std::vector<ProfileFrame> frames;
  frames.reserve(stack.size() + 2);
  frames.push_back({frame_name(thread), Kind::thread});
  frames.insert(frames.end(), stack.begin(), stack.end());
  return frames;
}

std::vector<ProfileFrame> StackRow::all_frames() const {
  std::vector<ProfileFrame> frames = sleeper_frames();
  if (!waker) return frames;
  frames.push_back(remark(pseudo_frame::waker_boundary));
  for (auto frame = waker->stack.rbegin(); frame != waker->stack.rend(); ++frame) {
    frames.push_back(*frame);
    if (frame->kind == Kind::user) frames.back().kind = Kind::waker_user;
    if (frame->kind == Kind::kernel) frames.back().kind = Kind::waker_kernel;
  }
  frames.push_back({waker->name, Kind::thread});
  return frames;
}

std::function<std::vector<ProfileFrame>(StackId)> stack_namer(const Timeline& timeline,
                                                              const FrameSettings& settings,
                                                              const ReportStyle& style) {
  return [&](StackId stack) { return RowNamer(timeline, settings, style).frames_of(stack); };
}

StackRows name_stacks(const Timeline& timeline, const StackTimes& times, const FrameSettings& settings,
                      const ReportStyle& style) {
  RowNamer namer(timeline, settings, style);
  StackRows result;
  Leeways leeways;
  WaitClassifier classifier(timeline.catalog());
  CallTree tree;  // gives equal stacks the same node
  HashMap<CallTree::Index, std::size_t> row_indices;
  for (const SiteTimes& entry : times.sites) {
    StackRow row = namer.row(entry.site);
    CallTree::Index node = CallTree::root;
    for (const ProfileFrame& frame : row.all_frames()) node = tree.child(node, frame.name, frame.kind);
    const auto [place, added] = row_indices.try_emplace(node, result.rows.size());
    if (added) result.rows.push_back(style.format == Format::pprof ? row : std::exchange(row, {}));
    StackRow& merged = result.rows[place->second];
    merged.times += entry.times;
    merged.often_idle = style.format == Format::table && merged.times.blocked * 2 > merged.times.total() &&
                        is_often_idle(entry.site, classifier);
    leeways.add(place->second, entry);
    if (style.format != Format::pprof) continue;
    row.times = entry.times;
    row.owner = entry.site.thread;
    merged.sites.push_back(std::move(row));
  }
  leeways.write_to(result.rows);
  std::stable_sort(result.rows.begin(), result.rows.end(), sorts_before);
  result.lacks_debug_info = namer.lacks_debug_info();
  return result;
}

}  // namespace tsuite::offcpu
