#include "tasks/task_waits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/frames/user/go_names.hpp"

namespace tsuite::tasks {
namespace {

/// Each request may have a channel of its own.
constexpr std::size_t most_objects_of_a_stack = 32;
/// Processes that come and go would otherwise take memory without end.
constexpr std::size_t most_stacks = 50'000;
/// No sum of a damaged recording's weights may overflow.
constexpr Nanos most_time = 1_s * 100'000'000;

/// With periods, all of a sample goes to the period that it was taken in, as the one before has been
/// reported.
Span counted_span(const Timeline& timeline) {
  const Scope& scope = timeline.scope();
  if (scope.period == 0_ns || timeline.window().empty()) return timeline.window();
  return {std::max(timeline.extent().begin, scope.time.begin), scope.time.end};
}

/// A sample stands for the time just before it, of which some may lie outside the window.
Nanos weight_within(Span window, Nanos time, const TaskSample& sample) {
  const Nanos weight = std::clamp(sample.weight, 0_ns, most_time);
  const Span span{time - weight / sample.tasks, time};
  const double share = ratio(span.within(window).length(), span.length());
  return fraction_of(weight, share);
}

template <typename Stacks>
void drop_smaller_half(Stacks& stacks) {
  const auto time_of = [](const auto& stack) {
    Nanos time;
    for (const auto& [object, waiting] : stack.second) time += waiting.time;
    return time;
  };
  std::vector<Nanos> times;
  std::ranges::transform(stacks, std::back_inserter(times), time_of);
  const auto median = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, median);
  std::erase_if(stacks, [&](const auto& stack) { return time_of(stack) <= *median; });
}

/// A goroutine of the standard library's has no function of the application's, and goes by where it started.
CallSite site_of(StackId stack, WaitClassifier& classifier, const Catalog& catalog) {
  CallSite site = classifier.call_site(stack, {Activity::condition});
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  if (frames.size() < 2 || (!site.functions.empty() && !go::is_library(site.functions.front()))) return site;
  // The first frame is only where it will exit, and the second may be the compiler's wrapper.
  return {.functions = {catalog.label(frames[std::min<std::size_t>(2, frames.size() - 1)]),
                        catalog.label(frames[1])}};
}

}  // namespace

std::string Waiting::object() const {
  return name.empty() && address ? fmt::format("{:#x}", *address) : name;
}

ThreadName Waiting::owner() const {
  ThreadName owner = process;
  owner.comm = process.comm.value_or("?") + " [goroutines]";
  return owner;
}

void Waiting::add(const Waiting& other) {
  time = std::min(time + other.time, most_time);
  samples += other.samples;
  arrivals += other.arrivals;
  if (address == other.address) return;
  address.reset();
  name.clear();
}

void TaskWaits::add(const Event& event, const TaskSample& sample) {
  const Thread* thread = timeline_.find(event.tid);
  if (thread == nullptr) return;
  const std::int32_t process = thread->shown_pid().value_or(thread->shown_tid());
  sampled_.insert(process);
  const Span window = counted_span(timeline_);
  // A task that waits is on no CPU.
  if (sample.tasks == 0 || !thread->selected || !timeline_.scope().cpus.empty() || window.empty()) return;
  const Nanos time = weight_within(window, event.time, sample);
  if (time == 0_ns) return;

  if (waits_.size() == most_stacks) drop_smaller_half(waits_);
  auto& objects = waits_[{process, event.stack, sample.reason}];
  const bool has_room = objects.size() < most_objects_of_a_stack || objects.contains(sample.object);
  const std::uint64_t object = has_room ? sample.object : 0;
  Waiting& waiting = objects[object];
  if (waiting.samples == 0) {
    waiting.process = timeline_.name_of(thread);
    waiting.process.tid.reset();
    waiting.process.pid = process;
    waiting.reason = task_wait_named(timeline_.catalog().name(sample.reason));
    waiting.stack = event.stack;
    if (object != 0) {
      waiting.address = object;
      waiting.name = timeline_.catalog().name(sample.name);
    }
  }
  waiting.time = std::min(waiting.time + time, most_time);
  ++waiting.samples;
  waiting.arrivals += sample.tasks - std::min(sample.unmoved, sample.tasks);
}

TaskTimes TaskWaits::result() const {
  TaskTimes times{.window = timeline_.window().length(), .sampled = sampled_};
  WaitClassifier classifier(timeline_.catalog());
  for (const auto& [where, objects] : waits_) {
    const CallSite site = site_of(where.stack, classifier, timeline_.catalog());
    for (const auto& [object, sums] : objects) {
      Waiting& waiting = times.waits.emplace_back(sums);
      waiting.site = site;
      waiting.intent = classifier.intent(where.stack);
    }
  }
  sort_longest_first(times.waits);
  return times;
}

}  // namespace tsuite::tasks
