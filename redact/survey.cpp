#include "redact/survey.hpp"

#include <map>

#include "why/report/cause_lines.hpp"

namespace tsuite::redact {
namespace {

/// Threads of one name count if they are behind this part of the target's hold-ups, or of one of its stalls.
constexpr std::int64_t least_part_of_all = 100;
constexpr std::int64_t least_part_of_a_stall = 10;
/// Whatever runs on a machine is in the way for a moment.
constexpr Nanos least_time = 1_ms;

using Who = std::pair<std::optional<std::int32_t>, std::string>;

/// The time that was lost to each thread.
class Culprits {
 public:
  void add(const why::Cause& wait) {
    for (const why::Cause& cause : wait.causes) {
      add(cause);
      if (cause.thread == nullptr) continue;
      add(cause.thread->name, cause.time);
      if (cause.place->doing == Activity::runnable) add(cause.thread->delay, cause.time);
    }
  }

  /// `time` is some or all of the delay.
  void add(const sched::Explanation& delay, Nanos time) {
    for (const sched::Culprit& culprit : delay.by_thread) {
      if (culprit.thread) add(*culprit.thread, fraction_of(time, ratio(culprit.time, delay.total)));
    }
  }

  void name_those_over(Nanos least, std::set<Who>& named) const {
    for (const auto& [stem, group] : groups_) {
      if (group.time >= std::max(least, least_time)) named.insert(group.threads.begin(), group.threads.end());
    }
  }

 private:
  struct Group {
    Nanos time;
    std::set<Who> threads;
  };

  void add(const ThreadName& thread, Nanos time) {
    if (!thread.comm) return;
    Group& group = groups_[std::string(why::name_stem(*thread.comm))];
    group.time += time;
    group.threads.emplace(thread.tid, *thread.comm);
  }

  std::map<std::string, Group> groups_;
};

std::set<Who> waited_for(const why::WhyResult& result) {
  std::set<Who> named;
  Culprits overall;
  Nanos held;
  for (const why::ThreadTimes& times : result.threads) {
    held += times.held();
    overall.add(times.thread->delay, times.runnable);
    for (const why::Cause& wait : times.waits) {
      if (wait.verdict.held_up()) overall.add(wait);
    }
  }
  overall.name_those_over(held / least_part_of_all, named);
  for (const why::Stall& stall : result.stalls) {
    Culprits own;
    if (stall.wait) own.add(*stall.wait);
    own.add(stall.delay, stall.queued.length());
    own.name_those_over(stall.whole().length() / least_part_of_a_stall, named);
  }
  return named;
}

}  // namespace

bool names_a_futex(const Call& call, const Catalog& catalog) {
  return call.address != 0 || catalog.name(call.syscall).starts_with("futex");
}

Survey::Survey(Timeline& timeline) : timeline_(timeline), blame_(timeline), analysis_(timeline, blame_) {
  for (Observer* observer : std::initializer_list<Observer*>{&blame_, &analysis_, this})
    timeline.add(*observer);
}

void Survey::on_wait(const Wait& wait) {
  see(wait.thread, wait.stack, wait.call);
  see(wait.waker.thread, wait.waker.stack, wait.waker.call);
}

void Survey::on_event(const Event& event, const Thread* thread) {
  if (thread == nullptr && !is_traced(event)) thread = timeline_.find(event.tid);
  see(thread, event.stack, event.call);
  if (const auto* tasks = event.as<TaskSample>(); tasks != nullptr && thread != nullptr)
    seen_[*thread].symbols.insert(tasks->name);
}

void Survey::see(const Thread* thread, StackId stack, CallId id) {
  if (thread == nullptr) return;
  if (stack != StackId::none) seen_[*thread].stacks.insert(stack);
  const Call& call = timeline_.catalog().call(id);
  if (call.object != NameId::none && names_a_futex(call, timeline_.catalog()))
    seen_[*thread].symbols.insert(call.object);
}

void Survey::disclose(const Thread& thread, Disclosure& disclosure) const {
  const Catalog& catalog = timeline_.catalog();
  const auto add = [&](Disclosure::Names& names, NameId id) {
    if (id != NameId::none && !names.contains(catalog.name(id))) names.emplace(catalog.name(id));
  };
  add(disclosure.threads, thread.comm);
  add(disclosure.threads, thread.kernel_comm);
  const Seen* seen = seen_.find(thread);
  if (seen == nullptr) return;
  for (const NameId symbol : seen->symbols) add(disclosure.symbols, symbol);
  for (const StackId stack : seen->stacks) {
    for (const FrameId id : catalog.stack(stack).frames) {
      add(disclosure.symbols, catalog.frame(id).function);
      add(disclosure.modules, catalog.frame(id).module);
    }
  }
}

Disclosure Survey::result() const {
  Disclosure disclosure;
  if (timeline_.scope().target.everything()) return disclosure;
  const std::set<Who> named = waited_for(analysis_.result());
  for (const Thread* thread : timeline_.threads()) {
    const ThreadName name = timeline_.name_of(thread);
    if (thread->selected || named.contains({name.tid, name.comm.value_or("")})) disclose(*thread, disclosure);
  }
  return disclosure;
}

}  // namespace tsuite::redact
