#include "why/report/cause_lines.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/base/ranges.hpp"

namespace tsuite::why {
namespace {

/// Callers further out than this rarely say what a wait is for.
constexpr std::size_t deepest_split = 3;

Nanos total_of(const std::vector<CausePart>& parts) {
  Nanos total;
  for (const CausePart& part : parts) total += part.time;
  return total;
}

/// The distinct values of `key`, by their time; equals keep the order of their first parts.
template <typename KeyOf>
auto ranked(const std::vector<CausePart>& parts, KeyOf key_of) {
  using Key = decltype(key_of(parts.front()));
  struct Entry {
    Key key;
    Nanos time;
  };
  std::vector<Entry> entries;
  std::map<Key, std::size_t> positions;
  for (const CausePart& part : parts) {
    const auto [position, added] = positions.try_emplace(key_of(part), entries.size());
    if (added) entries.push_back({position->first, 0_ns});
    entries[position->second].time += part.time;
  }
  sort_longest_first(entries);
  std::vector<Key> keys;
  keys.reserve(entries.size());
  for (Entry& entry : entries) keys.push_back(std::move(entry.key));
  return keys;
}

std::string_view function_at(const CausePart& part, std::size_t depth) {
  const std::vector<std::string>& functions = part.place->site.functions;
  return depth < functions.size() ? std::string_view(functions[depth]) : std::string_view();
}

CauseLine line_of(std::vector<CausePart> parts, std::size_t telling) {
  sort_longest_first(parts);
  CauseLine line{.time = total_of(parts), .telling = telling};
  std::vector<CausePart> sharing = parts;
  for (std::size_t depth = 0; !sharing.empty(); ++depth) {
    const std::string_view top =
        ranked(sharing, [&](const CausePart& part) { return function_at(part, depth); }).front();
    std::erase_if(sharing, [&](const CausePart& part) { return function_at(part, depth) != top; });
    if (top.empty() || ratio(total_of(sharing), line.time) < 0.9) break;
    line.site.emplace_back(top);
  }
  line.parts = std::move(parts);
  return line;
}

/// By the functions of their sites, out to `depth`.
using Branches = std::map<std::vector<std::string_view>, std::vector<CausePart>>;

Branches branches_of(const std::vector<CausePart>& parts, std::size_t depth) {
  Branches branches;
  for (const CausePart& part : parts) {
    std::vector<std::string_view> functions;
    for (std::size_t at = 0; at <= depth; ++at) functions.push_back(function_at(part, at));
    branches[functions].push_back(part);
  }
  return branches;
}

bool forks(const Branches& branches, Nanos significant) {
  return std::count_if(branches.begin(), branches.end(),
                       [&](const auto& branch) { return total_of(branch.second) >= significant; }) >= 2;
}

void split_by_caller(std::vector<CausePart> parts, std::size_t deepest, Nanos significant,
                     std::vector<CauseLine>& lines) {
  const Place& place = *parts.front().place;
  const bool has_callers = place.doing != Activity::running && !place.site.in_kernel;
  for (std::size_t depth = 1; has_callers && depth <= deepest; ++depth) {
    Branches branches = branches_of(parts, depth);
    if (!forks(branches, significant)) continue;
    for (auto& [functions, branch] : branches) lines.push_back(line_of(std::move(branch), depth + 1));
    return;
  }
  lines.push_back(line_of(std::move(parts), 1));
}

// A function that does all of a program's waiting says little, so its callers are looked at further out.
void split_by_site(const std::vector<CausePart>& parts, Nanos significant, std::vector<CauseLine>& lines) {
  Branches branches = branches_of(parts, 0);
  const std::size_t deepest = forks(branches, significant) ? deepest_split - 1 : deepest_split;
  for (auto& [functions, branch] : branches) split_by_caller(std::move(branch), deepest, significant, lines);
}

void add_causes(const Cause& cause, std::uint64_t queue, std::vector<CausePart>& parts) {
  for (const Cause& next : cause.causes) {
    const bool passes_on = next.place->wants_work || next.place->unexplained == Unexplained::unborn ||
                           (queue != 0 && next.place->queue == queue);
    if (passes_on && !next.causes.empty()) {
      add_causes(next, queue, parts);
    } else {
      parts.push_back({next.thread, &likely_place(cause, next), next.time, &next});
    }
  }
}

}  // namespace

std::vector<const Participant*> CauseLine::threads() const {
  std::vector<const Participant*> threads = ranked(parts, [](const CausePart& part) { return part.thread; });
  std::erase(threads, nullptr);
  return threads;
}

std::vector<std::string> CauseLine::labels() const {
  std::vector<std::string> labels = ranked(parts, [](const CausePart& part) { return part.place->label; });
  std::erase(labels, "");
  return labels;
}

std::vector<DeviceUse> CauseLine::devices() const {
  std::vector<DeviceUse> devices;
  std::set<std::pair<const Participant*, const Place*>> seen;
  for (const CausePart& part : parts) {
    if (part.cause == nullptr || !seen.emplace(part.thread, part.place).second) continue;
    for (const DeviceUse& use : part.cause->devices) {
      auto same =
          std::find_if(devices.begin(), devices.end(), [&](const auto& one) { return one.name == use.name; });
      if (same == devices.end()) same = devices.insert(same, DeviceUse{.name = use.name});
      same->add(use);
    }
  }
  sort_largest_first(devices, &DeviceUse::total);
  return devices;
}

std::vector<CauseLine> make_lines(const std::vector<CausePart>& parts, Nanos significant, bool by_thread) {
  using Key = std::tuple<Activity, Unexplained, InterruptSource, std::string_view, std::string_view>;
  std::map<Key, std::vector<CausePart>> kinds;
  for (const CausePart& part : parts) {
    const Place& place = *part.place;
    const bool one_object = is_lock(place.doing) || place.doing == Activity::other;
    const std::string_view label = one_object ? std::string_view(place.label) : "";
    kinds[{place.doing, place.unexplained, place.source, label, by_thread ? name_stem(part.thread) : ""}]
        .push_back(part);
  }
  std::vector<CauseLine> lines;
  for (auto& [key, kind] : kinds) split_by_site(kind, significant, lines);
  sort_longest_first(lines);
  return lines;
}

std::vector<CausePart> causes_of(const CauseLine& line) {
  std::vector<CausePart> parts;
  for (const CausePart& part : line.parts) {
    if (part.cause != nullptr) add_causes(*part.cause, part.place->queue, parts);
  }
  return parts;
}

const Place& likely_place(const Cause& wait, const Cause& cause) {
  if (cause.place->doing != Activity::interrupt || cause.place->stack != StackId::none) return *cause.place;
  const Place* usual = cause.place;
  Nanos agreeing;
  Nanos seen;
  for (const Cause& other : wait.causes) {
    if (other.place->doing != Activity::interrupt || other.place->stack == StackId::none) continue;
    if (seen == 0_ns) usual = other.place;
    seen += other.time;
    if (other.place->source == usual->source) agreeing += other.time;
  }
  return ratio(agreeing, seen) >= 0.9 ? *usual : *cause.place;
}

std::vector<sched::Culprit> merged_delays(const std::vector<const Participant*>& threads) {
  struct Sum {
    sched::Culprit delay;
    std::map<Cpu, Nanos> by_cpu;
  };
  std::map<std::pair<sched::Share::Cause, std::optional<std::string>>, Sum> sums;
  for (const Participant* thread : threads) {
    for (const sched::Culprit& delay : thread->delay.by_thread) {
      std::optional<std::string> stem = delay.thread ? delay.thread->comm : delay.cgroup;
      if (delay.thread && stem) stem = name_stem(*delay.thread->comm);
      const auto [entry, added] = sums.try_emplace({delay.cause, stem}, Sum{delay, {}});
      sched::Culprit& sum = entry->second.delay;
      if (!added) sum.time += delay.time;
      if (sum.thread && (!delay.thread || sum.thread->tid != delay.thread->tid || delay.thread->folded != 0))
        sum.thread = ThreadName{.comm = stem};
      entry->second.by_cpu[delay.cpu] += delay.time;
    }
  }
  std::vector<sched::Culprit> delays;
  for (auto& [key, sum] : sums) {
    sum.delay.cpu = no_cpu;
    for (const auto& [cpu, time] : sum.by_cpu) {
      if (ratio(time, sum.delay.time) >= 0.8) sum.delay.cpu = cpu;
    }
    delays.push_back(std::move(sum.delay));
  }
  sort_longest_first(delays);
  return delays;
}

std::string_view name_stem(const Participant* thread) {
  return thread != nullptr && thread->name.comm ? name_stem(*thread->name.comm) : "";
}

}  // namespace tsuite::why
