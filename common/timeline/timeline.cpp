#include "common/timeline/timeline.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <utility>

#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "common/event/event_spelling.hpp"
#include "common/timeline/dead_threads.hpp"
#include "common/timeline/doubt_ledger.hpp"
#include "common/timeline/scheduler_model.hpp"
#include "common/timeline/upcoming.hpp"

namespace tsuite {
namespace {

/// How far one CPU's clock may lag another's and still be put right.
constexpr Nanos greatest_skew = 1_ms;
constexpr std::size_t most_events_held = 4096;
/// With more threads than this, their state is prefetched for a group of events at a time.
constexpr std::size_t threads_in_cache = 2048;
/// Missing switches get a warning if their unknown time is this much of the window, or they are this common.
constexpr double notable_unknown_share = 0.02;
constexpr std::uint64_t events_per_notable_break = 10;

}  // namespace

/// Keeps time and the window, puts events into causal order, and routes them.
class Timeline::Machine {
 public:
  Machine(const TraceInfo& trace_info, const Catalog& names, Scope chosen)
      : info(trace_info),
        catalog(names),
        scope(std::move(chosen)),
        threads(info, catalog, scope),
        model(info, threads, reporter) {}

  /// All that a usual switch or wakeup calls is inlined here, so rare paths are marked noinline.
  [[gnu::flatten, gnu::noinline]] void feed(std::span<const Event> batch) {
    for (const Event& event : batch) {
      if (held_.empty() && apply(event, true) == no_cpu) continue;
      held_.push_back(event);
      release(false);
    }
  }

  /// Each step asks for what the next one reads: a group's slots in the index, its threads, and what the
  /// observers keep of those. Then the group is fed.
  void feed_with_prefetch(std::span<const Event> batch) {
    constexpr std::size_t lead = 3;
    const auto group = [&](std::size_t number) {
      const auto rest = batch.subspan(std::min(number * Upcoming::most_events, batch.size()));
      return rest.first(std::min(Upcoming::most_events, rest.size()));
    };
    std::array<Upcoming, lead + 1> groups;
    for (std::size_t step = 0; step * Upcoming::most_events < batch.size() + lead * Upcoming::most_events;
         ++step) {
      groups[step % groups.size()].name(group(step), threads.index());
      groups[(step - 1) % groups.size()].find(threads.index());
      groups[(step - 2) % groups.size()].announce(reporter.observers);
      if (step >= lead) feed(group(step - lead));
    }
  }

  void finish() {
    release(true);
    if (!opened_) return;
    fold(true);
    reporter.window.end = std::max(reporter.window.begin, std::min(reporter.window.end, extent.end));
    end_window(std::max(now, reporter.window.end));
  }

  /// On a whole machine, threads that hardly run are nobody's question, and some sandboxes hide theirs.
  bool missing_switches_matter() const {
    const Nanos unknown = scope.target.everything() ? reporter.unseen.of_workers : reporter.unseen.all;
    const Span whole = extent.within(scope.time);
    return ratio(unknown, whole.length()) >= notable_unknown_share ||
           model.counters().broken_chains * events_per_notable_break >= earlier_events_ + events;
  }

  const TraceInfo& info;
  const Catalog& catalog;
  const Scope scope;
  Reporter reporter{info, catalog};
  ThreadTable threads;
  SchedulerModel model;
  DoubtLedger doubts;
  Nanos now;
  Span extent;
  std::uint64_t events = 0;
  std::uint64_t skewed_switches = 0;
  Nanos skew;  // the greatest among them
  bool has_folded = false;
  bool has_folded_rows = false;  // The observers may be gone by the time of the summary.

 private:
  /// A switch-in of a thread that is still on another CPU may only mean that the clocks differ. If `patient`,
  /// such an event is left alone, and the CPU whose switch must come first is returned.
  Cpu apply(const Event& event, bool patient) {
    if (const Switch* change = event.as<Switch>()) {
      if (event.cpu == no_cpu || event.tid < Tid::idle) return no_cpu;
      advance(event.time, true);
      Tracked* next = change->next <= Tid::idle ? nullptr : &threads.get(change->next);
      if (patient && next != nullptr && next->phase == Tracked::Phase::running && next->cpu != event.cpu &&
          next->cpu != no_cpu) {
        return next->cpu;
      }
      model.on_switch(now, event, *change, next);
      if (is_final(change->prev_state)) [[unlikely]]
        count_turnover();
    } else if (const Wakeup* wakeup = event.as<Wakeup>()) {
      advance(event.time, true);
      model.on_wakeup(now, event, *wakeup);
    } else if (event.as<Other>() != nullptr) {
      advance(event.time, true);
      model.witness(event);
    } else {
      apply_rare(event);
      if (event.as<Fork>() != nullptr || event.as<Exit>() != nullptr) count_turnover();
      if (!is_traced(event) || repeats_last_event(event)) return no_cpu;
    }
    last_event_.time = event.time;
    last_event_.cpu = event.cpu;
    last_event_.sample = event.as<CpuSample>() != nullptr;
    events += reporter.inside(now) ? 1U : 0U;
    return no_cpu;
  }

  /// A reader that counts a tracepoint puts a sample straight after the event itself.
  bool repeats_last_event(const Event& event) const {
    const auto* sample = event.as<CpuSample>();
    return sample != nullptr && !last_event_.sample && last_event_.time == event.time &&
           last_event_.cpu == event.cpu && EventSpelling(catalog.name(sample->counter)).is_tracepoint();
  }

  [[gnu::noinline]] void apply_rare(const Event& event) {
    const Mark* mark = event.as<Mark>();
    if (is_traced(event) || mark != nullptr) advance(event.time, mark == nullptr);
    std::visit(Overloaded{
                   [&](const HalfSwitch& change) { model.on_half_switch(now, event, change); },
                   [&](const Migrate& move) { model.on_migrate(now, event, move); },
                   [&](const Fork& fork) {
                     model.on_fork(now, event, fork);
                     pass_on(event, threads.find(event.tid));
                   },
                   [&](const Exec& exec) {
                     model.on_exec(now, event, exec);
                     pass_on(event, threads.find(event.tid));
                   },
                   [&](const Exit& exit) {
                     pass_on(event, model.witness(event));
                     model.on_exit(now, event, exit);
                   },

                   [&](const ThreadInfo& facts) { describe(event, facts); },
                   [&](const Rename& names) { rename(event, names); },
                   [&](const RuntimeName& known) { threads.give_runtime_name(event.tid, known.name); },
                   [&](const Snapshot& snapshot) { model.on_snapshot(event, snapshot); },
                   [&](const SleeperStack& reading) { model.on_sleeper_stack(event, reading); },
                   [&](const Doubt& doubt) { doubts.add(doubt, catalog); },
                   [&](const Lost& lost) {
                     if (opened_) advance(event.time, false);
                     if (lost.hole.end >= scope.time.begin && lost.hole.begin <= scope.time.end)
                       doubts.add(lost);
                     model.on_lost(now, event.cpu, lost.hole);
                     pass_on(event, nullptr);
                   },
                   [&](const Mark& edge) {
                     if (edge.kind == Mark::Kind::begin && !opened_) open_window();
                     if (edge.kind == Mark::Kind::end)
                       reporter.window.end = std::min(reporter.window.end, now);
                     pass_on(event, nullptr);
                   },
                   [&](const auto&) { pass_on(event, is_traced(event) ? model.witness(event) : nullptr); },
               },
               event.payload);
  }

  void describe(const Event& event, const ThreadInfo& facts) {
    if (event.tid <= Tid::idle) return;
    if (facts.comm != NameId::none) model.on_rename(event);
    // In a trace without fork tracepoints, a stranger that comes with its parent's id has just been born.
    if (opened_ && facts.parent != Tid::none && threads.find(event.tid) == nullptr) {
      Tracked& newborn = threads.get(event.tid);
      newborn.born = newborn.since = now;
      newborn.assumed = false;
    }
    threads.describe(event.tid, facts);
  }

  /// A thread names itself, or one that it has just made. Where both or neither have the old name, the next
  /// switch or wakeup tells.
  void rename(const Event& event, const Rename& names) {
    if (event.tid <= Tid::idle) return;
    model.on_rename(event);
    Tracked& caller = threads.get(event.tid);
    Tracked* child = caller.newest_child == Tid::none ? nullptr : threads.find(caller.newest_child);
    const bool fits_child =
        child != nullptr && !child->dead && child->pid != child->tid && child->kernel_comm == names.from;
    const bool fits_caller = caller.kernel_comm == names.from || caller.kernel_comm == NameId::none;
    if (fits_caller != fits_child) threads.rename(fits_caller ? caller : *child, names.to);
  }

  void pass_on(const Event& event, const Thread* thread) const {
    for (Observer* observer : reporter.observers) observer->on_event(event, thread);
  }

  /// Time never goes back, so no interval is negative.
  void advance(Nanos time, bool traced) {
    if (time >= next_period_) end_periods_before(time);
    extent.end = now = std::max(now, time);
    if (!opened_ && traced && !info.marked_window) open_window();
  }

  void open_window() {
    opened_ = true;
    extent.begin = now;
    reporter.window.begin = std::max(now, scope.time.begin);
    reporter.window.end = std::max(reporter.window.begin, scope.time.end);
    if (scope.period > 0_ns) next_period_ = reporter.window.begin + scope.period;
  }

  [[gnu::noinline]] void end_periods_before(Nanos time) {
    while (time >= next_period_ && next_period_ < reporter.window.end) {
      const Nanos last_end = reporter.window.end;
      now = reporter.window.end = next_period_;
      end_window(now);
      reporter.window = {now, last_end};
      next_period_ += scope.period;
      earlier_events_ += std::exchange(events, 0);
      retire_the_dead();
    }
  }

  void end_window(Nanos time) {
    model.report_open_intervals(time);
    for (Observer* observer : reporter.observers) observer->on_window_end(reporter.window);
  }

  /// Looks at the dead now and then, by the count of events that may add one, so that a trace is folded
  /// alike however it comes in batches.
  [[gnu::noinline]] void count_turnover() {
    if (++turnover_ < std::max(scope.most_dead, threads.slots().size()) / 4) return;
    turnover_ = 0;
    fold(false);
  }

  void fold(bool last) {
    const auto keeps = [](const Observer* observer) {
      return observer->dead_threads() == Observer::Dead::kept;
    };
    if (threads.slots().size() <= scope.most_dead || std::ranges::any_of(reporter.observers, keeps)) return;

    std::vector<const Thread*> spared;
    for (const Observer* observer : reporter.observers) observer->spare(spared);
    for (std::size_t cpu = 0; cpu < model.cpu_count(); ++cpu)
      spared.push_back(model.current_run(static_cast<Cpu>(cpu), now).thread);
    const Folding folding = fold_the_dead(threads, catalog, scope, spared, last);
    if (folding.threads().empty()) return;

    has_folded = true;
    has_folded_rows =
        std::ranges::count(reporter.observers, Observer::Dead::folded, &Observer::dead_threads) != 0;
    for (Tracked& thread : threads.slots()) folding.redirect(thread.waker);
    reporter.fold(folding);
    for (const Thread* thread : folding.threads()) threads.retire(threads.slots()[thread->index]);
    threads.forget_retired_children();
  }

  void retire_the_dead() {
    for (Tracked& thread : threads.slots()) {
      const Thread* waker = thread.waker.thread != nullptr ? thread.waker.thread : thread.waker.under;
      if (waker != nullptr && waker->dead) thread.waker = {};
    }
    for (Tracked& thread : threads.slots()) {
      if (!thread.dead || thread.vacant) continue;
      reporter.retire(thread);
      threads.retire(thread);
    }
  }

  [[gnu::noinline]] void release(bool last_chance) {
    while (!held_.empty()) {
      const Cpu awaited = apply(held_.front(), true);
      if (awaited != no_cpu) {
        if (apply_through_switch(awaited)) continue;
        const bool hope = searched_ == held_.size() &&
                          held_.back().time - held_.front().time < greatest_skew &&
                          held_.size() < most_events_held;
        if (hope && !last_chance) return;
        apply(held_.front(), false);
      }
      held_.pop_front();
      searched_ = 0;
    }
  }

  /// Lets the held events of one CPU go first, as far as its next switch. False if that has not come, or is
  /// of another thread: then a switch is missing, and the clocks are not to blame.
  bool apply_through_switch(Cpu cpu) {
    while (searched_ < held_.size() &&
           !(held_[searched_].cpu == cpu && held_[searched_].as<Switch>() != nullptr)) {
      ++searched_;
    }
    if (searched_ == held_.size() || held_[searched_].time - held_.front().time > greatest_skew) return false;
    if (held_[searched_].tid != held_.front().as<Switch>()->next) return false;
    // Equal times are only a coarse clock's.
    if (const Nanos overlap = held_[searched_].time - held_.front().time;
        overlap > 0_ns && reporter.inside(now)) {
      ++skewed_switches;
      skew = std::max(skew, overlap);
    }
    const auto last = held_.begin() + static_cast<std::ptrdiff_t>(searched_) + 1;
    const auto rest =
        std::stable_partition(held_.begin(), last, [&](const Event& e) { return e.cpu == cpu; });
    std::for_each(held_.begin(), rest, [&](const Event& event) { apply(event, false); });
    held_.erase(held_.begin(), rest);
    searched_ = 0;
    return true;
  }

  struct {
    Nanos time;
    Cpu cpu = no_cpu;
    bool sample = true;
  } last_event_;
  bool opened_ = false;
  std::uint64_t earlier_events_ = 0;  // of the periods before this one
  std::size_t turnover_ = 0;
  Nanos next_period_ = Nanos::max() + 1_ns;
  std::deque<Event> held_;
  std::size_t searched_ = 0;
};

Timeline::Timeline(const TraceInfo& info, const Catalog& catalog, Scope scope)
    : machine_(std::make_unique<Machine>(info, catalog, std::move(scope))) {}

Timeline::~Timeline() = default;

void Timeline::add(Observer& observer) { machine_->reporter.observers.push_back(&observer); }

void Timeline::feed(std::span<const Event> events) {
  machine_->threads.slots().size() > threads_in_cache ? machine_->feed_with_prefetch(events)
                                                      : machine_->feed(events);
}

void Timeline::finish() { machine_->finish(); }

const TraceInfo& Timeline::info() const { return machine_->info; }

const Catalog& Timeline::catalog() const { return machine_->catalog; }

const Scope& Timeline::scope() const { return machine_->scope; }

Span Timeline::window() const { return machine_->reporter.window; }

Span Timeline::extent() const { return machine_->extent; }

Nanos Timeline::now() const { return machine_->now; }

bool Timeline::shows(Cpu cpu) const {
  const std::vector<Cpu>& cpus = machine_->scope.cpus;
  return cpus.empty() || std::binary_search(cpus.begin(), cpus.end(), cpu);
}

std::vector<const Thread*> Timeline::threads() const {
  std::vector<const Thread*> all;
  for (const Tracked& thread : machine_->threads.slots()) {
    if (!thread.vacant) all.push_back(&thread);
  }
  const auto birth = [](const Thread* thread) { return static_cast<const Tracked*>(thread)->born; };
  if (machine_->has_folded) std::ranges::stable_sort(all, {}, birth);
  return all;
}

const Thread* Timeline::find(Tid tid) const { return machine_->threads.find(tid); }

Run Timeline::current_run(Cpu cpu) const { return machine_->model.current_run(cpu, now()); }

std::optional<Wait> Timeline::current_wait(const Thread& thread) const {
  const Tracked& tracked = machine_->threads.slots()[thread.index];
  if (tracked.phase != Tracked::Phase::blocked && tracked.phase != Tracked::Phase::runnable)
    return std::nullopt;
  return machine_->reporter.make_wait(tracked, now(), Reporter::Ending::open);
}

Nanos Timeline::oldest_open_delay() const {
  Nanos oldest = now();
  for (const Tracked& thread : machine_->threads.slots()) {
    if (thread.phase == Tracked::Phase::runnable) oldest = std::min(oldest, thread.woken);
    if (thread.phase == Tracked::Phase::blocked && thread.early_wakeup)
      oldest = std::min(oldest, thread.since);
  }
  return std::max(oldest, std::min(window().begin, now()));
}

ThreadName Timeline::name_of(const Thread* thread) const {
  if (thread == nullptr) return {};
  ThreadName name{.tid = thread->shown_tid(),
                  .pid = thread->shown_pid(),
                  .host_ids = info().pid_namespace && thread->local_tid == LocalTid::none};
  if (thread->comm != NameId::none) name.comm = catalog().name(thread->comm);
  if (thread->folded == 0) return name;
  return {.pid = name.pid,
          .comm = name.comm.value_or(std::string(nameless_heir)),
          .host_ids = name.host_ids && name.pid && thread->local_pid == LocalTid::none,
          .folded = thread->folded};
}

TraceSummary Timeline::summary() const {
  const Machine& machine = *machine_;
  TraceSummary summary{.window = window(), .events = machine.events, .wall_time = info().wall_time};
  summary.window.end = std::max(summary.window.begin, std::min(summary.window.end, now()));
  summary.cpus = std::max<std::uint32_t>(info().cpus, static_cast<std::uint32_t>(machine.model.cpu_count()));
  machine.doubts.write_to(summary, info());
  const SchedulerModel::Counters& counters = machine.model.counters();
  // Text does not say how perf was run.
  if (info().format == "perf script text") {
    count_doubt(summary.warnings, "broken_chains:perf_script", counters.broken_chains);
  } else {
    count_doubt(summary.warnings, "broken_chains", counters.broken_chains);
  }
  if (counters.broken_chains != 0) summary.warnings.back().minor = !machine.missing_switches_matter();
  count_doubt(summary.warnings, "skewed_clocks", machine.skewed_switches, format_duration(machine.skew));
  if (info().features.has(Feature::wakeups))
    count_doubt(summary.warnings, "missing_wakeups", counters.missing_wakeups);

  if (machine.has_folded_rows) {
    std::uint64_t folded = 0;
    for (const Tracked& thread : machine.threads.slots())
      folded += thread.selected && !thread.vacant ? thread.folded : 0;
    count_doubt(summary.warnings, "folded_threads", folded, scope().most_dead);
  }
  if (catalog().has_patterned_names()) summary.warnings.push_back(doubt("numbered_names"));
  return summary;
}

}  // namespace tsuite
