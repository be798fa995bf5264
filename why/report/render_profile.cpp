// The flame graph: a thread, the stack and reason of its wait, and on top of those each waker in turn.
#include <algorithm>

#include "tasks/render.hpp"
#include "why/report/render.hpp"

namespace tsuite::why {
namespace {

using Kind = ProfileFrame::Kind;

class Painter {
 public:
  Painter(Profile& profile, const Catalog& catalog, Format format)
      : profile_(profile), catalog_(catalog), with_addresses_(format == Format::pprof) {}

  void paint(const ThreadTimes& times) {
    thread_ = times.thread->name;
    frames_ = {{thread_.comm.value_or("[unknown]"), Kind::thread}};
    add_leaf(running(), times.running);
    add_leaf({"[unknown]", Kind::label}, times.unknown);
    frames_.push_back(runnable());
    Nanos unblamed = times.runnable;
    for (const sched::Culprit& delay : times.thread->delay.by_thread) {
      const std::string what = delay.cause == sched::Share::Cause::thread
                                   ? "behind " + delay.thread.value_or(ThreadName{}).comm.value_or("others")
                                   : std::string(cause_name(delay.cause));
      add_leaf({"[" + what + "]", Kind::run_queue}, std::min(delay.time, unblamed));
      unblamed -= std::min(delay.time, unblamed);
    }
    profile_.add(frames_, unblamed.count(), thread_);
    frames_.pop_back();
    for (const Cause& wait : times.waits) paint(wait, false);
  }

 private:
  static ProfileFrame running() { return {std::string(pseudo_frame::on_cpu), Kind::on_cpu}; }
  static ProfileFrame runnable() { return {std::string(pseudo_frame::run_queue), Kind::run_queue}; }

  static ProfileFrame label(const Place& place) {
    if (place.doing == Activity::running) return running();
    if (place.doing == Activity::runnable) return runnable();
    const std::string& object = place.doing == Activity::interrupt ? place.object : place.label;
    // Pipes and sockets are too many to tell apart.
    const bool shown = !object.empty() && place.doing != Activity::pipe && place.doing != Activity::network;
    return {"[" + std::string(activity_name(place.doing)) + (shown ? " " + object : "") + "]", Kind::label};
  }

  void add_leaf(ProfileFrame frame, Nanos time) {
    frames_.push_back(std::move(frame));
    profile_.add(frames_, time.count(), thread_);
    frames_.pop_back();
  }

  /// A call site holds only names, so pprof's address is that of the innermost frame of the same name.
  ProfileFrame site_frame(const std::string& name, Kind kind, StackId stack) const {
    ProfileFrame found{name, kind};
    if (!with_addresses_) return found;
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
      const Kind kind = !site.in_kernel ? Kind::waker_user : waker ? Kind::waker_kernel : Kind::kernel;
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
    if (waker && cause.thread != nullptr)
      frames_.push_back({cause.thread->name.comm.value_or("[unknown]"), Kind::thread});
    if (is_blocked(cause.place->doing)) add_stack(*cause.place, waker);
    frames_.push_back(label(*cause.place));
    if (cause.causes.empty()) profile_.add(frames_, cause.time.count(), thread_);
    for (const Cause& next : cause.causes) paint(next, true);
    frames_.resize(base);
  }

  Profile& profile_;
  const Catalog& catalog_;
  bool with_addresses_;
  ThreadName thread_;  // whose time is being painted
  std::vector<ProfileFrame> frames_;
};

}  // namespace

Profile render_profile(const WhyResult& result, const Catalog& catalog, const ReportStyle& style) {
  Profile profile("Wall time, with the wakers behind each wait", Profile::Unit::nanoseconds, style, &catalog);
  profile.set_measures("wall");
  Painter painter(profile, catalog, style.format);
  for (const ThreadTimes& times : result.threads) painter.paint(times);
  tasks::add_to_profile(profile, result.tasks, tasks::plain_namer(catalog));
  return profile;
}

}  // namespace tsuite::why
