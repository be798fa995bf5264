#include "syscalls/calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::syscalls {
namespace {

using Flow = SyscallTraits::Flow;
using Extent = SystemCall::Extent;

/// The kernel's own results for a call that a signal has interrupted. No program sees them.
enum Restart : int {
  if_allowed = 512,  // by the handler's SA_RESTART
  always = 513,
  unless_handled = 514,
  resumed_unless_handled = 516,  // through restart_syscall
};

constexpr bool is_restart(int error) {
  return error == if_allowed || error == always || error == unless_handled || error == resumed_unless_handled;
}

/// A live trace reads a descriptor's name well within this.
constexpr Nanos longest_hold = 500_ms;
/// The tracer tries each folder of PATH.
constexpr std::size_t longest_launch = 256;

bool resumes(const SystemCall& call, const SyscallEnter& enter, Flow flow) {
  if (call.error() == resumed_unless_handled) return flow == Flow::resumes;
  return call.name == enter.name && (call.known_arguments == 0 ||
                                     (call.arguments[0] == enter.first && call.arguments[1] == enter.second &&
                                      call.arguments[2] == enter.third));
}

Nanos part_since(Span span, Nanos since) { return span.within({since, Nanos::max()}).length(); }

}  // namespace

std::string error_name(int error) {
  switch (error) {
    case if_allowed: return "ERESTARTSYS";
    case always: return "ERESTARTNOINTR";
    case unless_handled: return "ERESTARTNOHAND";
    case resumed_unless_handled: return "ERESTART_RESTARTBLOCK";
    default: break;
  }
  static const std::map<int, std::string> names = {
#include <error_names.inc>
  };
  const auto found = names.find(error);
  return found != names.end() ? found->second : fmt::format("errno {}", error);
}

void CallTracker::on_event(const Event& event, const Thread* thread) {
  if (!held_.empty()) release(event.time);
  if (thread == nullptr) return on_fact(event);
  if (const auto* enter = event.as<SyscallEnter>()) return on_enter(event, *thread, *enter);
  if (const auto* exit = event.as<SyscallExit>()) return on_exit(event, *thread, *exit);
  if (event.as<CpuSample>() != nullptr) {
    Progress& progress = threads_[*thread];
    if (progress.phase == Progress::Phase::inside && progress.call.stack == StackId::none)
      progress.call.stack = event.stack;
  } else if (const Fork* fork = event.as<Fork>()) {
    // It began in no call, and a new process must not get the files of a dead one with its id.
    if (const Thread* child = timeline_.find(fork->child)) {
      threads_[*child] = {.phase = Progress::Phase::outside};
      if (fork->kind == Fork::Kind::process) tables_.erase(child->process_key());
    }
  } else if (event.as<Exit>() != nullptr) {
    abandon(threads_[*thread], event.time);
    if (settings_.files) table_of(*thread).settle(event.time, event.tid);
  }
}

void CallTracker::on_fact(const Event& event) {
  if (const Lost* lost = event.as<Lost>()) return on_lost(event.cpu, lost->hole);
  if (const Mark* mark = event.as<Mark>(); mark != nullptr && mark->kind == Mark::Kind::end) ended_ = true;
  const Thread* thread = timeline_.find(event.tid);
  if (thread == nullptr) return;
  if (const auto* more = event.as<SyscallArguments>()) {
    Progress& progress = threads_[*thread];
    if (progress.phase != Progress::Phase::inside || progress.call.restarts != 0) return;
    std::ranges::copy(std::array{more->fourth, more->fifth, more->sixth},
                      progress.call.arguments.begin() + 3);
    progress.call.known_arguments = 6;
  } else if (const auto* reading = event.as<DescriptorName>(); reading != nullptr && !ended_) {
    table_of(*thread).on_reading(*reading);
  }
}

void CallTracker::on_lost(Cpu cpu, Span hole) {
  holes_until_ = std::max(holes_until_.value_or(0_ns), hole.end);
  holes_until_on_[cpu] = std::max(holes_until_on_[cpu], hole.end);
  for (auto table = tables_.begin(); table != tables_.end(); ++table) table.value().forget(hole.end);
}

DescriptorTable& CallTracker::table_of(const Thread& thread) {
  return tables_.try_emplace(thread.process_key(), holes_until_.value_or(0_ns)).first.value();
}

/// 1 if a doubt about this moment of the thread bears on the report.
std::uint64_t CallTracker::counts(const Thread& thread, Nanos time) const {
  return thread.selected && timeline_.window().contains(time) ? 1 : 0;
}

void CallTracker::on_enter(const Event& event, const Thread& thread, const SyscallEnter& enter) {
  const SyscallTraits traits = traits_.of(enter.name, enter.parameters);
  numbered_ = numbered_ || enter.parameters == NameId::none;
  Progress& progress = threads_[thread];
  SystemCall& call = progress.call;
  DescriptorTable::File file;
  if (settings_.files) {
    DescriptorTable& table = table_of(thread);
    table.settle(event.time, event.tid);
    file = table.on_enter(event.tid, enter, traits);
    // Calls that were lost may have closed it.
    if (file && holes_until_ >= event.time) table.forget(*holes_until_);
  }
  if (progress.phase == Progress::Phase::interrupted) {
    if (resumes(call, enter, traits.flow)) {
      ++call.restarts;
      call.result.reset();
      progress.phase = Progress::Phase::inside;
      return;
    }
    // A handler runs. What follows ERESTARTSYS depends on its flags, which the trace does not hold.
    if (call.error() >= unless_handled) call.result = -EINTR;
    deliver(call);
  } else if (progress.phase == Progress::Phase::inside) {
    const bool lost = touches_hole(progress, event.cpu);
    (lost ? in_holes_ : unmatched_) += counts(thread, event.time);
    if (!lost) never_returning_.insert(call.name);
  }
  progress = {.phase = Progress::Phase::inside,
              .call = {.thread = &thread,
                       .name = enter.name,
                       .parameters = enter.parameters,
                       .arguments = {enter.first, enter.second, enter.third},
                       .known_arguments = 3,
                       .cpu = event.cpu,
                       .span = {event.time, event.time},
                       .stack = event.stack,
                       .file = std::move(file)}};
  if (traits.flow != Flow::ends_thread && traits.flow != Flow::leaves_handler) return;
  progress.phase = Progress::Phase::outside;
  call.extent = Extent::untimed;
  if (traits.flow == Flow::leaves_handler) deliver(call);
}

bool CallTracker::touches_hole(const Progress& progress, Cpu cpu) const {
  const Nanos begin = progress.call.span.begin;
  if (!holes_until_ || *holes_until_ < begin) return false;
  const auto reaches = [&](Cpu holed) {
    const auto found = holes_until_on_.find(holed);
    return found != holes_until_on_.end() && found->second >= begin;
  };
  const bool stayed =
      timeline_.info().features.has(Feature::switches) && !progress.left_cpu && progress.call.cpu == cpu;
  return !stayed || reaches(cpu) || reaches(no_cpu);
}

void CallTracker::on_exit(const Event& event, const Thread& thread, const SyscallExit& exit) {
  using Phase = Progress::Phase;
  const SyscallTraits traits = traits_.of(exit.name);
  Progress& progress = threads_[thread];
  SystemCall& call = progress.call;
  DescriptorTable::File opened;
  if (settings_.files) opened = table_of(thread).on_exit(event.time, event.tid, exit, traits);
  if (progress.phase == Phase::interrupted) abandon(progress, event.time);
  const Phase phase = std::exchange(progress.phase, Phase::outside);
  // A child returns from the call that made it, and raw_syscalls has an end for sigreturn, with no number.
  if (phase != Phase::inside &&
      ((traits.flow == Flow::forks && exit.result == 0) ||
       (phase == Phase::outside && exit.numbered && call.extent == Extent::untimed)))
    return;
  if (touches_hole(progress, event.cpu)) {
    in_holes_ += counts(thread, event.time);
    return;
  }
  // execveat returns as execve.
  const bool same = call.name == exit.name || (call.restarts != 0 && traits.flow == Flow::resumes) ||
                    (traits.flow == Flow::execs && traits_.of(call.name).flow == Flow::execs);
  // seccomp hides the start of a call that it refuses.
  if (phase == Phase::outside && is_syscall_error(exit.result)) {
    SystemCall refused{.thread = &thread,
                       .name = exit.name,
                       .extent = Extent::untimed,
                       .cpu = event.cpu,
                       .span = {event.time, event.time},
                       .result = exit.result};
    return deliver(refused);
  }
  if (phase == Phase::outside || (phase == Phase::inside && !same)) {
    unmatched_ += counts(thread, event.time);
    return;
  }
  if (phase == Phase::unseen) {
    call.thread = &thread;
    call.name = exit.name;
    call.cpu = event.cpu;
    call.extent = Extent::partial;
  }
  call.span.end = event.time;
  call.off_cpu = progress.off_cpu;
  call.result = exit.result;
  if (call.stack == StackId::none) call.stack = event.stack;
  if (!call.file) call.file = std::move(opened);
  if (call.error() == EBADF) call.file.reset();  // The number may be given to a file later.
  if (is_restart(call.error())) {
    progress.phase = Phase::interrupted;
  } else {
    deliver(call);
  }
}

void CallTracker::abandon(Progress& progress, Nanos time) {
  using Phase = Progress::Phase;
  SystemCall& call = progress.call;
  const Phase phase = std::exchange(progress.phase, Phase::outside);
  if (phase == Phase::inside) {
    // An exec may have returned under another id, or into a 32-bit program.
    if (never_returning_.contains(call.name) || traits_.of(call.name).flow == Flow::execs) return;
    if (touches_hole(progress, call.cpu)) {
      in_holes_ += call.thread->selected ? 1U : 0U;
      return;
    }
    call.span.end = std::max(call.span.begin, time);
    call.off_cpu = progress.off_cpu;
  } else if (phase != Phase::interrupted) {
    return;
  }
  call.result.reset();
  call.extent = Extent::partial;
  deliver(call);
}

void CallTracker::on_wait(const Wait& wait) {
  Progress& progress = threads_[*wait.thread];
  if (progress.phase == Progress::Phase::outside) return;
  const Nanos since = progress.call.span.begin;
  progress.left_cpu = true;
  progress.off_cpu.blocked += part_since(wait.blocked, since);
  progress.off_cpu.runnable += part_since(wait.queued, since);
  const Nanos length = part_since(wait.whole(), since);
  if (progress.phase == Progress::Phase::interrupted || wait.stack == StackId::none ||
      length <= progress.longest_wait)
    return;
  progress.longest_wait = length;
  progress.call.stack = wait.stack;
  progress.call.estimated_stack = wait.estimated;
}

void CallTracker::on_gap(const Gap& gap) {
  Progress& progress = threads_[*gap.thread];
  const Nanos unknown = part_since(gap.span, progress.call.span.begin);
  progress.left_cpu = progress.left_cpu || unknown > 0_ns;
  progress.off_cpu.unknown += unknown;
}

void CallTracker::on_window_end(Span window) {
  for (Progress& progress : threads_.all()) abandon(progress, window.end);
  end_launch();
  release(Nanos::max());
}

bool CallTracker::is_chosen(NameId name) {
  if (settings_.names.empty()) return true;
  const auto [found, is_new] = chosen_.try_emplace(name);
  if (is_new) {
    const std::string_view text = usual_syscall_name(timeline_.catalog().name(name));
    found.value() = std::ranges::any_of(settings_.names,
                                        [&](const std::string& glob) { return glob_matches(glob, text); });
  }
  return found->second;
}

void CallTracker::deliver(SystemCall& call) {
  const Span window = timeline_.window();
  if (call.span.end < window.begin || call.span.begin > window.end) return;
  if (call.span.begin < window.begin || call.span.end > window.end) {
    call.extent = Extent::partial;
    call.span = call.span.within(window);
  }
  if (call.extent == Extent::partial && call.span.empty()) return;
  const TraceInfo& info = timeline_.info();
  if (launch_ && info.target_is_command && !info.target.pids.empty() &&
      call.thread->shown_tid() == raw(info.target.pids[0])) {
    const bool execs = traits_.of(call.name).flow == Flow::execs;
    const bool like_launch = execs ? call.error() != 0 : timeline_.catalog().name(call.name) == "write";
    if (like_launch && launch_->size() < longest_launch) return launch_->push_back(call);
    if (execs) launch_->clear();
    end_launch();
  }
  pass_on(call);
}

void CallTracker::end_launch() {
  for (const SystemCall& call : std::exchange(launch_, std::nullopt).value_or(std::vector<SystemCall>()))
    pass_on(call);
}

void CallTracker::pass_on(const SystemCall& call) {
  if (!is_chosen(call.name) || settings_.over >= call.span.length() || !timeline_.shows(call.cpu)) return;
  if (!settings_.files) return listener_(call);
  held_.push_back(call);
  release(call.span.end);
}

void CallTracker::release(Nanos now) {
  const bool named = timeline_.info().features.has(Feature::descriptor_names);
  for (; !held_.empty(); held_.pop_front()) {
    const SystemCall& call = held_.front();
    const bool nameless = call.file && call.file->name == NameId::none && call.thread->selected;
    if (nameless && named && !call.file->closed && now - call.span.end < longest_hold) return;
    unnamed_files_ += nameless ? 1 : 0;
    listener_(call);
  }
}

void CallTracker::spare(std::vector<const Thread*>& threads) const {
  if (launch_ && !launch_->empty()) threads.push_back(launch_->front().thread);
  for (const SystemCall& call : held_) {
    if (call.thread->dead && (threads.empty() || threads.back() != call.thread))
      threads.push_back(call.thread);
  }
}

void CallTracker::on_fold(const Folding& folding) {
  folding.forget(threads_);
  std::set<Tid> living;
  for (const Thread* thread : timeline_.threads()) {
    if (!thread->dead) living.insert(thread->process_key());
  }
  erase_where(tables_, [&](Tid process, const auto& /*table*/) { return !living.contains(process); });
}

bool CallTracker::names_a_call(const std::string& glob) const {
  constexpr std::int32_t most_numbers = 1024;
  for (const auto& [name, chosen] : chosen_) {
    if (chosen && glob_matches(glob, usual_syscall_name(timeline_.catalog().name(name)))) return true;
  }
  for (std::int32_t number = 0; number < most_numbers; ++number) {
    if (glob_matches(glob, syscall_name(timeline_.info().architecture, number))) return true;
  }
  return false;
}

std::vector<Warning> CallTracker::warnings() const {
  const TraceInfo& info = timeline_.info();
  std::vector<Warning> warnings;
  std::vector<std::string> unknown = settings_.names;
  std::erase_if(unknown, [&](const std::string& glob) { return names_a_call(glob); });
  if (!unknown.empty()) warnings.push_back(doubt("unknown_syscalls", join(unknown, " or ")));
  count_doubt(warnings, "syscalls_in_holes", in_holes_);
  count_doubt(warnings, "unmatched_syscalls", unmatched_);
  if (numbered_) {
    warnings.push_back(has_syscall_numbers(info.architecture) ? doubt("numbered_syscalls", info.architecture)
                                                              : doubt("numbered_syscalls:unnamed"));
  }
  if (!info.features.has(Feature::switches)) {
    warnings.push_back(doubt("no_call_split"));
  } else if (!info.features.has(Feature::wakeups)) {
    warnings.push_back(doubt("no_wakeups:syscall"));
  }
  if (info.features.has(Feature::descriptor_names)) {
    count_doubt(warnings, "unnamed_descriptors", unnamed_files_);
  } else if (settings_.files) {
    warnings.push_back(doubt("unnamed_descriptors:none"));
  }
  return warnings;
}

}  // namespace tsuite::syscalls
