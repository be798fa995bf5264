#include "offcpu/tally.hpp"

#include "offcpu/idleness.hpp"

namespace tsuite::offcpu {

Tally tally(const Timeline& timeline, const StackTimes& times, StackReportSettings settings) {
  const Catalog& catalog = timeline.catalog();
  settings.style.format = Format::svg;
  settings.style.row_limit.reset();
  settings.frames.by_thread = false;  // ids differ between runs
  Tally tally{settings.analysis.wall ? "Wall-clock time" : "Off-CPU time", timeline.window().length(),
              stacks_profile(timeline, times, settings)};
  WaitClassifier classifier(catalog);
  for (const auto& [site, time] : times.sites) {
    const std::string name(catalog.name(catalog.pattern_of(site.thread->comm)));
    tally.entries.push_back(
        {.name = name, .kind = "run queue", .time = time.run_queue + time.preempted, .exact = true});
    tally.entries.push_back(
        {.name = name, .kind = "running", .time = time.running, .harmful = false, .exact = true});
    if (time.blocked == 0_ns) continue;
    if (site.stack == StackId::none && site.origin == Site::Origin::wait)
      tally.unplaced[name] += time.blocked;
    const WaitMeaning& meaning = meaning_of(site, classifier);
    tally.entries.push_back({.name = name,
                             .kind = std::string(activity_name(meaning.activity)),
                             .site = site_text(classifier.call_site(site.stack, meaning).functions),
                             .time = time.blocked,
                             .harmful = is_storage(meaning.activity) ||
                                        (is_lock(meaning.activity) &&
                                         !(meaning.lock && meaning.lock->kind == LockKind::user_semaphore))});
  }
  tally.warnings = stack_warnings(timeline, times, settings);
  return tally;
}

}  // namespace tsuite::offcpu
