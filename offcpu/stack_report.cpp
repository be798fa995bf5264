#include "offcpu/stack_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"
#include "tasks/render.hpp"

namespace tsuite::offcpu {
namespace {

using Kind = ProfileFrame::Kind;

/// A smaller share of time without a stack shows in the profile, and needs no warning.
constexpr double notable_share = 0.02;
/// The least that does not print as 0.0%.
constexpr double visible_share = 0.0005;

/// Time off the CPU, by the kind of stack that it has.
struct StackQuality {
  Nanos off_cpu;
  Nanos estimated;
  Nanos no_stack;
  Nanos truncated;
  Nanos inferred;
};

StackQuality measure_quality(const Catalog& catalog, const StackTimes& times) {
  StackQuality quality;
  for (const auto& [site, site_times] : times.sites) {
    const Nanos time = site_times.off_cpu();
    quality.off_cpu += time;
    quality.estimated += site_times.estimated;
    if (site.origin == Site::Origin::wait && site.stack == StackId::none) quality.no_stack += time;
    if (catalog.stack(site.stack).quality == Stack::Quality::truncated) quality.truncated += time;
    if (catalog.stack(site.stack).quality == Stack::Quality::inferred) quality.inferred += time;
  }
  return quality;
}

/// Of the frames that are shown: with -K, nobody need hear that user frames lack names.
std::vector<Warning> coverage_warnings(const Catalog& catalog, const StackTimes& times,
                                       FrameSettings::Spaces spaces) {
  std::map<StackId, Nanos> weights;
  for (const SiteTimes& entry : times.sites) weights[entry.site.stack] += entry.times.total();
  weights.erase(StackId::none);

  Catalog shown;
  const auto copy_name = [&](NameId id) { return id == NameId::none ? id : shown.intern(catalog.name(id)); };
  StackCoverage coverage(shown);
  const bool kernel_only = spaces == FrameSettings::Spaces::kernel;
  for (const auto& [id, weight] : weights) {
    const Stack stack = catalog.stack(id);
    std::vector<FrameId> frames;
    for (const FrameId frame_id : stack.frames) {
      Frame frame = catalog.frame(frame_id);
      if (spaces != FrameSettings::Spaces::both && (frame.space == Frame::Space::kernel) != kernel_only)
        continue;
      for (NameId* name : {&frame.function, &frame.module, &frame.build_id}) *name = copy_name(*name);
      frames.push_back(shown.intern(frame));
    }
    coverage.add(shown.intern(Stack{frames, kernel_only ? Stack::Quality::whole : stack.quality}), weight);
  }
  return coverage.warnings();
}

std::vector<std::string> names_of(const std::vector<ProfileFrame>& frames,
                                  std::string_view kernel_mark = "") {
  std::vector<std::string> names;
  names.reserve(frames.size());
  for (const ProfileFrame& frame : frames) {
    names.push_back(frame.in_kernel() ? frame.name + std::string(kernel_mark) : frame.name);
  }
  return names;
}

/// The waker explains only the blocked part of a wait, so the other parts stand on the sleeper's own stack.
void add_to_profile(const StackRow& row, const ThreadName& thread, Profile& profile) {
  profile.add(row.all_frames(), (row.times.blocked + row.times.unknown).count(), thread);
  std::vector<ProfileFrame> frames = row.sleeper_frames();
  frames.emplace_back();
  const auto add_leaf = [&](std::string_view name, Kind kind, Nanos time) {
    frames.back() = {std::string(name), kind};
    profile.add(frames, time.count(), thread);
  };
  add_leaf(pseudo_frame::run_queue, Kind::run_queue, row.times.run_queue);
  add_leaf(pseudo_frame::preempted, Kind::run_queue, row.times.preempted);
  add_leaf(pseudo_frame::on_cpu, Kind::on_cpu, row.times.running);
}

class StackReporter {
 public:
  StackReporter(const Timeline& timeline, const StackTimes& times, const StackReportSettings& settings)
      : timeline_(timeline),
        times_(times),
        settings_(settings),
        named_(name_stacks(timeline, times, settings.frames, settings.style)),
        quality_(measure_quality(timeline.catalog(), times)) {
    for (const StackRow& row : named_.rows) all_ += row.times;
  }

  Report report() const {
    Report report{.style = settings_.style, .warnings = warnings()};
    if (holds_stacks(format())) {
      report.document = profile().document();
      return report;
    }
    report.json.set("off_cpu_ns", quality_.off_cpu)
        .set("estimated_ns", quality_.estimated)
        .set("no_stack_ns", quality_.no_stack)
        .set("truncated_ns", quality_.truncated)
        .set("inferred_ns", quality_.inferred);
    report.list({.key = "threads", .row_noun = "threads", .in_table = false, .in_csv = false}, times_.threads,
                [&](const ThreadTimes& entry) { return describe(entry); });
    report.list({.key = "stacks",
                 .title = title() + ", by stack (leaf first)",
                 .row_noun = "stacks",
                 .totals = describe(StackRow{.thread = {.comm = "total"}, .times = all_})},
                named_.rows, [&](const StackRow& row) { return describe(row); });
    if (format() == Format::json)
      report.json.set("tasks", tasks::tasks_json(task_times(), task_namer(), settings_.style.row_limit));
    tasks::list_stacks(report, task_times(), task_namer());
    if (!named_.rows.empty() && named_.rows.back().often_idle && !named_.rows.front().often_idle)
      report.notes.emplace_back(
          "Sleeps, polls, conditions and joins come last, as they are often waits for work.");
    if (const double share = ratio(quality_.estimated + quality_.no_stack, quality_.off_cpu);
        share >= notable_share) {
      report.notes.push_back(fmt::format("Stacks are estimated or missing for {} of the time off the CPU.",
                                         format_share(share)));
    }
    return report;
  }

  /// Only what could change a reader's conclusions: a clean run has none.
  std::vector<Warning> warnings() const {
    std::vector<Warning> found;
    if (times_.stateless > 0_ns) found.push_back(doubt("unknown_states", format_duration(times_.stateless)));
    count_doubt(found, "unknown_roles", times_.roleless_threads);
    if (times_.sites.empty()) found.push_back(doubt("no_waits"));
    if (has_only_totals(timeline_.info())) found.push_back(doubt("off_cpu_totals"));
    if (wall() && !has(Feature::cpu_samples)) found.push_back(doubt("no_cpu_samples"));
    if (settings_.analysis.wakers && !has(Feature::waker_stacks))
      found.push_back(doubt("no_waker_stacks:offcpu"));
    if (const double share = ratio(quality_.estimated, quality_.off_cpu); share >= visible_share) {
      found.push_back(doubt("estimated_stacks", format_share(share)));
    }
    if (const double share = ratio(times_.waker_estimated, quality_.off_cpu); share >= visible_share) {
      found.push_back(doubt("estimated_waker_stacks", format_share(share)));
    }
    if (const double share = ratio(quality_.no_stack, quality_.off_cpu); share >= notable_share) {
      found.push_back(doubt("missing_stacks", format_share(share), pseudo_frame::no_stack));
    }
    append(found, coverage_warnings(timeline_.catalog(), times_, settings_.frames.spaces));
    if (named_.lacks_debug_info) found.push_back(doubt("no_debug_info"));
    return found;
  }

  Profile profile() const {
    Profile profile(title(), Profile::Unit::nanoseconds, settings_.style, &timeline_.catalog());
    profile.set_measures(wall() ? "wall" : "off_cpu");
    // A row's time on the run queue is a line of its own.
    const bool by_line = format() == Format::folded && settings_.style.row_limit;
    if (by_line) profile.keep_heaviest_lines(*settings_.style.row_limit);
    const auto rows = first_of(named_.rows, by_line ? std::nullopt : settings_.style.row_limit);
    for (const StackRow& row : rows) {
      if (row.sites.empty()) add_to_profile(row, {}, profile);
      for (const StackRow& site : row.sites) add_to_profile(site, timeline_.name_of(site.owner), profile);
    }
    if (rows.size() < named_.rows.size()) {
      profile.add_note(
          fmt::format("only the longest {} of {} stacks are shown", rows.size(), named_.rows.size()));
    }
    tasks::add_to_profile(profile, task_times(), task_namer(), settings_.style.row_limit);
    return profile;
  }

 private:
  Format format() const { return settings_.style.format; }
  bool wall() const { return settings_.analysis.wall; }
  bool has(Feature feature) const { return timeline_.info().features.has(feature); }

  std::string title() const {
    const std::string subject = wall() ? "Wall-clock time" : "Off-CPU time";
    return settings_.title.value_or(settings_.analysis.wakers ? subject + " and wakers" : subject);
  }
  const tasks::TaskTimes& task_times() const {
    static const tasks::TaskTimes none;
    return settings_.frames.spaces == FrameSettings::Spaces::kernel ? none : times_.tasks;
  }
  tasks::StackNamer task_namer() const { return stack_namer(timeline_, settings_.frames, settings_.style); }

  Fields time_fields(const Times& times, bool with_running) const {
    // Without wakeups, the time on the run queue is hidden in the blocked time.
    const bool queue_known = has(Feature::wakeups) || times.run_queue > 0_ns;
    const auto of_switches = [&](const Cell& cell) {
      return has_only_totals(timeline_.info()) ? Cell() : cell;
    };
    Fields fields;
    fields.add("waits", "WAITS", of_switches(times.waits))
        .json_only("off_cpu_ns", times.off_cpu())
        .add("blocked_ns", "BLOCKED", times.blocked)
        .add("runqueue_ns", "RUNQUEUE", queue_known ? Cell(times.run_queue) : Cell())
        .add("preempted_ns", "PREEMPTED", of_switches(times.preempted));
    if (with_running) {
      fields.add("running_ns", "ON CPU", of_switches(times.running))
          .add("unknown_ns", of_switches(times.unknown));
    }
    fields.add("estimated_ns", times.estimated);
    return fields;
  }

  /// A list in JSON, folded text in CSV, and lines under the row in the table. Stacks are most of a report's
  /// cost, so only the form that is shown is made.
  Fields stack_field(const std::vector<ProfileFrame>& frames) const {
    if (format() == Format::json) return Fields().json_only("stack", names_of(frames));
    std::vector<std::string> names = names_of(frames, format() == Format::csv ? "_[k]" : " [k]");
    if (format() == Format::csv) {
      for (std::string& name : names) std::replace(name.begin(), name.end(), ';', ':');
      return Fields().csv_only("stack", join(names, ";"));
    }
    std::reverse(names.begin(), names.end());
    for (std::string& name : names) name.insert(0, "    ");
    return Fields().details(std::move(names));
  }

  Fields describe(const ThreadTimes& entry) const {
    Fields fields = thread_fields(timeline_.name_of(entry.thread));
    fields.merge(time_fields(entry.times, true));
    if (wall()) fields.add("wall_ns", entry.times.total());
    return fields;
  }

  Fields describe(const StackRow& row) const {
    Fields fields;
    fields.table_only("THREAD", frame_name(row.thread))
        .add("comm", row.thread.comm)
        .add("tid", Cell::tid(row.thread))
        .add("ns", "TOTAL", row.times.total())
        .csv_as("total_ns")
        .table_only("SHARE", Cell::share(ratio(row.times.total(), all_.total())))
        .merge(time_fields(row.times, wall()))
        .json_only("maybe_more_ns", row.leeway.more);
    if (const Nanos time = row.times.total(); row.leeway.matters(time, all_.total())) {
      fields.details({row.leeway.text(time)});
    }
    fields.merge(stack_field(row.stack));
    if (settings_.analysis.wakers) fields.merge(describe(row.waker));
    fields.details({""});
    return fields;
  }

  Fields describe(const std::optional<WakerRow>& waker) const {
    if (format() == Format::table) {
      return waker ? Fields().details({"  waker: " + waker->name}).merge(stack_field(waker->stack))
                   : Fields();
    }
    if (!waker) return Fields().add("waker", Cell()).csv_only("waker_stack", Cell());
    return Fields()
        .csv_only("waker", waker->name)
        .group("waker", Fields().add("comm", waker->name).csv_as("").merge(stack_field(waker->stack)));
  }

  const Timeline& timeline_;
  const StackTimes& times_;
  const StackReportSettings& settings_;
  StackRows named_;
  StackQuality quality_;
  Times all_;
};

}  // namespace

Report report_stacks(const Timeline& timeline, const StackTimes& times, const StackReportSettings& settings) {
  return StackReporter(timeline, times, settings).report();
}

Profile stacks_profile(const Timeline& timeline, const StackTimes& times,
                       const StackReportSettings& settings) {
  return StackReporter(timeline, times, settings).profile();
}

std::vector<Warning> stack_warnings(const Timeline& timeline, const StackTimes& times,
                                    const StackReportSettings& settings) {
  return StackReporter(timeline, times, settings).warnings();
}

}  // namespace tsuite::offcpu
