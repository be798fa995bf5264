#include "monitor/top/processes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "common/base/ranges.hpp"
#include "common/base/text.hpp"
#include "why/findings/findings.hpp"
#include "why/report/phrases.hpp"
#include "why/report/render.hpp"

namespace tsuite::monitor {
namespace {

/// Of the period. A process that had work for less is idle.
constexpr double least_busy_share = 0.001;

std::vector<ProcessRow> processes_in(const why::WhyResult& result) {
  // Folded threads whose processes have gone go by their name.
  std::map<std::pair<std::optional<std::int32_t>, std::string>, ProcessRow> by_process;
  for (std::size_t index = 0; index < result.threads.size(); ++index) {
    const why::ThreadTimes& times = result.threads[index];
    if (!result.may_be_victim(times)) continue;
    const ThreadName& name = times.thread->name;
    const std::optional<std::int32_t> pid = name.pid ? name.pid : name.tid;
    ProcessRow& row = by_process[{pid, pid ? (name.host_ids ? "*" : "") : name.comm.value_or("")}];
    if (row.threads.empty() || name.tid == pid)
      row.process = {.pid = pid, .comm = name.comm, .host_ids = name.host_ids};
    row.threads.push_back(index);
    row.held += times.held();
    row.running += times.running;
  }
  std::vector<ProcessRow> rows;
  for (auto& [key, row] : by_process) {
    if (ratio(row.held + row.running, result.window.length()) >= least_busy_share)
      rows.push_back(std::move(row));
  }
  return rows;
}

std::string culprit_of(const why::Finding& finding) {
  if (!finding.cycle.empty()) return finding.cycle.front().holder->name.label();
  if (!finding.culprit.empty()) return why::threads_phrase(finding.culprit.front().threads());
  if (finding.delays.empty() || !finding.delays.front().thread) return "";
  const sched::Culprit& chief = finding.delays.front();
  return chief.threads > 1 ? fmt::format("{} threads", name_stem(chief.thread->comm.value_or("?")))
                           : chief.thread->label();
}

Cell blank_if_empty(const std::string& text) { return text.empty() ? Cell::known(text).shown_as("") : text; }

Fields row_fields(const ProcessRow& row) {
  return Fields()
      .add("pid", "PID", Cell::pid(row.process))
      .add("comm", "PROCESS", row.process.comm)
      .add("running_ns", "RUNNING", row.running)
      .add("held_ns", "HELD UP", row.held)
      .add("kind", "MOSTLY BY", blank_if_empty(row.kind ? std::string(why::kind_name(*row.kind)) : ""))
      .add("kind_ns", row.of_kind)
      .add("object", "ON", blank_if_empty(row.object))
      .add("culprit", "WHOSE FAULT", blank_if_empty(row.culprit))
      .add("summary", Cell::known(row.summary));
}

}  // namespace

/// Lends `use` the result, narrowed to one process. The causes stay those of the whole machine.
template <typename Use>
auto HeldProcesses::with_only(const ProcessRow& row, const Use& use) {
  std::vector<why::ThreadTimes> threads;
  std::set<const why::Participant*> members;
  for (const std::size_t index : row.threads)
    members.insert(threads.emplace_back(result_.threads[index]).thread);
  const auto own = [&](const std::vector<why::Stall>& all) {
    std::vector<why::Stall> stalls;
    std::ranges::copy_if(all, std::back_inserter(stalls),
                         [&](const why::Stall& stall) { return members.contains(stall.thread); });
    return stalls;
  };
  std::vector<why::Stall> stalls = own(result_.stalls);
  append(stalls, own(result_.lesser_stalls));
  std::vector<why::Stall> lesser;
  std::vector<tasks::Waiting> goroutines;
  std::ranges::copy_if(result_.tasks.waits, std::back_inserter(goroutines),
                       [&](const tasks::Waiting& one) { return one.process.pid == row.process.pid; });
  const auto exchange = [&] {
    std::swap(result_.tasks.waits, goroutines);
    std::swap(result_.threads, threads);
    std::swap(result_.stalls, stalls);
    std::swap(result_.lesser_stalls, lesser);
  };
  exchange();
  auto made = use(result_);
  exchange();
  return made;
}

HeldProcesses::HeldProcesses(why::WhyResult result)
    : result_(std::move(result)), rows_(processes_in(result_)) {
  for (ProcessRow& row : rows_) explain(row);
  sort_largest_first(rows_, [](const ProcessRow& row) { return std::pair(row.held, row.running); });
}

void HeldProcesses::explain(ProcessRow& row) {
  row = with_only(row, [&](const why::WhyResult& own) {
    ProcessRow explained = row;
    const why::Findings findings = why::find_causes(own);
    std::map<why::FindingKind, Nanos> by_kind;
    explained.held = 0_ns;
    for (const why::HeldTime& part : findings.held) {
      explained.held += part.time;
      if ((by_kind[part.kind] += part.time) <= explained.of_kind) continue;
      explained.kind = part.kind;
      explained.of_kind = by_kind[part.kind];
    }
    const auto finding = std::ranges::find(findings.list, explained.kind, &why::Finding::kind);
    if (finding == findings.list.end()) return explained;
    why::Wording wording = why::word_finding(*finding);
    explained.object = std::move(wording.object);
    explained.summary = std::move(wording.summary);
    explained.culprit = culprit_of(*finding);
    return explained;
  });
}

Report HeldProcesses::list(const ReportStyle& style) const {
  Report report{.style = style, .warnings = result_.warnings};
  Nanos held;
  for (const ProcessRow& row : rows_) held += row.held;
  const Nanos length = result_.window.length();
  const std::string title = fmt::format("Last {}: {:.2f} threads held up, on average",
                                        format_duration(length), ratio(held, length));
  report.list({.key = "processes", .title = title, .row_noun = "processes"}, rows_, row_fields);
  return report;
}

Report HeldProcesses::page(std::size_t row) {
  const ThreadName& process = rows_[row].process;
  Report report =
      with_only(rows_[row], [](const why::WhyResult& own) { return why::render_screen(own, {}); });
  const ThreadName leader{.tid = process.pid, .comm = process.comm, .host_ids = process.host_ids};
  const std::string title =
      fmt::format("{}, over {}", leader.label(), format_duration(result_.window.length()));
  report.tables.insert(report.tables.begin(), Table{.title = title});
  return report;
}

}  // namespace tsuite::monitor
