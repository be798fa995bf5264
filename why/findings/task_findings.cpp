#include "why/findings/task_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/ranges.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/user/go_names.hpp"
#include "tasks/render.hpp"

namespace tsuite::why {
namespace {

using tasks::Waiting;
using Kind = FindingKind;

/// A finding has this many goroutines waiting on average, and this share beside its process's time on a CPU.
constexpr double least_mean = 0.1;
constexpr double least_share_of_tasks = 0.1;
constexpr std::uint64_t least_task_samples = 5;
/// A sender that never moves has leaked, or is a generator that nobody asks; a request is a long poll.
constexpr std::uint64_t least_arrivals = 5;
/// Below this, it may be one producer that is meant to keep ahead.
constexpr double several = 1.5;
/// The functions that are named each have this much of a finding.
constexpr double least_share_named = 0.2;

std::optional<Kind> kind_of(const Waiting& waiting) {
  if (is_lock(waiting.reason)) return Kind::lock;
  if (waiting.reason == TaskWait::sleep || waiting.intent == Intent::work) return std::nullopt;
  if (waiting.intent == Intent::resource && waiting.reason == TaskWait::select) return Kind::pool;
  if (waiting.reason == TaskWait::send || waiting.intent == Intent::reply || waiting.intent == Intent::room)
    return Kind::slow_peer;
  return std::nullopt;
}

Nanos running_time(const WhyResult& result, const ThreadName& process) {
  Nanos time;
  for (const ThreadTimes& times : result.threads)
    time += times.thread->name.pid == process.pid ? times.running : 0_ns;
  return time;
}

/// An object that matters alone is one cause, wherever it is waited for. Others go by their call site.
std::vector<std::vector<const Waiting*>> group_waits(const tasks::TaskTimes& times) {
  std::map<std::pair<std::optional<std::int32_t>, std::uint64_t>, Nanos> objects;
  for (const Waiting& waiting : times.waits) {
    if (kind_of(waiting) && waiting.address) objects[{waiting.process.pid, *waiting.address}] += waiting.time;
  }
  using Key = std::tuple<std::optional<std::int32_t>, Kind, std::uint64_t, Intent, std::string>;
  std::map<Key, std::vector<const Waiting*>> groups;
  for (const Waiting& waiting : times.waits) {
    const std::optional<Kind> kind = kind_of(waiting);
    if (!kind) continue;
    const bool alone = waiting.address && waiting.samples >= least_task_samples &&
                       times.mean(objects[{waiting.process.pid, *waiting.address}]) >= least_mean;
    groups[alone ? Key{waiting.process.pid, *kind, *waiting.address, Intent::unknown, ""}
                 : Key{waiting.process.pid, *kind, 0, waiting.intent, waiting.function()}]
        .push_back(&waiting);
  }
  std::vector<std::vector<const Waiting*>> all;
  all.reserve(groups.size());
  for (auto& [key, group] : groups) all.push_back(std::move(group));
  return all;
}

/// Idle workers may queue on a mutex while one of them waits for work with it held.
bool may_follow_a_leader(const Waiting& sum, const tasks::TaskTimes& times) {
  constexpr double nearly_always = 0.8;
  return std::ranges::any_of(times.waits, [&](const Waiting& other) {
    const bool for_work = other.intent == Intent::work ||
                          (other.intent == Intent::unknown &&
                           (other.reason == TaskWait::receive || other.reason == TaskWait::select));
    return for_work && other.process.pid == sum.process.pid && other.function() == sum.function() &&
           times.mean(other.time) >= nearly_always;
  });
}

std::vector<std::string> chief_functions(const std::vector<const Waiting*>& group, Nanos whole) {
  std::map<std::string, Nanos> times;
  for (const Waiting* waiting : group) times[waiting->function()] += waiting->time;
  std::vector<std::string> functions;
  functions.reserve(times.size());
  for (const auto& [function, time] : times) functions.push_back(function);
  sort_largest_first(functions, [&](const std::string& name) { return times[name]; });
  const auto minor = std::find_if(functions.begin() + 1, functions.end(), [&](const std::string& name) {
    return ratio(times[name], whole) < least_share_named;
  });
  functions.erase(minor, functions.end());
  return functions;
}

std::optional<Finding> finding_of(const std::vector<const Waiting*>& group, const WhyResult& result) {
  Waiting sum = *group.front();
  for (const Waiting* waiting : std::span(group).subspan(1)) sum.add(*waiting);
  const Kind kind = *kind_of(sum);
  const double mean = result.tasks.mean(sum.time);
  if (mean < least_mean || sum.samples < least_task_samples ||
      (kind == Kind::slow_peer && sum.arrivals < least_arrivals) ||
      ratio(sum.time, sum.time + running_time(result, sum.process)) < least_share_of_tasks)
    return std::nullopt;
  return Finding{.kind = kind,
                 .time = sum.time,
                 .estimated = true,
                 .unsure = kind == Kind::lock ? may_follow_a_leader(sum, result.tasks)
                                              : sum.reason == TaskWait::send && mean < several,
                 .tasks = HeldTasks{sum, mean, chief_functions(group, sum.time)}};
}

/// What they were waiting for, and the advice.
std::pair<std::string, std::string> cause_words(const Finding& finding) {
  const Waiting& sum = finding.tasks->sum;
  const auto object = [&](std::string_view noun) {
    if (!sum.name.empty()) return fmt::format("the {} {}", noun, sum.name);
    return sum.address ? fmt::format("the {} at {}", noun, sum.object()) : fmt::format("a {}", noun);
  };
  if (finding.kind == Kind::lock) {
    return {
        "for " + object(sum.reason == TaskWait::mutex ? "mutex" : "RWMutex"),
        "Look at what is done while it is held, above all for a sleep, I/O or a channel. Go's mutex profile "
        "(runtime.SetMutexProfileFraction) names the code that unlocks it."};
  }
  if (finding.kind == Kind::pool)
    return {"for a connection from an exhausted pool",
            "Raise SetMaxOpenConns, or keep each connection for less long."};
  if (sum.reason == TaskWait::send) {
    return {
        "to send on " + object("channel"),
        "Its receivers set the pace: speed them up, or add more. A larger buffer helps only with bursts."};
  }
  if (sum.intent == Intent::room)
    return {"for room to write", "The other end reads too slowly: look there, or at the network between."};
  return {"for a reply", "The time goes in the server that they ask, or on the way: trace that."};
}

std::string caveat(const Finding& finding) {
  if (finding.kind != Kind::lock)
    return finding.unsure ? "; it may be one producer that is meant to keep ahead" : "";
  if (finding.unsure) return "; they may be idle, as another waits in that function as if for work";
  return finding.tasks->sum.arrivals == 0 ? ", and none was seen to get it; Go does not record its holder"
                                          : "; Go does not record its holder";
}

}  // namespace

std::vector<Finding> find_task_hold_ups(const WhyResult& result) {
  std::vector<Finding> findings;
  for (const std::vector<const Waiting*>& group : group_waits(result.tasks)) {
    if (std::optional<Finding> finding = finding_of(group, result)) findings.push_back(*std::move(finding));
  }
  return findings;
}

Wording word_task_finding(const Finding& finding) {
  const HeldTasks& held = *finding.tasks;
  const auto [cause, advice] = cause_words(finding);
  std::string functions = held.functions.front();
  for (const std::string& function : std::span(held.functions).subspan(1)) functions += " and " + function;
  return {fmt::format("On average about {} goroutines of {} were waiting {} in {}{}.",
                      tasks::format_mean(held.mean), tasks::process_label(held.sum), cause, functions,
                      caveat(finding)),
          advice, held.sum.object()};
}

std::string word_unclear_tasks(const WhyResult& result) {
  for (const Waiting& waiting : result.tasks.waits) {
    if (waiting.reason == TaskWait::network && waiting.intent == Intent::unknown &&
        waiting.arrivals >= least_arrivals && result.tasks.mean(waiting.time) >= least_mean)
      return fmt::format(
          "Goroutines waited for the network in {}, and nothing shows whether for work or for a reply.",
          waiting.function());
  }
  return {};
}

std::vector<Warning> unseen_goroutines(const WhyResult& result, const Catalog& catalog) {
  const auto in_scheduler = [&](const Cause& wait) {
    return std::ranges::any_of(catalog.stack(wait.place->stack).frames, [&](FrameId id) {
      return go::is_scheduler(catalog.name(catalog.frame(id).function));
    });
  };
  for (const ThreadTimes& times : result.threads) {
    const ThreadName& name = times.thread->name;
    if (!result.whole_machine && name.pid && !result.tasks.sampled.contains(*name.pid) &&
        std::ranges::any_of(times.waits, in_scheduler))
      return {doubt("unseen_goroutines", name.comm.value_or("the target"))};
  }
  return {};
}

}  // namespace tsuite::why
