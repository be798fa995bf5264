// A finding as one sentence, and what to try.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "why/findings/event_loop.hpp"
#include "why/findings/findings.hpp"
#include "why/findings/task_findings.hpp"
#include "why/report/phrases.hpp"

namespace tsuite::why {
namespace {

using Kind = FindingKind;

constexpr std::size_t most_names = 3;

std::string listed(std::vector<std::string> items) {
  if (items.size() < 2) return join(items, "");
  const std::string last = std::move(items.back());
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

/// "flusher (907)" or "4 worker threads".
std::string group_phrase(const std::vector<const Participant*>& threads) {
  if (threads.empty()) return "a thread";
  const bool counted_threads = threads.size() > 1 && std::ranges::all_of(threads, [](const Participant* one) {
                                 return one->name.tid.has_value();
                               });
  return counted_threads ? fmt::format("{} {} threads", threads.size(), shared_name(threads))
                         : threads_phrase(threads);
}

/// The largest groups by name, from threads that come largest first.
std::string groups_phrase(const std::vector<const Participant*>& threads) {
  std::vector<std::vector<const Participant*>> groups;
  std::size_t others = 0;
  for (const Participant* thread : threads) {
    const auto same = std::ranges::find(groups, name_stem(thread),
                                        [](const auto& group) { return name_stem(group.front()); });
    if (same != groups.end()) {
      same->push_back(thread);
    } else if (groups.size() < most_names) {
      groups.push_back({thread});
    } else {
      others += thread->name.stands_for();
    }
  }
  std::vector<std::string> names;
  std::ranges::transform(groups, std::back_inserter(names), group_phrase);
  if (others > 0) names.push_back(counted(others, "other thread"));
  return listed(names);
}

/// "82% in crunch and 11% in parse", or nothing.
std::string hottest_phrase(const std::vector<const Participant*>& threads) {
  const std::vector<HotFunction> hottest = hottest_of(threads);
  const std::uint64_t samples = telling_samples(hottest);
  std::vector<std::string> parts;
  for (const HotFunction& function : first_of(hottest, samples != 0 ? 2 : 0)) {
    if (parts.empty() || function.samples * 10 >= samples)
      parts.push_back(fmt::format("{}% in {}", function.samples * 100 / samples, function.name));
  }
  return listed(parts);
}

std::set<const Participant*> set_of(const std::vector<const Participant*>& threads) {
  return {threads.begin(), threads.end()};
}

std::string spaced(const std::string& words) { return words.empty() ? "" : " " + words; }

class Writer {
 public:
  explicit Writer(const Finding& finding) : finding_(finding) {
    // Threads with a sliver of it would make the share meaningless.
    for (const Victim& victim : finding.victims) {
      if (victim.time < finding.victims.front().time / 20) break;
      victims_.push_back(victim.thread->thread);
      lost_ += victim.time;
      wall_ += victim.thread->wall();
    }
    CauseLine all;
    for (const CauseLine& line : finding.culprit) append(all.parts, line.parts);
    culprits_ = all.threads();
    std::map<const Participant*, Nanos> times;
    for (const CausePart& part : all.parts) times[part.thread] += part.time;
    const Nanos least = culprits_.empty() ? 0_ns : times[culprits_.front()] / 8;
    std::erase_if(culprits_, [&](const Participant* thread) { return times[thread] < least; });
  }

  Wording write() const {
    Wording wording = by_kind();
    wording.summary =
        fmt::format("{} lost {} of {} time{} {}.", groups_phrase(victims_), percent(lost_, wall_),
                    victims_.size() == 1 && victims_.front()->name.folded == 0 ? "its" : "their",
                    worst_phrase(), wording.summary);
    if (const std::string outside = unseen_phrase(); !outside.empty())
      wording.advice += fmt::format(" For the functions of {}, trace with --follow.", outside);
    else if (lacks_user_frames())
      wording.advice += " For the program's functions, trace it with -p and --call-graph dwarf.";
    return wording;
  }

 private:
  Wording by_kind() const {
    if (const auto& obstacle = finding_.obstacle)
      return {via() + "to " + obstacle->words + (obstacle->pauses ? "" : comma(site())), obstacle->advice,
              obstacle->object};
    switch (finding_.kind) {
      case Kind::lock:
      case Kind::gil: return lock();
      case Kind::deadlock: return deadlock();
      case Kind::pool: return pool();
      case Kind::event_loop: return word_blocked_loop(finding_, hottest_phrase(culprits_));
      case Kind::run_queue:
      case Kind::cpu_quota: return run_queue();
      case Kind::disk:
      case Kind::page_fault: return storage();
      default: return culprits_.empty() ? unexplained() : peer();
    }
  }

  static std::string comma(const std::string& words) { return words.empty() ? "" : ", " + words; }

  /// A rare stall is a small share of the time, so its length is what matters.
  std::string worst_phrase() const {
    return finding_.longest > 0_ns && ratio(lost_, wall_) < 0.1
               ? fmt::format(", up to {} at once,", format_duration(finding_.longest))
               : "";
  }

  std::string site() const {
    return finding_.wait && !finding_.wait->place().site.in_kernel ? site_phrase(*finding_.wait, 1, false)
                                                                   : "";
  }

  std::string object() const { return finding_.wait ? finding_.wait->place().object : ""; }

  /// The threads that met the cause, where none of them is a victim.
  std::string via() const {
    const std::vector<const Participant*> nearest =
        !finding_.queued.empty() ? finding_.queued : (finding_.wait ? finding_.wait->threads() : victims_);
    const std::set<const Participant*> victims = set_of(victims_);
    if (nearest.empty() ||
        std::ranges::any_of(nearest, [&](const Participant* one) { return victims.contains(one); }))
      return "";
    return fmt::format("through {}, which lost it ", groups_phrase(nearest));
  }

  /// Threads of the story that have no user stacks, as they are outside the target.
  std::string unseen_phrase() const {
    std::vector<const Participant*> unseen;
    const auto check = [&](const CauseLine& line) {
      const Participant* thread = line.parts.front().thread;
      const bool no_site = line.place().site.in_kernel || line.site.empty();
      if (!thread->selected && !thread->in_kernel && no_site &&
          std::ranges::find(unseen, thread) == unseen.end())
        unseen.push_back(thread);
    };
    if (finding_.wait) check(*finding_.wait);
    if (!finding_.culprit.empty()) check(finding_.culprit.front());
    return groups_phrase(unseen);
  }

  bool lacks_user_frames() const {
    return finding_.wait && finding_.wait->place().site.in_kernel &&
           !finding_.wait->parts.front().thread->in_kernel;
  }

  /// "mostly sleeping in rewrite_index < compact_table".
  std::string culprit_activity(std::string_view wakes) const {
    const CauseLine& line = finding_.culprit.front();
    const Place& place = line.place();
    const double share = ratio(line.time, finding_.culprit_time());
    const std::string hottest = place.doing == Activity::running ? hottest_phrase(line.threads()) : "";
    const std::string activity = hottest.empty() ? activity_phrase(line, wakes, 2) : "running, " + hottest;
    return (share >= 0.9 ? "" : (share >= 0.5 ? "mostly " : "most often ")) + activity;
  }

  std::string culprit_clause(std::string_view wakes) const {
    if ((culprits_.size() > 1 || culprits_.front()->name.folded > 1) && set_of(culprits_) == set_of(victims_))
      return "each other, " + culprit_activity(wakes);
    return fmt::format("{}, which {} {}", group_phrase(culprits_),
                       culprits_.size() == 1 && culprits_.front()->name.tid ? "was" : "were",
                       culprit_activity(wakes));
  }

  Wording lock() const {
    const Place& place = finding_.wait->place();
    std::string name = object_phrase(*finding_.wait);
    if (place.doing == Activity::kernel_lock) name = "the kernel's " + (name.empty() ? "lock" : name);
    if (finding_.kind == Kind::gil) name = "the " + name;
    if (place.doing == Activity::user_lock && place.object.starts_with('/'))
      name = "a lock on the file " + name;
    if (name.empty() || place.doing == Activity::poll) name = "a lock";
    if (finding_.unsure) name = (name == "a lock" ? "" : name + ", ") + "what seems to be a lock";
    Wording wording{via() + "to " + name + (finding_.kind == Kind::gil ? "" : spaced(site())), "", object()};
    if (culprits_.empty()) {
      wording.summary += "; the trace does not show its holder";
      wording.advice = "The holder shows when it lets go: trace for longer, or see who else uses this lock.";
      return wording;
    }
    // The GIL's waiters retry on a timer, so its holders are known for only a part of the time.
    const double share = finding_.kind == Kind::gil ? 1 : ratio(finding_.culprit_time(), finding_.time);
    wording.summary +=
        fmt::format(", held {}by {}",
                    share >= 0.9 ? "" : percent(finding_.culprit_time(), finding_.time) + " of that time ",
                    culprit_clause("unlocks"));
    const Activity doing = finding_.culprit.front().place().doing;
    const std::string computing = finding_.kind == Kind::gil ? hottest_phrase(culprits_) : "";
    if (doing == Activity::runnable && !computing.empty()) wording.summary += ", and ran " + computing;
    if (finding_.kind == Kind::gil && doing == Activity::running) {
      wording.advice = "Move the computing to other processes, or to code that releases the GIL.";
    } else if (doing == Activity::running) {
      wording.advice = "Do less while the lock is held, or split it so that fewer threads share it.";
    } else if (doing == Activity::runnable) {
      wording.advice =
          "The holder was kept off the CPU: give it more CPUs or a higher priority, or run fewer threads.";
    } else {
      wording.advice =
          "Let the lock go before that wait, or move the wait to a thread that does not hold it.";
    }
    return wording;
  }

  Wording deadlock() const {
    std::vector<std::string> steps;
    for (const OpenWait& wait : finding_.cycle) {
      const CallSite& where = wait.place->site;
      steps.push_back(
          fmt::format("{} wants {}{}, which {} holds", wait.thread->name.label(),
                      wait.place->label.empty() ? "a lock" : wait.place->label,
                      where.in_kernel || where.functions.empty() ? "" : " in " + where.functions.front(),
                      wait.holder == wait.thread ? "it already" : wait.holder->name.comm.value_or("?")));
    }
    return {"to a deadlock: " + join(steps, "; "),
            finding_.cycle.size() == 1
                ? "Only a signal or a timeout ends it. Do not take a lock that the thread already has."
                : "Only a signal or a timeout ends it. Take these locks in the same order everywhere.",
            finding_.cycle.front().place->object};
  }

  Wording pool() const {
    const Verdict& verdict = finding_.wait->parts.front().cause->verdict;
    std::string text = fmt::format("{}to {}an exhausted pool{} (a turn was {} queued and {} served)", via(),
                                   finding_.unsure ? "what seems to be " : "", spaced(site()),
                                   percent(verdict.queued, verdict.queued + verdict.served),
                                   percent(verdict.served, verdict.queued + verdict.served));
    if (!culprits_.empty()) text += ", held by " + culprit_clause("frees it");
    return {text, "Make the pool larger, or shorten what is done with each of its members.", object()};
  }

  Wording run_queue() const {
    if (finding_.kind == Kind::cpu_quota) {
      const std::string cgroup = finding_.delays.front().cgroup.value_or("");
      return {via() + "to the CPU quota of " + (cgroup.empty() ? "a cgroup" : cgroup),
              "Raise the quota (cpu.max, or cpu.cfs_quota_us), or use less CPU in each period.", cgroup};
    }
    Wording wording{via() + "waiting for a CPU",
                    "Give it CPUs of its own or a higher priority, or move the other work away."};
    if (finding_.delays.empty()) return wording;
    sched::Culprit top = finding_.delays.front();
    const bool own = top.thread && top.thread->pid && top.thread->pid == finding_.queued.front()->name.pid;
    if (top.thread && top.threads > 1)
      top.thread = ThreadName{.comm = std::string(name_stem(top.thread->comm.value_or("?")))};
    const bool real_time = top.thread && is_real_time(top.priority);
    wording.summary += fmt::format(", {} of that {}{}", percent(top.time, finding_.time), delay_phrase(top),
                                   real_time ? ", at " + sched::priority_text(top.priority) : "");
    if (own) wording.advice = "Its own threads compete for the CPUs: give it more, or run fewer at once.";
    if (real_time)
      wording.advice =
          "A real-time thread keeps its CPU until it sleeps: shorten its turns, or give it a CPU apart.";
    if (top.cause == sched::Share::Cause::idle)
      wording.advice =
          "An idle CPU was slow to wake: look at idle states and, in a virtual machine, at the host's load.";
    return wording;
  }

  Wording storage() const {
    const CauseLine& wait = *finding_.wait;
    const bool disk = finding_.kind == Kind::disk;
    const std::string file = object_phrase(wait);
    const std::string device = device_phrase(wait);
    return {
        via() + (disk ? "to the disk" : "to page faults") + (file.empty() ? "" : ", on " + file) +
            spaced(site_phrase(wait, 1, disk)) + (device.empty() ? "" : " (" + device + ")"),
        disk ? "Batch these requests, or take them off the path that others wait on; tsuite block latency "
               "shows the device's side."
             : "Its memory is being read in: give the machine more, or load or lock the pages ahead of time.",
        object()};
  }

  Wording peer() const {
    const std::string who = culprit_clause("wakes it");
    if (finding_.kind == Kind::child)
      return {"waiting for a child, " + who,
              "Speed up that program, or do not wait for it; --critical-path shows the order.", object()};
    const bool starved =
        finding_.wait && finding_.wait->parts.front().cause->verdict.kind == Verdict::Kind::starved;
    return {via() + (finding_.unsure ? "waiting, it seems," : "waiting") + spaced(site()) +
                (starved ? " for work from " : " for ") + who,
            finding_.kind == Kind::cpu_work
                ? "That thread is the bottleneck: make its work cheaper (tsuite cpu report), or spread it "
                  "over more threads."
                : "The time goes inside that peer: shorten what it waits for, or stop waiting for it here.",
            object()};
  }

  Wording unexplained() const {
    if (!finding_.wait) return {"to a cause that the trace does not show", "Trace again, with stacks."};
    const bool stopped = finding_.wait->place().doing == Activity::stopped;
    return {via() + (stopped ? "while " : "") + activity_phrase(*finding_.wait, "", 2) +
                (stopped ? "" : "; the trace does not show who was at fault"),
            stopped ? "A signal, a debugger or a frozen cgroup stopped it."
                    : "Trace for long enough to see such a wait end.",
            object()};
  }

  const Finding& finding_;
  std::vector<const Participant*> victims_;
  std::vector<const Participant*> culprits_;
  Nanos lost_;
  Nanos wall_;
};

}  // namespace

Wording word_finding(const Finding& finding) {
  return finding.tasks ? word_task_finding(finding) : Writer(finding).write();
}

std::string word_no_findings(const WhyResult& result, const Findings& findings) {
  Nanos wall;
  Nanos unread;
  std::vector<const Participant*> computing;
  for (const ThreadTimes& times : result.threads) {
    if (!result.may_be_victim(times)) continue;
    wall += times.wall();
    unread += times.unknown;
    for (const Cause& wait : times.waits) {
      if (wait.place->doing == Activity::other && wait.place->stack == StackId::none) unread += wait.time;
    }
    if (times.thread->name.folded == 0 && ratio(times.running, result.window.length()) >= 0.8)
      computing.push_back(times.thread);
  }
  std::string text = "Nothing is holding it up.";
  if (ratio(unread, wall) >= 0.2) {
    text = fmt::format("No hold-up was found, but the trace does not show what {} of the time went to.",
                       percent(unread, wall));
  } else if (!result.has_wakeups || !findings.unclear.empty()) {
    text = result.has_wakeups ? "No hold-up is certain."
                              : "No hold-up was found, but without wakeups most kinds cannot be seen.";
  } else if (const std::string unclear = word_unclear_tasks(result); !unclear.empty()) {
    text = "No hold-up is certain. " + unclear;
  }
  if (computing.empty()) return text;
  const std::string hottest = hottest_phrase(computing);
  return fmt::format("{} {} {} running nearly all the time{}.", text, groups_phrase(computing),
                     computing.size() == 1 ? "was" : "were", hottest.empty() ? "" : ", " + hottest);
}

}  // namespace tsuite::why
