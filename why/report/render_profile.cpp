// The flame graph: a thread, the stack and reason of its wait, and on top of those each waker in turn.
#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "common/event/thread_pools.hpp"
#include "tasks/render.hpp"
#include "why/findings/findings.hpp"
#include "why/report/render.hpp"
#include "why/report/thread_groups.hpp"

namespace tsuite::why {
namespace {

class Painter {
 public:
  struct Style {
    bool with_addresses = false;
    bool pools = false;         // threads go by their names without the numbers
    bool object_first = false;  // so that a narrow frame still tells which
  };

  Painter(Profile& profile, const Catalog& catalog, Style style)
      : profile_(profile), catalog_(catalog), style_(style) {}

  void paint(const ThreadTimes& times) {
    thread_ = times.thread->name;
    frames_ = {thread_frame(thread_)};
    add_leaf(running(), times.running);
    add_leaf({"[unknown]", ProfileFrame::Kind::label}, times.unknown);
    frames_.push_back(runnable());
    Nanos unblamed = times.runnable;
    for (const sched::Culprit& delay : times.thread->delay.by_thread) {
      const std::string what =
          delay.cause == sched::Share::Cause::thread
              ? "behind " + pooled(delay.thread.value_or(ThreadName{}).comm.value_or("others"))
              : std::string(cause_name(delay.cause));
      add_leaf({"[" + what + "]", ProfileFrame::Kind::run_queue}, std::min(delay.time, unblamed));
      unblamed -= std::min(delay.time, unblamed);
    }
    profile_.add(frames_, unblamed.count(), thread_);
    frames_.pop_back();
    for (const Cause& wait : times.waits) paint(wait, false);
  }

 private:
  static ProfileFrame running() { return {std::string(pseudo_frame::on_cpu), ProfileFrame::Kind::on_cpu}; }
  static ProfileFrame runnable() {
    return {std::string(pseudo_frame::run_queue), ProfileFrame::Kind::run_queue};
  }

  std::string pooled(const std::string& name) const {
    const std::string_view stem = name_stem(name);
    return style_.pools && stem != name ? std::string(stem) + "*" : name;
  }

  ProfileFrame thread_frame(const ThreadName& thread) const {
    return {pooled(thread.comm.value_or("[unknown]")), ProfileFrame::Kind::thread};
  }

  ProfileFrame label(const Place& place) const {
    if (place.doing == Activity::running) return running();
    if (place.doing == Activity::runnable) return runnable();
    const std::string& object = place.doing == Activity::interrupt ? place.object : place.label;
    // Pipes and sockets are too many to tell apart.
    const bool shown = !object.empty() && place.doing != Activity::pipe && place.doing != Activity::network;
    const std::string_view reason = activity_name(place.doing);
    if (!shown) return {fmt::format("[{}]", reason), ProfileFrame::Kind::label};
    return {
        style_.object_first ? fmt::format("{} [{}]", object, reason) : fmt::format("[{} {}]", reason, object),
        ProfileFrame::Kind::label};
  }

  void add_leaf(ProfileFrame frame, Nanos time) {
    frames_.push_back(std::move(frame));
    profile_.add(frames_, time.count(), thread_);
    frames_.pop_back();
  }

  /// A call site holds only names, so pprof's address is that of the innermost frame of the same name.
  ProfileFrame site_frame(const std::string& name, ProfileFrame::Kind kind, StackId stack) const {
    ProfileFrame found{name, kind};
    if (!style_.with_addresses) return found;
    for (const ProfileFrame& frame : profile_frames(catalog_, stack)) {
      if (frame.name == name && frame.in_kernel() == found.in_kernel())
        found = {name, kind, frame.leaf, frame.id};
    }
    return found;
  }

  // The reason sums up the kernel's frames, and wakers keep to their call sites, or chains would tower.
  void add_stack(const Place& place, bool waker) {
    const CallSite& site = place.site;
    if (waker || site.in_kernel) {
      const ProfileFrame::Kind kind = !site.in_kernel ? ProfileFrame::Kind::waker_user
                                      : waker         ? ProfileFrame::Kind::waker_kernel
                                                      : ProfileFrame::Kind::kernel;
      for (auto name = site.functions.rbegin(); name != site.functions.rend(); ++name)
        frames_.push_back(site_frame(*name, kind, place.stack));
      return;
    }
    for (ProfileFrame& frame : profile_frames(catalog_, place.stack)) {
      if (!frame.in_kernel()) frames_.push_back(std::move(frame));
    }
  }

  void paint(const Cause& cause, bool waker) {
    const std::size_t base = frames_.size();
    if (waker && cause.thread != nullptr) frames_.push_back(thread_frame(cause.thread->name));
    if (is_blocked(cause.place->doing)) add_stack(*cause.place, waker);
    frames_.push_back(label(*cause.place));
    if (cause.causes.empty()) profile_.add(frames_, cause.time.count(), thread_);
    for (const Cause& next : cause.causes) paint(next, true);
    frames_.resize(base);
  }

  Profile& profile_;
  const Catalog& catalog_;
  Style style_;
  ThreadName thread_;  // whose time is being painted
  std::vector<ProfileFrame> frames_;
};

/// With only the goroutines' waits in it.
Profile begin_profile(const WhyResult& result, const Catalog& catalog, const ReportStyle& style) {
  Profile profile("Wall time, with the wakers behind each wait", Profile::Unit::nanoseconds, style, &catalog);
  profile.set_measures("wall");
  tasks::add_to_profile(profile, result.tasks, tasks::plain_namer(catalog));
  return profile;
}

}  // namespace

Profile render_profile(const WhyResult& result, const Catalog& catalog, const ReportStyle& style) {
  Profile profile = begin_profile(result, catalog, style);
  Painter painter(profile, catalog, {.with_addresses = style.format == Format::pprof});
  for (const ThreadTimes& times : result.threads) painter.paint(times);
  return profile;
}

Profile render_picture(const WhyResult& result, const Catalog& catalog, const ScreenSettings& settings) {
  Profile profile = begin_profile(result, catalog, {.format = Format::svg});
  Painter painter(profile, catalog, {.pools = settings.fold, .object_first = true});
  const std::vector<ThreadGroup> groups = rank_groups(result, find_causes(result), false);
  const bool shows_idle = settings.expand_idle || std::ranges::all_of(groups, &ThreadGroup::idle);
  std::uint64_t left_out = 0;
  for (const ThreadGroup& group : groups) {
    if (group.idle && !shows_idle) {
      left_out += group.thread_count();
    } else {
      painter.paint(*group.members.front());
    }
  }
  if (left_out != 0)
    profile.add_note(fmt::format("left out: {}; --idle draws all", counted(left_out, "idle thread")));
  return profile;
}

}  // namespace tsuite::why
