#include "tasks/render.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::tasks {
namespace {

constexpr std::size_t functions_in_a_line = 2;
/// Fewer goroutines than this, on average, get no line.
constexpr double least_mean = 0.01;

/// Joins the waits of one process and reason to which `key_of` gives the same words. Longest first.
std::vector<Waiting> merged(const TaskTimes& times,
                            const std::function<std::vector<std::string>(const Waiting&)>& key_of) {
  std::map<std::tuple<std::optional<std::int32_t>, TaskWait, std::vector<std::string>>, std::size_t> places;
  std::vector<Waiting> sums;
  for (const Waiting& waiting : times.waits) {
    const auto [place, added] =
        places.try_emplace({waiting.process.pid, waiting.reason, key_of(waiting)}, sums.size());
    if (added) {
      sums.push_back(waiting);
    } else {
      sums[place->second].add(waiting);
    }
  }
  sort_longest_first(sums);
  return sums;
}

std::vector<std::string> names_of(StackId stack, const StackNamer& namer) {
  std::vector<std::string> names;
  for (ProfileFrame& frame : namer(stack)) names.push_back(std::move(frame.name));
  return names;
}

/// Objects without a name are told apart only if asked.
std::vector<Waiting> by_stack(const TaskTimes& times, const StackNamer& namer, bool by_address) {
  return merged(times, [&](const Waiting& waiting) {
    std::vector<std::string> key = names_of(waiting.stack, namer);
    key.push_back(by_address ? waiting.object() : waiting.name);
    return key;
  });
}

Fields fields_of(const Waiting& waiting, const TaskTimes& times) {
  return Fields()
      .add("pid", Cell::pid(waiting.process))
      .add("comm", "PROCESS", waiting.process.comm)
      .add("reason", "WAIT", wait_name(waiting.reason))
      .add("object", "OBJECT", Cell::known(waiting.object()))
      .add("address", Cell::address(waiting.address))
      .add("site", Cell::known(waiting.function()))
      .add("ns", "TOTAL", waiting.time)
      .json_only("mean_waiting", times.mean(waiting.time))
      .table_only("GOROUTINES", Cell(waiting.time).shown_as(format_mean(times.mean(waiting.time))))
      .add("samples", waiting.samples)
      .add("estimated", true);
}

std::vector<std::string> site_key(const Waiting& waiting) {
  const auto functions = first_of(waiting.site.functions, functions_in_a_line);
  std::vector<std::string> key(functions.begin(), functions.end());
  key.push_back(waiting.name);
  return key;
}

std::string site_line(const Waiting& waiting, const TaskTimes& times) {
  std::vector<std::string> functions = site_key(waiting);
  functions.pop_back();
  // The other reasons say what was called.
  if (!waiting.site.call.empty() && (waiting.reason == TaskWait::network ||
                                     waiting.reason == TaskWait::other || waiting.intent != Intent::unknown))
    functions.insert(functions.begin(), waiting.site.call);
  const std::string object = waiting.object();
  return fmt::format("{:>7}  {:<12}  {}in {}", format_mean(times.mean(waiting.time)),
                     wait_name(waiting.reason), object.empty() ? "" : object + ", ", join(functions, " < "));
}

}  // namespace

StackNamer plain_namer(const Catalog& catalog) {
  return [&catalog](StackId stack) { return profile_frames(catalog, stack); };
}

std::string format_mean(double tasks) {
  return fmt::format("{:.{}f}", tasks, tasks < 1 ? 2 : (tasks < 100 ? 1 : 0));
}

std::string process_label(const Waiting& waiting) {
  ThreadName name = waiting.process;
  name.tid = name.pid;
  return name.label();
}

Json tasks_json(const TaskTimes& times, const StackNamer& namer, std::optional<std::size_t> most) {
  const std::vector<Waiting> waits = by_stack(times, namer, true);
  return json_list(first_of(waits, most), [&](const Waiting& waiting) {
    return fields_of(waiting, times).json_only("stack", names_of(waiting.stack, namer));
  });
}

void list_stacks(Report& report, const TaskTimes& times, const StackNamer& namer) {
  if (times.waits.empty()) return;
  report.list({.title = "Goroutines, sampled, by stack (leaf first)", .row_noun = "stacks", .in_csv = false},
              by_stack(times, namer, false), [&](const Waiting& waiting) {
                std::vector<std::string> lines = names_of(waiting.stack, namer);
                std::ranges::reverse(lines);
                for (std::string& line : lines) line.insert(0, "    ");
                lines.emplace_back();
                return fields_of(waiting, times).details(std::move(lines));
              });
}

std::vector<Table> site_tables(const TaskTimes& times, std::size_t most) {
  std::vector<Table> tables;  // in the order of their largest waits
  std::map<std::optional<std::int32_t>, std::size_t> places;
  for (const Waiting& waiting : merged(times, site_key)) {
    if (times.mean(waiting.time) < least_mean) break;
    const auto [place, added] = places.try_emplace(waiting.process.pid, tables.size());
    if (added) {
      tables.push_back({.title = fmt::format("Goroutines of {}, sampled: how many were waiting, on average",
                                             printable(process_label(waiting))),
                        .rows = {Row()}});
    }
    tables[place->second].rows.front().details.push_back(site_line(waiting, times));
  }
  for (Table& table : tables) {
    std::vector<std::string>& lines = table.rows.front().details;
    if (lines.size() <= most + 1) continue;
    lines[most] = more_of(lines.size() - most, "call sites");
    lines.resize(most + 1);
  }
  if (const std::size_t shown = std::max<std::size_t>(most / 2, 1); tables.size() > shown) {
    tables[shown - 1].rows.front().details.push_back(more_of(tables.size() - shown, "processes"));
    tables.resize(shown);
  }
  return tables;
}

void add_to_profile(Profile& profile, const TaskTimes& times, const StackNamer& namer,
                    std::optional<std::size_t> most) {
  const std::vector<Waiting> waits = by_stack(times, namer, false);
  for (const Waiting& waiting : first_of(waits, most)) {
    const ThreadName owner = waiting.owner();
    std::vector<ProfileFrame> frames = namer(waiting.stack);
    frames.insert(frames.begin(), {*owner.comm, ProfileFrame::Kind::thread});
    frames.push_back(
        {fmt::format("[{}{}{}]", wait_name(waiting.reason), waiting.name.empty() ? "" : " ", waiting.name),
         ProfileFrame::Kind::label});
    profile.add(frames, waiting.time.count(), owner);
  }
  if (!waits.empty()) profile.add_note("the times of goroutines are estimated from samples");
}

}  // namespace tsuite::tasks
