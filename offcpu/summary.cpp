#include "offcpu/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/base/ranges.hpp"
#include "common/base/text.hpp"
#include "common/event/thread_pools.hpp"
#include "common/render/comparison/comparison.hpp"
#include "offcpu/idleness.hpp"
#include "tasks/render.hpp"

namespace tsuite::offcpu {
namespace {

constexpr std::size_t usual_lines = 12;
constexpr std::size_t most_idle_lines = 5;

struct Line {
  std::string_view reason;
  std::string site;
  std::set<const Thread*> threads;
  Nanos time;
};

class Summary {
 public:
  Summary(const Timeline& timeline, const StackTimes& times) : catalog_(timeline.catalog()) {
    for (const auto& [site, time] : times.sites) {
      add(site, false, activity_name(Activity::runnable), "", time.run_queue + time.preempted);
      if (time.blocked == 0_ns) continue;
      const WaitMeaning& meaning = meaning_of(site, classifier_);
      const std::string where = site_text(classifier_.call_site(site.stack, meaning).functions);
      add(site, is_often_idle(site, classifier_), activity_name(meaning.activity),
          site.stack == StackId::none ? std::string(pseudo_frame::no_stack) : where, time.blocked);
    }
  }

  /// The longest first.
  std::vector<Line> lines(bool idle) const {
    std::vector<Line> chosen;
    for (const auto& [key, line] : lines_) {
      if (std::get<bool>(key) == idle) chosen.push_back(line);
    }
    sort_longest_first(chosen);
    return chosen;
  }

  Fields describe(const Line& line) const {
    return Fields()
        .table_only("TOTAL", line.time)
        .table_only("SHARE", Cell::share(ratio(line.time, total_)))
        .table_only("THREADS", who(line.threads))
        .table_only("REASON", line.reason)
        .table_only("CALL SITE", line.site);
  }

 private:
  void add(const Site& site, bool idle, std::string_view reason, const std::string& where, Nanos time) {
    if (time == 0_ns) return;
    const std::string_view pool = name_stem(catalog_.name(site.thread->comm));
    Line& line = lines_.try_emplace({idle, pool, reason, where}, Line{reason, where}).first->second;
    line.threads.insert(site.thread);
    line.time += time;
    total_ += time;
  }

  std::string who(const std::set<const Thread*>& threads) const {
    if (threads.empty()) return {};
    const std::string_view name = catalog_.name((*threads.begin())->comm);
    // Of folded threads it is not known how many were here.
    if (std::ranges::any_of(threads, &Thread::folded)) return fmt::format("{} threads", name_stem(name));
    return threads.size() == 1 ? std::string(name) : fmt::format("{} x{}", name_stem(name), threads.size());
  }

  const Catalog& catalog_;
  WaitClassifier classifier_{catalog_};
  std::map<std::tuple<bool, std::string_view, std::string_view, std::string>, Line> lines_;
  Nanos total_;
};

}  // namespace

Report summarise_stacks(const Timeline& timeline, const StackTimes& times,
                        const StackReportSettings& settings) {
  Report report{.style = settings.style, .warnings = stack_warnings(timeline, times, settings)};
  const Summary summary(timeline, times);
  const auto add_table = [&](std::string title, const std::vector<Line>& lines, std::size_t most) {
    if (lines.empty()) return;
    const auto describe = [&](const Line& line) { return summary.describe(line); };
    Table& table = report.tables.emplace_back(table_of(first_of(lines, most), describe));
    table.title = std::move(title);
    table.row_noun = "call sites";
    table.rows_not_made = lines.size() - table.rows.size();
  };
  const std::optional<std::size_t> asked = settings.style.row_limit;
  add_table(settings.title.value_or("Off-CPU time"), summary.lines(false), asked.value_or(usual_lines));
  add_table("Waits that are often for work, and no hold-up (tsuite why can tell)", summary.lines(true),
            asked.value_or(most_idle_lines));
  append(report.tables, tasks::site_tables(times.tasks, asked.value_or(most_idle_lines)));
  report.notes.emplace_back("For whole stacks, add -o off.svg, --format table, or -f for folded text.");
  return report;
}

}  // namespace tsuite::offcpu
