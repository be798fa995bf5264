// The one screen: the findings, the longest stalls, and an entry for each group of threads that is not idle.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "tasks/render.hpp"
#include "why/findings/findings.hpp"
#include "why/report/estimates.hpp"
#include "why/report/phrases.hpp"
#include "why/report/render.hpp"
#include "why/report/thread_groups.hpp"

namespace tsuite::why {
namespace {

using Text = std::vector<std::string>;

constexpr std::size_t screen_width = 100;
constexpr std::size_t margin = 20;  // where the words begin
constexpr std::size_t entry_lines_on_a_screen = 20;
constexpr std::size_t findings_on_a_screen = 3;
constexpr std::size_t stalls_on_a_screen = 3;
constexpr std::size_t task_sites_on_a_screen = 6;
constexpr Nanos least_stall_shown = 1_ms;
constexpr std::size_t root_causes_on_screen = 5;
/// A cause is shown if it has this many times the least share, of its wait.
constexpr double cause_factor = 5;

void add_line(Text& text, const std::string& lead, const std::string& words) {
  const std::size_t indent = display_width(lead);
  const std::string lines = wrapped(words, screen_width - indent, 2);
  if (lines.empty()) text.push_back(lead.substr(0, lead.find_last_not_of(' ') + 1));
  bool first = true;
  for (const std::string_view line : split(lines, '\n')) {
    text.push_back((std::exchange(first, false) ? lead : std::string(indent, ' ')) + std::string(line));
  }
}

void add_paragraph(Text& text, const std::string& lead, const std::string& words) {
  const std::string lines = wrapped(lead + printable(words), screen_width, lead.size());
  for (const std::string_view line : split(lines, '\n')) text.emplace_back(line);
}

std::string with_ending(const std::string& words, const std::string& ending) {
  return words.empty() || ending.empty() ? words + ending : words + "; " + ending;
}

/// Writes a wait and the chains behind it, with shares of the wait or else with durations.
struct ChainWriter {
  Text& text;
  Nanos whole;
  Nanos least;
  bool durations = false;

  // That a timer ends a sleep, or a disk a read, goes without saying.
  static bool obvious(const CauseLine& cause, const Place& waiter) {
    const Place& place = cause.place();
    if (place.unexplained == Unexplained::no_waker) return true;
    if (place.unexplained == Unexplained::unfinished) return !waiter.held_up;
    if (place.doing != Activity::interrupt) return false;
    return is_storage(waiter.doing) || waiter.doing == Activity::sleep ||
           (waiter.doing == Activity::network && place.source != InterruptSource::timer);
  }

  /// The causes that deserve lines. One that is most of the wait and no thread becomes `ending` instead.
  std::vector<CauseLine> causes(const CauseLine& wait, std::string& ending) const {
    std::vector<CauseLine> lines = make_lines(causes_of(wait), least, true);
    std::erase_if(lines,
                  [&](const CauseLine& line) { return line.time < least || obvious(line, wait.place()); });
    const double share = lines.empty() ? 0 : ratio(lines.front().time, wait.time);
    if (share >= (lines.size() == 1 ? 0.6 : 0.9) && lines.front().threads().empty()) {
      ending = (share < 0.9 ? "mostly " : "") + cause_phrase(lines.front(), wait.place());
      lines.erase(lines.begin());
    }
    if (durations) {
      std::stable_sort(lines.begin(), lines.end(),
                       [](const CauseLine& a, const CauseLine& b) { return first(a) < first(b); });
    }
    return lines;
  }

  static Nanos first(const CauseLine& line) {
    Nanos time = Nanos::max();
    for (const CausePart& part : line.parts) time = std::min(time, part.cause->first);
    return time;
  }

  void write_wait(const std::string& lead, const CauseLine& wait, const std::string& range = "") const {
    std::string ending;
    const std::vector<CauseLine> lines = causes(wait, ending);
    const std::size_t room = screen_width - display_width(lead) - (ending.empty() ? 0 : ending.size() + 2);
    add_line(text, lead, with_ending(wait_phrase(wait, room), ending));
    if (!range.empty()) add_line(text, std::string(margin, ' '), range);
    for (const CauseLine& line : lines) write_cause(line, wait.place(), 0);
  }

  void write_cause(const CauseLine& cause, const Place& waiter, std::size_t depth) const {
    std::string ending;
    const std::vector<CauseLine> lines = causes(cause, ending);
    const std::string amount =
        durations ? format_duration(cause.time) : percent(cause.time, whole) + " of it";
    const std::string lead = padded(amount, margin - 2, true) + std::string(2 + 2 * depth, ' ');
    add_line(text, lead, with_ending(cause_phrase(cause, waiter), ending));
    for (const CauseLine& line : lines) write_cause(line, cause.place(), depth + 1);
  }
};

std::vector<CauseLine> wait_lines(const ThreadGroup& group, Nanos significant) {
  std::vector<CausePart> parts;
  for (const ThreadTimes* member : group.members) {
    for (const Cause& wait : member->waits) parts.push_back(part_of(wait));
  }
  return make_lines(parts, significant, false);
}

std::string lead_of(Nanos time, Nanos wall, std::string_view what) {
  return fmt::format("{:>5}  {:<11}  ", percent(time, wall), what);
}

void write_delays(Text& text, const ThreadGroup& group, double least_share) {
  const Nanos runnable = group.sum(&ThreadTimes::runnable);
  const Nanos least =
      std::max(fraction_of(runnable, 2 * cause_factor * least_share), fraction_of(group.wall(), least_share));
  std::string lead = lead_of(runnable, group.wall(), "runnable");
  const std::vector<sched::Culprit> delays = merged_delays(group.threads());
  if (delays.empty()) add_line(text, lead, "");
  for (const sched::Culprit& delay : delays) {
    if (&delay != &delays.front() && delay.time < least) break;
    add_line(text, lead, percent(delay.time, runnable) + " of it " + delay_phrase(delay));
    lead.assign(margin, ' ');
  }
}

/// What the time without lines of its own mostly went to: "disk, running, user-lock".
std::string small_parts(const ThreadGroup& group, const std::vector<CauseLine>& waits, Nanos least) {
  std::map<Activity, Nanos> sums;
  const auto add = [&](Activity doing, Nanos time) {
    if (time > 0_ns && time < least) sums[doing] += time;
  };
  add(Activity::running, group.sum(&ThreadTimes::running));
  add(Activity::runnable, group.sum(&ThreadTimes::runnable));
  add(Activity::unknown, group.sum(&ThreadTimes::unknown));
  for (const CauseLine& wait : waits) add(wait.place().doing, wait.time);
  std::set<std::pair<Nanos, Activity>, std::greater<>> ranked;
  for (const auto& [doing, time] : sums) ranked.emplace(time, doing);
  Text names;
  for (const auto& [time, doing] : ranked) {
    if (time >= ranked.begin()->first / 10) names.emplace_back(activity_name(doing));
  }
  return join(names, ", ");
}

/// Only here are all of an heir's threads meant, so only here are they counted.
std::string group_title(const ThreadGroup& group) {
  const std::vector<const Participant*> threads = group.threads();
  return group.thread_count() > threads.size()
             ? fmt::format("{} x{}", shared_name(threads), group.thread_count())
             : threads_phrase(threads);
}

Table entry_table(const ThreadGroup& group, const ScreenSettings& settings) {
  struct Item {
    Nanos time;
    Text text;
  };
  const Nanos wall = group.wall();
  const Nanos least = std::max(fraction_of(wall, settings.least_share), 1_ns);
  std::vector<Item> items;
  const auto add_item = [&](Nanos time) -> Text& { return items.emplace_back(Item{time, {}}).text; };
  if (const Nanos running = group.sum(&ThreadTimes::running); running >= least) {
    add_line(add_item(running), lead_of(running, wall, "running"), "");
  }
  if (const Nanos runnable = group.sum(&ThreadTimes::runnable); runnable >= least) {
    write_delays(add_item(runnable), group, settings.least_share);
  }
  if (const Nanos unknown = group.sum(&ThreadTimes::unknown); unknown >= least) {
    add_line(add_item(unknown), lead_of(unknown, wall, "unknown"), "the trace does not cover this time");
  }
  const std::vector<CauseLine> waits = wait_lines(group, least * 2);
  Nanos unsure;
  for (const ThreadTimes* member : group.members) unsure += unsure_time(*member);
  for (const CauseLine& wait : waits) {
    if (wait.time < least) break;
    // A stall is told in full below.
    const Nanos least_cause = std::max(fraction_of(wait.time, cause_factor * settings.least_share), least);
    const ChainWriter writer{add_item(wait.time), wait.time,
                             group.members.front()->stall ? Nanos::max() : least_cause};
    const Leeway leeway = leeway_of(wait, unsure);
    const std::string range =
        !leeway.matters(wait.time, wall)
            ? ""
            : fmt::format("(between {} and {}, as stacks are estimated or missing)",
                          percent(wait.time - leeway.less, wall), percent(wait.time + leeway.more, wall));
    writer.write_wait(lead_of(wait.time, wall, activity_name(wait.place().doing)), wait, range);
  }
  sort_longest_first(items);

  Row row;
  Nanos rest = wall;
  for (const Item& item : items) {
    append(row.details, item.text);
    rest -= item.time;
  }
  if (rest >= least) {
    add_line(row.details, lead_of(rest, wall, "the rest"), small_parts(group, waits, least));
  }
  return {.title = fmt::format("{}   {} wall", group_title(group), format_duration(wall)), .rows = {row}};
}

Table stall_table(std::string_view title, const Stall& stall, double least_share) {
  const Nanos length = stall.queued.end - stall.blocked.begin;
  Row row;
  const auto lead = [](Nanos time, Activity doing) {
    return fmt::format("{:>7} {:<11} ", format_duration(time), activity_name(doing));
  };
  if (stall.wait) {
    const Nanos least = std::max(fraction_of(length, least_share), 1_ns);
    ChainWriter{row.details, length, least, true}.write_wait(
        lead(stall.wait->time, stall.wait->place->doing),
        make_lines({part_of(*stall.wait)}, least, false).front());
  }
  if (!stall.queued.empty()) {
    const std::vector<sched::Culprit>& parts = stall.delay.by_thread;
    add_line(row.details, lead(stall.queued.length(), Activity::runnable),
             parts.empty()
                 ? ""
                 : percent(parts.front().time, stall.delay.total) + " of it " + delay_phrase(parts.front()));
  }
  if (stall.open_begin) row.details.emplace_back("  It began before the window.");
  if (stall.open_end) row.details.emplace_back("  It outlasts the window.");
  return {.title = fmt::format("{} {}: {}, from {} to {}", title, threads_phrase({stall.thread}),
                               format_duration(length), format_timestamp(stall.blocked.begin),
                               format_timestamp(stall.queued.end)),
          .rows = {row}};
}

/// One line, with as many names as fit.
Table idle_table(const std::vector<const ThreadGroup*>& groups) {
  std::size_t left = 0;
  for (const ThreadGroup* group : groups) left += group->thread_count();
  std::string line = "Idle:";
  for (const ThreadGroup* group : groups) {
    const std::string name = " " + group_title(*group);
    if (display_width(line + name) > screen_width - 24) break;
    line += (group == groups.front() ? "" : ",") + name;
    left -= group->thread_count();
  }
  if (left > 0) line += " and " + counted(left, "more thread");
  return {.rows = {{.details = {line}}}};
}

Table findings_table(const WhyResult& result, const Findings& findings, const ScreenSettings& settings) {
  Row row;
  if (findings.list.empty()) add_paragraph(row.details, "", word_no_findings(result, findings));
  const auto shown = first_of(findings.list, settings.entries.value_or(findings_on_a_screen));
  for (const Finding& finding : shown) {
    const Wording wording = word_finding(finding);
    const std::string lead = findings.list.size() > 1 ? fmt::format("{}. ", &finding - shown.data() + 1) : "";
    add_paragraph(row.details, lead, wording.summary);
    add_paragraph(row.details, std::string(lead.size(), ' '), "Try: " + wording.advice);
  }
  if (shown.size() < findings.list.size())
    row.details.push_back(fmt::format("{} (-E {} shows all)",
                                      more_of(findings.list.size() - shown.size(), "findings"),
                                      findings.list.size()));
  for (const CauseLine& wait : first_of(findings.unclear, 2)) {
    add_paragraph(
        row.details, "",
        fmt::format("Unclear: {} spent {} {}, and nothing shows whether that was for work or for a reply.",
                    threads_phrase(wait.threads()), format_duration(wait.time), activity_phrase(wait, "")));
  }
  return {.rows = {row}};
}

/// The worst with its chain, and the next few in a line each.
void add_stalls(Report& report, const WhyResult& result, const Findings& findings, double least_share) {
  if (result.stalls.empty() || result.stalls.front().whole().length() < least_stall_shown) return;
  const bool told = result.stalls.front().caused_save;
  Table table = told ? Table{.title = "Other stalls", .rows = {{}}}
                     : stall_table("Longest stall, of", result.stalls.front(), 5 * least_share);
  for (std::size_t rank = 1; rank < std::min(result.stalls.size(), stalls_on_a_screen); ++rank) {
    const Stall& stall = result.stalls[rank];
    table.rows.front().details.push_back(
        fmt::format("{} {} of {}, at {}: {}", rank == 1 ? "  Next:" : "       ",
                    format_duration(stall.whole().length()), threads_phrase({stall.thread}),
                    format_timestamp(stall.blocked.begin), kind_name(findings.stalls[rank])));
  }
  if (!table.rows.front().details.empty()) report.tables.push_back(std::move(table));
}

std::optional<Table> root_table(const WhyResult& result, double least_share) {
  constexpr std::string_view kinds[] = {"CPU work", "run queue", "timer",  "disk",
                                        "network",  "interrupt", "unknown"};
  std::vector<RootCause> roots = root_causes(result);
  std::erase_if(roots, [](const RootCause& root) { return root.idle; });
  Nanos total;
  for (const RootCause& root : roots) total += root.line.time;
  if (!result.has_wakeups || total == 0_ns || ratio(total, result.window.length()) < least_share)
    return std::nullopt;

  Row row;
  for (std::size_t rank = 0; rank < std::min(roots.size(), root_causes_on_screen); ++rank) {
    const RootCause& root = roots[rank];
    if (rank > 0 && ratio(root.line.time, total) < 2 * least_share) break;
    add_line(row.details, lead_of(root.line.time, total, kinds[raw(root.kind)]), root_phrase(root));
  }
  return Table{.title = fmt::format("Root causes of {} of waiting", format_duration(total)), .rows = {row}};
}

}  // namespace

Report render_screen(const WhyResult& result, const ScreenSettings& settings) {
  Report report;
  const Findings findings = find_causes(result);
  const std::vector<ThreadGroup> groups = rank_groups(result, findings, settings.fold);
  for (const Stall& stall : result.stalls) {
    if (stall.caused_save)
      report.tables.push_back(stall_table("Saved for a stall of", stall, settings.least_share));
  }
  if (!groups.empty()) report.tables.push_back(findings_table(result, findings, settings));
  append(report.tables, tasks::site_tables(result.tasks, settings.entries.value_or(task_sites_on_a_screen)));
  if (std::ranges::none_of(result.threads, [](const ThreadTimes& times) { return times.stall.has_value(); }))
    add_stalls(report, result, findings, settings.least_share);
  const bool fit = settings.one_screen && !settings.entries;
  std::vector<const ThreadGroup*> idle;
  std::size_t lines = 0;
  std::size_t shown = 0;
  std::size_t left_out = 0;
  std::size_t unseen = 0;
  for (const ThreadGroup& group : groups) {
    if (group.sum(&ThreadTimes::unknown) == group.wall()) {
      unseen += group.thread_count();
      continue;
    }
    if (group.idle && !settings.expand_idle) {
      idle.push_back(&group);
      continue;
    }
    if (shown == settings.entries || (fit && lines >= entry_lines_on_a_screen)) {
      ++left_out;
      continue;
    }
    ++shown;
    report.tables.push_back(entry_table(group, settings));
    lines += report.tables.back().rows.front().details.size() + 2;
    for (const ThreadTimes* member : group.members) {
      if (member->stall)
        report.tables.push_back(stall_table("Longest wait of", *member->stall, settings.least_share));
    }
  }
  if (!idle.empty()) report.tables.push_back(idle_table(idle));
  if (std::optional<Table> roots =
          settings.root_causes ? root_table(result, settings.least_share) : std::nullopt)
    report.tables.push_back(std::move(*roots));

  if (groups.empty()) report.notes.emplace_back("No thread has any time in the window.");
  if (left_out != 0) {
    report.notes.push_back(fmt::format("{} more {} not shown (-E {} shows all).", left_out,
                                       left_out == 1 ? "entry is" : "entries are", shown + left_out));
  }
  if (unseen != 0)
    report.notes.push_back(fmt::format("The trace shows nothing of {}.", counted(unseen, "thread")));
  append(report.notes, Estimates(result).footer());
  return report;
}

}  // namespace tsuite::why
