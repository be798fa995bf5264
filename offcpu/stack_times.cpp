#include "offcpu/stack_times.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/event/event_spelling.hpp"
#include "common/frames/names.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::offcpu {
namespace {

using Role = ThreadInfo::Role;

struct Spelling {
  char letter;
  std::uint32_t mask;
  TaskState state;
};

/// The kernel's TASK_IDLE holds the bit of TASK_UNINTERRUPTIBLE, but an idle worker waits for no disk. So it
/// comes first, and takes that bit with it. 128 is how sched_switch reports it.
constexpr std::array<Spelling, 8> spellings = {{{'I', 0x402, TaskState::idle},
                                                {'I', 128, TaskState::idle},
                                                {'R', 0, TaskState::running},
                                                {'S', 1, TaskState::sleeping},
                                                {'D', 2, TaskState::uninterruptible},
                                                {'T', 4, TaskState::stopped},
                                                {'t', 8, TaskState::traced},
                                                {'P', 64, TaskState::parked}}};

void note_waker(const Wait& wait, Site& site) {
  const Waker& waker = wait.waker;
  site.waker_stack = waker.stack;
  switch (waker.kind) {
    case Waker::Kind::thread:
      site.woken_by = Site::WokenBy::thread;
      site.waker = waker.thread;
      break;
    case Waker::Kind::interrupt:
      site.woken_by = waker.context == Context::softirq ? Site::WokenBy::softirq : Site::WokenBy::interrupt;
      break;
    case Waker::Kind::unknown:
      site.woken_by = wait.open_end && !wait.delayed ? Site::WokenBy::nobody : Site::WokenBy::unknown;
      break;
  }
}

/// Only a user thread has user frames or makes system calls.
Role role_shown_by(const Catalog& catalog, StackId stack) {
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  if (frames.empty()) return Role::unknown;
  const Frame& root = catalog.frame(frames.front());
  const bool from_user = root.space != Frame::Space::kernel ||
                         has_trait(catalog.name(root.function), root.space, trait::from_user);
  return from_user ? Role::user : Role::kernel;
}

}  // namespace

std::optional<StateSet> StateSet::parse(std::string_view text) {
  StateSet states;
  const std::optional<std::uint32_t> mask = text.starts_with("0x")
                                                ? parse_integer<std::uint32_t>(text.substr(2), 16)
                                                : parse_integer<std::uint32_t>(text);
  if (mask) return states.add_mask(*mask) ? std::optional(states) : std::nullopt;
  for (const char letter : text) {
    if (letter != ',' && letter != '|' && letter != '+' && !states.add_letter(letter)) return std::nullopt;
  }
  return states.bits_ != 0 ? std::optional(states) : std::nullopt;
}

void StateSet::add(TaskState state) {
  bits_ |= 1U << raw(state);
  if (state == TaskState::running) bits_ |= 1U << raw(TaskState::preempted);
}

bool StateSet::add_letter(char letter) {
  for (const Spelling& spelling : spellings) {
    if (spelling.letter != letter) continue;
    add(spelling.state);
    return true;
  }
  return false;
}

bool StateSet::add_mask(std::uint32_t mask) {
  constexpr std::uint32_t exit_states = 16 | 32;  // no wait follows these
  if (mask == 0) add(TaskState::running);
  for (const Spelling& spelling : spellings) {
    if (spelling.mask == 0 || (mask & spelling.mask) != spelling.mask) continue;
    add(spelling.state);
    mask &= ~spelling.mask;
  }
  return (mask & ~exit_states) == 0 && bits_ != 0;
}

Times& Times::operator+=(const Times& other) {
  blocked += other.blocked;
  run_queue += other.run_queue;
  preempted += other.preempted;
  running += other.running;
  unknown += other.unknown;
  estimated += other.estimated;
  waits += other.waits;
  return *this;
}

void StackTimesAnalysis::on_run(const Run& run) {
  if (run.thread != nullptr && timeline_.shows(run.cpu)) totals_[*run.thread].running += run.span.length();
}

void StackTimesAnalysis::on_gap(const Gap& gap) {
  if (timeline_.shows(gap.cpu)) totals_[*gap.thread].unknown += gap.span.length();
}

void StackTimesAnalysis::on_wait(const Wait& wait) {
  const Nanos length = wait.whole().length();
  if (length == 0_ns || !timeline_.shows(wait.cpu)) return;

  Site site{.thread = wait.thread};
  if (!settings_.filter.admits(wait.state, length)) {
    if (settings_.filter.states && wait.state == TaskState::blocked && !wait.newborn) {
      totals_[*wait.thread].stateless += length;
    }
    if (!settings_.wall) return;
    site.origin = Site::Origin::filtered_wait;
  } else if (wait.newborn) {
    site.origin = Site::Origin::birth;
  } else {
    site.stack = wait.stack;
    if (settings_.wakers && !wait.preempted()) note_waker(wait, site);
  }

  Times& times = times_at(site);
  ++times.waits;
  times.blocked += wait.blocked.length();
  (wait.preempted() && !wait.newborn ? times.preempted : times.run_queue) += wait.queued.length();
  if (wait.estimated && site.stack != StackId::none) times.estimated += length;
  if (wait.waker.estimated && site.waker_stack != StackId::none) {
    totals_[*wait.thread].waker_estimated += wait.blocked.length();
  }
}

void StackTimesAnalysis::on_event(const Event& event, const Thread* thread) {
  tasks_.on_event(event);
  const auto* sample = event.as<CpuSample>();
  if (sample == nullptr || thread == nullptr) return;
  const EventSpelling counter(timeline_.catalog().name(sample->counter));
  if (counter.name == off_cpu_event) return add_total(event, *thread, sample->period);
  if (!settings_.wall || (sample->weight <= 0_ns && !counter.follows_time())) return;
  if (!timeline_.window().contains(event.time) || !timeline_.shows(event.cpu)) return;
  if (!counter_) counter_ = sample->counter;
  if (sample->counter != *counter_) return;

  sampled_at({.thread = thread, .stack = event.stack, .origin = Site::Origin::run}).weight +=
      static_cast<double>(std::max<std::uint64_t>(sample->period, 1));
}

void StackTimesAnalysis::on_fold(const Folding& folding) {
  const auto inherited = [&](Site site) {
    folding.redirect(site.thread);
    folding.redirect(site.waker);
    return site;
  };
  site_indices_.clear();
  for (const SiteTimes& entry : std::exchange(sites_, {})) times_at(inherited(entry.site)) += entry.times;
  sample_indices_.clear();
  for (const Sampled& sampled : std::exchange(samples_, {}))
    sampled_at(inherited(sampled.site)).weight += sampled.weight;
  folding.merge(totals_, [](Totals& sum, const Totals& part) {
    for (const auto time : {&Totals::running, &Totals::unknown, &Totals::stateless, &Totals::waker_estimated})
      sum.*time += part.*time;
  });
}

StackTimesAnalysis::Sampled& StackTimesAnalysis::sampled_at(const Site& site) {
  const auto [place, added] = sample_indices_.try_emplace(site, samples_.size());
  if (added) samples_.push_back({site});
  return samples_[place->second];
}

/// Switches tell more, where the trace has both.
void StackTimesAnalysis::add_total(const Event& event, const Thread& thread, std::uint64_t nanoseconds) {
  if (timeline_.info().features.has(Feature::switches)) return;
  if (nanoseconds > static_cast<std::uint64_t>((Nanos::max() - given_as_totals_).count())) {
    throw Error("the trace's times off the CPU add up to centuries",
                "it is probably damaged: copy it again, or record a new one");
  }
  const Nanos time(static_cast<std::int64_t>(nanoseconds));
  given_as_totals_ += time;
  times_at({.thread = &thread, .stack = event.stack}).blocked += time;
}

Times& StackTimesAnalysis::times_at(const Site& site) {
  const auto [place, added] = site_indices_.try_emplace(site, sites_.size());
  if (added) sites_.push_back({site, {}});
  return sites_[place->second].times;
}

/// Other tools' files do not say which threads are the kernel's, but their stacks show it.
PerThread<Role> StackTimesAnalysis::guess_roles() const {
  PerThread<Role> roles;
  for (const SiteTimes& entry : sites_) {
    Role& role = roles[*entry.site.thread];
    if (role == Role::user) continue;
    const Role shown = role_shown_by(timeline_.catalog(), entry.site.stack);
    if (shown != Role::unknown) role = shown;
  }
  return roles;
}

/// The samples only divide the running time: how much there was is known exactly.
void StackTimesAnalysis::add_rest_of_life(const Thread& thread, const std::vector<Sampled>& samples,
                                          std::vector<SiteTimes>& sites) const {
  const Totals* totals = totals_.find(thread);
  if (totals == nullptr) return;
  double whole = 0;
  for (const Sampled& sampled : samples) whole += sampled.weight;

  double seen = 0;
  Nanos given;
  for (const Sampled& sampled : samples) {
    seen += sampled.weight;
    const Nanos due =
        &sampled == &samples.back()
            ? totals->running
            : Nanos(std::llround(static_cast<double>(totals->running.count()) * (seen / whole)));
    if (due > given) sites.push_back({sampled.site, {.running = due - given}});
    given = std::max(given, due);
  }
  if (given < totals->running) {
    sites.push_back({{.thread = &thread, .origin = Site::Origin::run}, {.running = totals->running - given}});
  }
  if (totals->unknown > 0_ns) {
    sites.push_back({{.thread = &thread, .origin = Site::Origin::hole}, {.unknown = totals->unknown}});
  }
}

StackTimes StackTimesAnalysis::result() const {
  PerThread<std::vector<SiteTimes>> sites;
  for (const SiteTimes& entry : sites_) sites[*entry.site.thread].push_back(entry);
  PerThread<std::vector<Sampled>> samples;
  for (const Sampled& sampled : samples_) samples[*sampled.site.thread].push_back(sampled);
  PerThread<Role> guessed_roles = guess_roles();
  PerThread<Totals> totals = totals_;

  StackTimes result;
  if (settings_.filter.admits_all() && settings_.threads != StackSettings::Threads::kernel)
    result.tasks = tasks_.result();
  for (const Thread* thread : timeline_.threads()) {
    if (!thread->selected) continue;
    std::vector<SiteTimes>& own = sites[*thread];
    if (settings_.wall) add_rest_of_life(*thread, samples[*thread], own);
    if (settings_.threads != StackSettings::Threads::all) {
      const Role role = thread->role != Role::unknown ? thread->role : guessed_roles[*thread];
      if (role == Role::unknown && !own.empty()) result.roleless_threads += thread->stands_for();
      const bool wants_kernel = settings_.threads == StackSettings::Threads::kernel;
      if (role == Role::unknown || (role == Role::kernel) != wants_kernel) continue;
    }
    result.stateless += totals[*thread].stateless;
    result.waker_estimated += totals[*thread].waker_estimated;
    if (own.empty()) continue;

    Times times;
    for (const SiteTimes& entry : own) times += entry.times;
    times.running = totals[*thread].running;
    times.unknown = totals[*thread].unknown;
    result.threads.push_back({thread, times});
    result.sites.insert(result.sites.end(), own.begin(), own.end());
  }
  std::stable_sort(result.threads.begin(), result.threads.end(),
                   [](const ThreadTimes& a, const ThreadTimes& b) {
                     if (a.times.off_cpu() != b.times.off_cpu()) return a.times.off_cpu() > b.times.off_cpu();
                     return a.thread->shown_tid() < b.thread->shown_tid();
                   });
  return result;
}

}  // namespace tsuite::offcpu
