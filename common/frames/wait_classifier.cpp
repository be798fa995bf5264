#include "common/frames/wait_classifier.hpp"

#include <algorithm>

#include "common/frames/interrupt_part.hpp"
#include "common/frames/java_names.hpp"
#include "common/frames/python_frames.hpp"
#include "common/frames/user/go_names.hpp"
#include "common/frames/user/node_rules.hpp"

namespace tsuite {
namespace {

constexpr std::size_t most_functions = 6;  // of a call site

/// What a programmer calls a function of the C library: glibc's debug symbols give "__GI___libc_read".
std::string_view public_name(std::string_view function) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "___", "__"}) {
    if (function.starts_with(prefix)) function.remove_prefix(prefix.size());
  }
  return function;
}

const NameRule* reason_of_syscall(std::string_view name) {
  return meaning_of("sys_" + std::string(name), Frame::Space::kernel).reason;
}

/// A real-time kernel builds all of these from its two kinds.
bool stands_for(LockKind seen, std::optional<LockKind> known) {
  if (seen == LockKind::rt_mutex) return known == LockKind::mutex || known == LockKind::spinlock;
  if (seen == LockKind::rt_rwlock) return known == LockKind::rwsem || known == LockKind::rwlock;
  return seen == known;
}

bool is_futex_code(const NameRule* reason) {
  return reason != nullptr && reason->activity == Activity::futex;
}

}  // namespace

const FunctionMeaning& WaitClassifier::function_of(FrameId id) {
  const Frame& frame = catalog_.frame(id);
  return functions_.get({frame.function, frame.module, frame.space}, [&] {
    return meaning_of(catalog_.name(frame.function), frame.space, catalog_.name(frame.module));
  });
}

const WaitClassifier::StackReading& WaitClassifier::read(StackId stack) {
  return stacks_.get(stack, [&] {
    StackReading reading;
    std::vector<FrameId> user_frames;
    const std::span<const FrameId> frames = catalog_.stack(stack).frames;
    for (auto id = frames.rbegin(); id != frames.rend(); ++id) {
      const Frame& frame = catalog_.frame(*id);
      reading.traits |= function_of(*id).traits;
      if (frame.space == Frame::Space::kernel) {
        reading.kernel_frames.push_back(*id);
        reading.kernel_has_names |= frame.function != NameId::none;
      } else {
        user_frames.push_back(*id);
        if (reading.locking.site == FrameId::none) reading.locking.add(*id, function_of(*id));
      }
    }
    reading.reason =
        reading.kernel_has_names ? kernel_reason(reading.kernel_frames) : library_reason(user_frames);
    reading.kernel_site = read_kernel_site(reading.kernel_frames);
    return reading;
  });
}

const NameRule* WaitClassifier::kernel_reason(std::span<const FrameId> frames) {
  const NameRule* nearest = nullptr;
  bool innermost = true;
  for (const FrameId id : frames) {
    const FunctionMeaning& function = function_of(id);
    if (const NameRule* rule = function.reason) {
      if (rule->reach == RuleReach::anywhere) return rule;
      if (nearest == nullptr && (rule->reach == RuleReach::nearest || innermost)) nearest = rule;
    }
    innermost = innermost && function.is(trait::plumbing);
  }
  return nearest;
}

/// A function without a row may be named after its system call.
const NameRule* WaitClassifier::library_reason(std::span<const FrameId> frames) {
  const NameRule* by_syscall = nullptr;
  for (const FrameId id : frames) {
    const FunctionMeaning& function = function_of(id);
    if (!function.is(trait::system_library)) break;
    if (function.reason != nullptr) return function.reason;
    if (by_syscall != nullptr || function.name.empty()) continue;
    by_syscall = syscalls_.get(catalog_.frame(id).function,
                               [&] { return reason_of_syscall(public_name(function.name)); });
  }
  return by_syscall;
}

const NameRule* WaitClassifier::call_reason(const Call& call) {
  static constexpr NameRule pipes{.names = "pipe:*", .activity = Activity::pipe};
  static constexpr NameRule sockets{.names = "tcp* udp* unix* socket:*", .activity = Activity::network};
  const NameRule* rule =
      syscalls_.get(call.syscall, [&] { return reason_of_syscall(catalog_.name(call.syscall)); });
  if (is_futex_code(rule)) return rule;  // whose object is a symbol, and no descriptor
  for (const NameRule* descriptors : {&pipes, &sockets}) {
    if (matches(descriptors->names, catalog_.name(call.object))) return descriptors;
  }
  return rule;
}

KernelSite WaitClassifier::read_kernel_site(std::span<const FrameId> frames) {
  KernelSite site;
  auto frame = std::ranges::find_if(frames, [&](FrameId id) { return !function_of(id).is(trait::plumbing); });
  // The outermost is the lock that was asked for; any other is a part of it.
  for (; frame != frames.end() && function_of(*frame).is(trait::locking); ++frame) {
    if (const NameRule* rule = function_of(*frame).takes) site.kind = rule->takes;
  }
  if (frame == frames.end()) return site;
  const FunctionMeaning& caller = function_of(*frame);
  // Without symbols the innermost frame is the locking code, and no caller.
  if (caller.name.empty() && frame == frames.begin()) return site;
  site.caller = *frame;
  if (site.kind && caller.uses != nullptr && stands_for(*site.kind, caller.uses->uses)) {
    site.name = caller.uses->lock_name;
  } else if (site.kind == LockKind::rt_mutex && is_futex_code(caller.reason)) {
    site.kind.reset();  // a priority-inheriting futex sleeps on an rt_mutex, but is the program's lock
  }
  return site;
}

LockKind WaitClassifier::woken_as(StackId waker) {
  return wakers_.get(waker, [&] {
    LockKind kind = LockKind::futex;
    for (const FrameId frame : catalog_.stack(waker).frames) {
      if (kind != LockKind::join) kind = function_of(frame).wakes.value_or(kind);
    }
    return kind;
  });
}

WaitMeaning WaitClassifier::answer(const Question& question) {
  if (question.state == TaskState::stopped || question.state == TaskState::traced) return {Activity::stopped};
  const StackReading& reading = read(question.stack);
  const Call& call = catalog_.call(question.call);
  const NameRule* rule =
      reading.kernel_has_names || call.syscall == NameId::none ? reading.reason : call_reason(call);
  WaitMeaning wait;
  if (rule != nullptr) wait = {rule->activity, rule->object, rule->wants_work};
  if (wait.activity == Activity::stopped) return wait;

  if (const KernelSite& site = reading.kernel_site; site.kind) {
    LockWait lock{.kind = *site.kind, .site = site.caller, .named = !site.name.empty()};
    lock.name = lock.named ? site.name : kind_name(lock.kind);
    const std::string& caller = function_of(site.caller).name;
    if (!lock.named && !caller.empty()) lock.name += " in " + caller;
    return {.activity = Activity::kernel_lock, .lock = std::move(lock)};
  }
  const bool idle = question.state == TaskState::idle || question.state == TaskState::parked;
  if (idle && (wait.unexplained() || wait.activity == Activity::disk)) return {Activity::other, "work", true};

  if (is_futex_code(rule) || wait.unexplained()) wait.lock = futex_wait(question, is_futex_code(rule));
  // A runtime may sleep on a futex or in select(), so as to be interruptible.
  if (const NameRule* known = reading.locking.rule; (wait.lock || wait.activity == Activity::poll) &&
                                                    known != nullptr && known->activity == Activity::sleep)
    return {Activity::sleep};
  if (wait.lock) {
    wait.activity = is_idle(wait.lock->kind) || wait.lock->maybe_signal ? Activity::condition
                    : wait.lock->kind == LockKind::futex                ? Activity::futex
                                                                        : Activity::user_lock;
  }
  return wait;
}

const WaitMeaning& WaitClassifier::classify(StackId stack, CallId call, TaskState state, StackId waker) {
  Question question{stack, call, state};
  const auto ask = [&] { return answer(question); };
  const WaitMeaning& wait = waits_.get(question, ask);
  if (waker == StackId::none || !wait.lock || !wait.depends_on_waker()) return wait;
  question.woken_as = woken_as(waker);
  const bool tells_more = question.woken_as != LockKind::futex && question.woken_as != wait.lock->kind;
  return tells_more ? waits_.get(question, ask) : wait;
}

InterruptFrames WaitClassifier::interrupt_frames(StackId waker) {
  InterruptFrames frames;
  // Interrupts land anywhere, so their stacks are too many to keep readings of.
  const std::span<const FrameId> own =
      interrupt_part(catalog_, catalog_.stack(waker).frames,
                     [&](FrameId id) { return function_of(id).is(trait::interrupt_entry); });
  for (auto id = own.rbegin(); id != own.rend(); ++id) {
    const FunctionMeaning& function = function_of(*id);
    ++frames.count;
    if (frames.source == InterruptSource::unknown) frames.source = function.source;
    if (function.is(trait::softirq_entry)) break;
  }
  return frames;
}

std::vector<std::string> WaitClassifier::kernel_path(StackId stack, FrameId innermost) {
  const std::vector<FrameId>& frames = read(stack).kernel_frames;
  const auto from = std::ranges::find(frames, innermost);
  std::vector<std::string> path;
  for (auto id = from == frames.end() ? frames.begin() : from; id != frames.end(); ++id) {
    const FunctionMeaning& function = function_of(*id);
    if (function.name.empty() || function.is(trait::plumbing)) continue;
    if (path.size() == most_functions || function.is(trait::entry | trait::syscall_gate)) break;
    path.push_back(function.name);
    if (function.name.starts_with("sys_")) break;
  }
  return path;
}

/// If the stack holds `innermost`, the frames that it calls are not the application's.
CallSite WaitClassifier::site_from(StackId stack, FrameId innermost) {
  const std::span<const FrameId> frames = catalog_.stack(stack).frames;
  bool reached = std::ranges::find(frames, innermost) == frames.end();
  CallSite site;
  std::string first_nameless;
  const Traits foreign = is_only_java_runtime(catalog_, frames) ? trait::system_library : trait::library;
  const bool scripted = has_own_javascript(catalog_, frames);
  std::vector<std::string> of_go;  // They are all that its scheduler and its HTTP server have.
  for (auto id = frames.rbegin(); id != frames.rend() && site.functions.size() < most_functions; ++id) {
    const Frame& frame = catalog_.frame(*id);
    reached = reached || *id == innermost;
    if (frame.space == Frame::Space::kernel || !reached) continue;
    const FunctionMeaning& function = function_of(*id);
    if (function.is(foreign | trait::boilerplate) || (scripted && catalog_.name(frame.module) != js_module)) {
      const bool called_by_program = site.functions.empty() && first_nameless.empty();
      const bool plain_c =
          function.is(trait::system_library) && function.name.find("::") == std::string::npos;
      if (called_by_program && plain_c && !function.name.empty()) site.call = public_name(function.name);
      if (plain_c && of_go.size() < most_functions && go::is_library(function.name))
        of_go.push_back(function.name);
    } else if (!function.name.empty()) {
      site.functions.push_back(function.name);
    } else if (first_nameless.empty() && frame.module != NameId::none) {
      first_nameless = catalog_.label(*id);
    }
  }
  // In a stripped program, an address tells call sites apart better than "main" does.
  const bool vague = site.functions.empty() || site.functions.front() == "main";
  if (vague && !first_nameless.empty()) {
    site.functions.insert(site.functions.begin(), first_nameless);
    site.nameless = true;
  }
  if (site.functions.empty()) site.functions = python_library_site(catalog_, stack, most_functions);
  if (site.functions.empty() && !of_go.empty()) site = {.functions = std::move(of_go)};
  if (site.functions.empty()) site = {.functions = kernel_path(stack, innermost), .in_kernel = true};
  return site;
}

CallSite WaitClassifier::call_site(StackId stack, const WaitMeaning& wait) {
  CallSite site = site_from(stack, wait.lock ? wait.lock->site : FrameId::none);
  if (wait.unexplained() && !site.in_kernel) {
    // Where the rules know no reason, the kernel's function is the best clue.
    const std::vector<std::string> path = kernel_path(stack, FrameId::none);
    if (!path.empty()) site.call = path.front();
  }
  return site;
}

Intent WaitClassifier::intent(StackId stack) {
  const std::span<const FrameId> frames = catalog_.stack(stack).frames;
  for (auto id = frames.rbegin(); id != frames.rend(); ++id) {
    if (const Intent known = function_of(*id).intent; known != Intent::unknown) return known;
  }
  return Intent::unknown;
}

CallSite WaitClassifier::waker_site(StackId waker) {
  const StackReading& reading = read(waker);
  const bool by_futex = reading.kernel_has_names && is_futex_code(reading.reason);
  return site_from(waker, by_futex ? reading.locking.site : FrameId::none);
}

}  // namespace tsuite
