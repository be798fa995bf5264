#include "offcpu/stack_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "common/base/strings.hpp"
#include "common/render/profile/call_tree.hpp"
#include "common/symbols/elf/source_lines.hpp"

namespace tsuite::offcpu {
namespace {

using Kind = ProfileFrame::Kind;
using Spaces = FrameSettings::Spaces;

ProfileFrame remark(std::string_view text) { return {std::string(text), Kind::label}; }

/// Where the CPU enters the kernel for an interrupt, on x86-64 and arm64.
bool is_interrupt_entry(std::string_view function) {
  return function.starts_with("asm_sysvec_") || function == "asm_common_interrupt" ||
         function == "asm_exc_nmi" || function == "ret_from_intr" || function == "apic_timer_interrupt" ||
         function == "el1h_64_irq" || function == "el0t_64_irq" || function == "el1_irq" ||
         function == "el0_irq_naked";
}

class RowNamer {
 public:
  RowNamer(const Catalog& catalog, const FrameSettings& settings) : catalog_(catalog), settings_(settings) {
    if (settings.inlined || settings.lines) source_lines_.emplace(catalog, settings.symfs);
  }

  StackRow row(const Site& site) {
    StackRow row{.comm = comm(*site.thread), .stack = own_stack(site), .waker = waker(site)};
    if (settings_.by_thread) row.tid = site.thread->shown_tid();
    return row;
  }

  bool lacks_debug_info() const { return looked_for_lines_ && !found_lines_; }

 private:
  std::string comm(const Thread& thread) const {
    return thread.comm == NameId::none ? fmt::format(":{}", thread.shown_tid())
                                       : std::string(catalog_.name(thread.comm));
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
      case Site::WokenBy::thread: {
        const std::string tid = settings_.by_thread ? fmt::format("/{}", site.waker->shown_tid()) : "";
        return WakerRow{comm(*site.waker) + tid, name_frames(stack)};
      }
      case Site::WokenBy::interrupt: return WakerRow{"[interrupt]", name_frames(interrupt_part(stack))};
      case Site::WokenBy::softirq: return WakerRow{"[softirq]", name_frames(interrupt_part(stack))};
      case Site::WokenBy::nobody: return WakerRow{"[not woken]", {}};
      case Site::WokenBy::unknown: return WakerRow{"[unknown waker]", {}};
      case Site::WokenBy::not_asked: break;
    }
    return std::nullopt;
  }

  std::size_t count_user_frames(std::span<const FrameId> frames) const {
    const auto in_kernel = [&](FrameId id) { return catalog_.frame(id).space == Frame::Space::kernel; };
    return static_cast<std::size_t>(std::find_if(frames.begin(), frames.end(), in_kernel) - frames.begin());
  }

  /// The frames below an interrupt's entry are those of a bystander.
  Stack interrupt_part(Stack stack) const {
    std::size_t first = count_user_frames(stack.frames);
    for (std::size_t index = first; index < stack.frames.size(); ++index) {
      if (is_interrupt_entry(catalog_.name(catalog_.frame(stack.frames[index]).function))) first = index;
    }
    return {stack.frames.subspan(first)};
  }

  std::vector<ProfileFrame> name_frames(Stack stack) {
    const std::size_t users = count_user_frames(stack.frames);
    std::vector<ProfileFrame> frames;
    if (settings_.spaces != Spaces::kernel) {
      if (stack.quality != Stack::Quality::whole) frames.push_back(remark(quality_mark(stack.quality)));
      for (std::size_t index = 0; index < users; ++index) {
        add_user_frame(stack.frames[index], index + 1 == users, frames);
      }
    }
    if (settings_.spaces == Spaces::user || users == stack.frames.size()) return frames;
    if (settings_.delimited && !frames.empty()) frames.push_back(remark(pseudo_frame::kernel_boundary));
    for (const FrameId id : stack.frames.subspan(users)) frames.push_back({catalog_.label(id), Kind::kernel});
    return frames;
  }

  void add_user_frame(FrameId id, bool leaf, std::vector<ProfileFrame>& frames) {
    std::span<const SourceLine> lines;
    if (source_lines_) {
      lines = source_lines_->lines(id, leaf);
      looked_for_lines_ = true;
      found_lines_ = found_lines_ || !lines.empty();
    }
    if (lines.empty()) {
      frames.push_back({catalog_.label(id), Kind::user});
      return;
    }
    for (const SourceLine& line : settings_.inlined ? lines : lines.first(1)) {
      frames.push_back({line.function, Kind::user});
      if (settings_.lines && line.line != 0) {
        frames.back().name += fmt::format(" {}:{}", base_name(line.file), line.line);
      }
    }
  }

  const Catalog& catalog_;
  const FrameSettings& settings_;
  std::optional<SourceLines> source_lines_;
  bool looked_for_lines_ = false;
  bool found_lines_ = false;
};

bool sorts_before(const StackRow& a, const StackRow& b) {
  if (a.times.total() != b.times.total()) return a.times.total() > b.times.total();
  if (a.comm != b.comm || a.tid != b.tid) return std::tie(a.comm, a.tid) < std::tie(b.comm, b.tid);
  return std::lexicographical_compare(
      a.stack.begin(), a.stack.end(), b.stack.begin(), b.stack.end(),
      [](const ProfileFrame& x, const ProfileFrame& y) { return x.name < y.name; });
}

}  // namespace

std::vector<ProfileFrame> StackRow::sleeper_frames() const {
  std::vector<ProfileFrame> frames;
  frames.reserve(stack.size() + 2);
  frames.push_back({thread_name(), Kind::thread});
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

StackRows name_stacks(const Catalog& catalog, const StackTimes& times, const FrameSettings& settings) {
  RowNamer namer(catalog, settings);
  StackRows result;
  CallTree tree;  // gives equal stacks the same node
  HashMap<CallTree::Index, std::size_t> row_indices;
  for (const SiteTimes& entry : times.sites) {
    StackRow row = namer.row(entry.site);
    CallTree::Index node = CallTree::root;
    for (const ProfileFrame& frame : row.all_frames()) node = tree.child(node, frame.name, frame.kind);
    const auto [place, added] = row_indices.try_emplace(node, result.rows.size());
    if (added) result.rows.push_back(std::move(row));
    result.rows[place->second].times += entry.times;
  }
  std::stable_sort(result.rows.begin(), result.rows.end(), sorts_before);
  result.lacks_debug_info = namer.lacks_debug_info();
  return result;
}

}  // namespace tsuite::offcpu
