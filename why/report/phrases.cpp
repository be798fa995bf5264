#include "why/report/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/render/report/abbreviation.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t longest_name = 44;
constexpr std::size_t most_functions = 3;

std::string name(std::string_view text) { return abbreviated(printable(text), longest_name); }

std::string joined(std::vector<std::string> pieces, std::string_view separator) {
  std::erase(pieces, "");
  return join(pieces, separator);
}

std::string waiting_phrase(const CauseLine& line) {
  const std::string object = object_phrase(line);
  const auto either = [&](std::string_view verb, std::string_view otherwise) {
    return fmt::format("{} {}", verb, object.empty() ? otherwise : object);
  };
  switch (line.place().doing) {
    case Activity::user_lock: return either("waiting for", "a lock");
    case Activity::kernel_lock: return either("waiting for the kernel's", "lock");
    case Activity::condition: return either("waiting on", "a condition");
    case Activity::futex: return either("waiting on", "a futex");
    case Activity::disk: return "waiting on disk";
    case Activity::page_fault: return "waiting on a page fault";
    case Activity::network: return "waiting on a socket";
    case Activity::pipe: return "waiting on a pipe";
    case Activity::poll: return "polling";
    case Activity::sleep: return "sleeping";
    case Activity::child: return "waiting for a child";
    case Activity::stopped: return "stopped";
    case Activity::other: return object.empty() ? "blocked" : "waiting for " + object;
    case Activity::running: return "running";
    case Activity::runnable: return "waiting for a CPU";
    case Activity::interrupt:
    case Activity::unknown: break;
  }
  return "in a part of the trace that is missing";
}

std::string unexplained_phrase(Unexplained unexplained) {
  switch (unexplained) {
    case Unexplained::unfinished: return "still waiting at the end";
    case Unexplained::no_waker: return "no waker seen";
    case Unexplained::gap: return "events missing";
    default: return "not followed further";
  }
}

std::string interrupt_phrase(InterruptSource source, const Place& waiter) {
  switch (source) {
    case InterruptSource::timer:
      return waiter.doing == Activity::other ? "woken by a timer" : "until its timeout";
    case InterruptSource::disk: return "woken by a disk";
    case InterruptSource::network: return "woken by the network";
    case InterruptSource::unknown: break;
  }
  return "woken by an interrupt";
}

}  // namespace

std::string object_phrase(const CauseLine& line) {
  const std::vector<std::string> labels = line.labels();
  if (labels.empty()) return {};
  return name(labels.front()) + (labels.size() == 1 ? "" : fmt::format(" and {} more", labels.size() - 1));
}

std::string device_phrase(const CauseLine& line) {
  const std::vector<DeviceUse> devices = line.devices();
  if (devices.empty()) return {};
  const DeviceUse& first = devices.front();
  return fmt::format("{} {} a request", name(first.name),
                     format_duration(first.total / static_cast<std::int64_t>(first.requests)));
}

std::string site_phrase(const CauseLine& line, std::size_t count, bool with_call) {
  count = std::min(std::max(count, line.telling), line.site.size());
  if (count == 0) return {};
  std::vector<std::string> names;
  if (with_call) names.push_back(name(line.place().site.call));
  for (std::size_t depth = 0; depth < count; ++depth) {
    const bool skipped = count > most_functions && depth > 0 && depth + 1 < count;
    if (!skipped || depth == 1) names.push_back(skipped ? ".." : name(line.site[depth]));
  }
  return (line.place().site.in_kernel ? "in the kernel's " : "in ") + joined(names, " < ");
}

std::string activity_phrase(const CauseLine& line, std::string_view wakes, std::size_t functions) {
  const Place& place = line.place();

  if (place.doing != Activity::running) {
    // For most reasons, the kernel's function only repeats the reason.
    const bool unexplained = place.doing == Activity::other && place.label.empty();
    const bool telling = !place.site.in_kernel || unexplained || is_storage(place.doing) ||
                         place.doing == Activity::kernel_lock;
    return joined({waiting_phrase(line), telling ? site_phrase(line, functions, unexplained) : ""}, " ");
  }
  if (line.site.empty() || place.site.in_kernel) return "running";
  return fmt::format("running ({} {})", wakes, site_phrase(line, 1, false));
}

std::string percent(Nanos part, Nanos whole) {
  const double share = 100 * ratio(part, whole);
  return part > 0_ns && share < 0.5 ? "<1%" : fmt::format("{:.0f}%", share);
}

std::string shared_name(const std::vector<const Participant*>& threads) {
  const std::optional<std::string>& first = threads.front()->name.comm;
  const bool one_name =
      std::ranges::all_of(threads, [&](const Participant* thread) { return thread->name.comm == first; });
  return first ? name(one_name ? *first : name_stem(*first)) : "?";
}

std::string threads_phrase(const std::vector<const Participant*>& threads) {
  const ThreadName& first = threads.front()->name;
  const std::string comm = shared_name(threads);
  if (!std::all_of(threads.begin(), threads.end(),
                   [](const Participant* thread) { return thread->name.tid.has_value(); })) {
    return comm + " threads";
  }
  return threads.size() == 1 ? fmt::format("{} ({})", comm, first.marked(*first.tid))
                             : fmt::format("{} x{}", comm, threads.size());
}

std::string wait_phrase(const CauseLine& line, std::size_t width) {
  const Activity doing = line.place().doing;
  const bool with_call = !is_lock(doing) && doing != Activity::condition && doing != Activity::futex &&
                         doing != Activity::sleep && doing != Activity::page_fault;
  if (line.place().wants_work) return "waiting for work";
  std::string object = object_phrase(line);
  if (doing == Activity::other && !object.empty()) object.insert(0, "waiting for ");
  std::string text;
  for (std::size_t count = 2; count > 0; --count) {
    text = joined({joined({object, site_phrase(line, count, with_call)}, ", "), device_phrase(line)}, "; ");
    if (display_width(text) <= width) break;
  }
  return text.empty() && line.place().stack == StackId::none && doing == Activity::other ? "no stack" : text;
}

std::string cause_phrase(const CauseLine& line, const Place& waiter) {
  const Place& place = line.place();
  if (place.doing == Activity::interrupt) return interrupt_phrase(place.source, waiter);
  const std::vector<const Participant*> threads = line.threads();
  if (threads.empty()) return unexplained_phrase(place.unexplained);
  const bool lock = is_lock(waiter.doing);
  const bool several = threads.size() > 1 || !threads.front()->name.tid;
  const std::string delay =
      place.doing == Activity::runnable ? usual_delay_phrase(line.threads(), false) : "";
  const std::string activity =
      delay.empty() ? activity_phrase(line, lock ? "unlocks" : "wakes it") : "runnable, " + delay;
  return fmt::format("{} {}, which {} {}", lock ? "held by" : "waiting for", threads_phrase(threads),
                     several ? "were" : "was", activity);
}

std::string root_phrase(const RootCause& root) {
  const CauseLine& line = root.line;
  const std::vector<const Participant*> threads = line.threads();
  const std::string thread = threads.empty() ? "a thread" : threads_phrase(threads);
  std::string text = thread + " " + activity_phrase(line, "wakes them");
  if (root.kind == RootCause::Kind::run_queue)
    return joined({text, usual_delay_phrase(line.threads(), true)}, ", ");
  if (root.kind == RootCause::Kind::unknown) return text + "; " + unexplained_phrase(root.unexplained);
  if (!is_storage(line.place().doing) && line.place().doing != Activity::network) return text;
  // The kind says "disk" or "network" already.
  const std::string where = joined({thread, site_phrase(line, 1, false)}, " ");
  return joined({where, joined({object_phrase(line), device_phrase(line)}, "; ")}, ": ");
}

std::string delay_phrase(const sched::Culprit& delay) {
  const std::string cpu = delay.cpu == no_cpu ? "" : fmt::format(" on CPU {}", delay.cpu);
  switch (delay.cause) {
    case sched::Share::Cause::thread: {
      ThreadName holder = delay.thread.value_or(ThreadName{});
      holder.folded = 0;
      holder.comm = name(holder.comm.value_or(holder.tid ? "?" : "many"));
      return fmt::format("behind {}{}{}", holder.label(), holder.tid ? "" : " threads", cpu);
    }
    case sched::Share::Cause::throttled:
      return fmt::format("throttled by the quota of {} (inferred)",
                         name(delay.cgroup.value_or("its cgroup")));
    case sched::Share::Cause::idle: return "on a CPU that was idle";
    case sched::Share::Cause::unknown: break;
  }
  return "on a CPU that the trace does not show";
}

std::string usual_delay_phrase(const std::vector<const Participant*>& threads, bool with_cpu) {
  std::vector<sched::Culprit> delays = merged_delays(threads);
  Nanos total;
  for (const sched::Culprit& delay : delays) total += delay.time;
  if (!with_cpu && !delays.empty()) delays.front().cpu = no_cpu;
  const bool usual = !delays.empty() && ratio(delays.front().time, total) > 0.5;
  return usual && delays.front().cause != sched::Share::Cause::unknown
             ? "mostly " + delay_phrase(delays.front())
             : "";
}

}  // namespace tsuite::why
