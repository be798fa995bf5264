#include "why/analysis/places.hpp"

#include <algorithm>
#include <functional>

#include "common/base/strings.hpp"

namespace tsuite::why {
namespace {

std::uint64_t hash_text(std::string_view text) { return std::hash<std::string_view>()(text); }

std::uint64_t hash_names(const Catalog& catalog, const Place& place) {
  const Stack stack = catalog.stack(place.stack);
  std::uint64_t hash = place.doing == Activity::interrupt ? 0 : raw(stack.quality);
  for (const FrameId id : stack.frames.subspan(place.foreign_frames)) {
    const Frame& frame = catalog.frame(id);
    hash = hash_of(hash, frame.function, frame.module, frame.function == NameId::none ? frame.address : 0);
  }
  return hash;
}

std::string label_of(std::string_view object) {
  if (object == "anon_inode:[eventpoll]") return {};
  if (object.starts_with("anon_inode:")) object.remove_prefix(object.find(':') + 1);
  return std::string(object.starts_with('/') && !object.starts_with("/dev/") ? base_name(object) : object);
}

// Where the table knows no reason, the kernel's function is the best clue.
std::string sleeping_function(const Catalog& catalog, StackId stack) {
  for (const std::string_view function : kernel_functions(catalog, stack)) {
    if (!function.empty() && !is_wait_plumbing(function)) return std::string(plain_kernel_name(function));
  }
  return call_site(catalog, stack).call;
}

// A program that builds its locks on polling, as PostgreSQL does, queues at one call site.
std::uint64_t queue_of_poll(const Place& place) {
  if (place.site.in_kernel || place.site.functions.empty()) return 0;
  return hash_text(place.site.functions.front());
}

}  // namespace

Places::Places(const Catalog& catalog) : catalog_(catalog), futexes_(catalog), kernel_sites_(catalog) {
  for (std::uint8_t blank = 0; blank <= raw(Blank::cut); ++blank) intern({.blank = Blank{blank}});
  intern({.doing = Activity::running});
  intern({.doing = Activity::runnable, .held_up = true});
}

PlaceId Places::of_wait(const Wait& wait, bool with_request) {
  WaitKey key{wait.stack, wait.call, wait.state, with_request};
  const PlaceId id = find_wait(key);
  if (!places_[raw(id)].unsure || wait.waker.stack == StackId::none) return id;
  key.waker = wait.waker.stack;
  return find_wait(key);
}

PlaceId Places::find_wait(const WaitKey& key) {
  if (const auto known = by_wait_.find(key); known != by_wait_.end()) return known->second;
  return by_wait_[key] = intern(describe_wait(key));
}

PlaceId Places::of_waker(const Wait& wait) {
  const Waker& waker = wait.waker;
  if (waker.kind == Waker::Kind::unknown) {
    return blank_place(wait.open_end && wait.queued.empty() ? Blank::unfinished : Blank::no_waker);
  }
  const std::uint64_t key = std::uint64_t{raw(waker.stack)} << 8U | raw(waker.kind);
  if (const auto known = by_waker_.find(key); known != by_waker_.end()) return known->second;
  return by_waker_[key] = intern(describe_waker(waker));
}

Reason Places::find_reason(const WaitKey& key) const {
  if (key.state == TaskState::stopped || key.state == TaskState::traced) return {Activity::stopped};
  const std::vector<std::string_view> functions = kernel_functions(catalog_, key.stack);
  const bool nameless =
      std::all_of(functions.begin(), functions.end(), [](auto name) { return name.empty(); });
  const Call& call = catalog_.call(key.call);
  const Reason reason = !nameless ? reason_of(functions)
                        : call.syscall != NameId::none
                            ? reason_of_call(catalog_.name(call.syscall), catalog_.name(call.object))
                            : reason_of_library(library_functions(catalog_, key.stack));
  const bool unexplained = reason.doing == Activity::other && reason.object.empty();
  const bool idle = key.state == TaskState::idle || key.state == TaskState::parked;
  if (idle && (unexplained || reason.doing == Activity::disk)) return {Activity::other, "work", true};
  if (unexplained && key.with_request && key.state == TaskState::uninterruptible) return {Activity::disk};
  return reason;
}

Place Places::describe_wait(const WaitKey& key) {
  const Reason reason = find_reason(key);
  Place place{.doing = reason.doing,
              .object = std::string(catalog_.name(catalog_.call(key.call).object)),
              .stack = key.stack,
              .wants_work = reason.wants_work};
  // A fault or a stop inside a call is not a wait on that call's descriptor.
  if (place.object.empty() || place.doing == Activity::page_fault || place.doing == Activity::stopped) {
    place.object = reason.object;
  }
  place.label = label_of(place.object);

  const lock::KernelSite& kernel = kernel_sites_.of(key.stack);
  const bool unexplained = place.doing == Activity::other && reason.object.empty();
  if (place.doing == Activity::futex || (unexplained && futexes_.classify(key.stack, key.call) != nullptr)) {
    describe_futex(key, place);
  } else if (kernel.kind && place.doing != Activity::stopped) {
    const std::string caller(plain_kernel_name(catalog_.name(catalog_.frame(kernel.caller).function)));
    const std::string kind(lock::kind_name(*kernel.kind));
    place.doing = Activity::kernel_lock;
    place.wants_work = false;
    place.label = kernel.name.empty() ? kind : kernel.name;
    place.object = !kernel.name.empty() ? kernel.name : caller.empty() ? kind : kind + " in " + caller;
    place.site = call_site(catalog_, key.stack, kernel.caller);
    place.queue = hash_text(place.object);
  } else {
    place.site = call_site(catalog_, key.stack);
    if (unexplained && !place.site.in_kernel) place.site.call = sleeping_function(catalog_, key.stack);
    if (place.doing == Activity::poll) place.queue = queue_of_poll(place);
  }
  const bool stuck =
      place.doing == Activity::other && !place.wants_work && key.state == TaskState::uninterruptible;
  place.held_up =
      is_lock(place.doing) || is_storage(place.doing) || place.doing == Activity::stopped || stuck;
  return place;
}

void Places::describe_futex(const WaitKey& key, Place& place) {
  static const lock::FutexWait unknown;
  const lock::FutexWait* found = futexes_.classify(key.stack, key.call, key.waker);
  const lock::FutexWait& futex = found != nullptr ? *found : unknown;
  place.doing = lock::is_idle(futex.kind) || futex.maybe_signal ? Activity::condition
                : futex.kind == lock::Kind::futex               ? Activity::futex
                                                                : Activity::user_lock;
  place.object = futex.name;
  place.label = futex.named ? futex.name : "";
  if (!futex.named && !futex.runtime.empty() && futex.identity == lock::Identity::site) {
    place.label = futex.name.substr(0, futex.name.find(" in "));
  }
  place.unsure = futex.kind == lock::Kind::futex || futex.kind == lock::Kind::user_semaphore;
  place.site = call_site(catalog_, key.stack, futex.site);
  const Call& call = catalog_.call(key.call);
  if (futex.identity == lock::Identity::address && call.address != 0) {
    place.queue = hash_of(call.key_space, call.key_offset - futex.offset);
  } else if (place.doing == Activity::user_lock) {
    place.queue = hash_text(futex.name);
  }
}

Place Places::describe_waker(const Waker& waker) {
  const std::vector<std::string_view> functions = kernel_functions(catalog_, waker.stack);
  if (waker.kind == Waker::Kind::thread) {
    const bool by_futex = reason_of(functions).doing == Activity::futex;
    return {.doing = Activity::running,
            .stack = waker.stack,
            .site = call_site(catalog_, waker.stack,
                              by_futex ? futexes_.release_site(waker.stack) : FrameId::none)};
  }
  constexpr std::string_view names[] = {"", "timer", "disk", "network"};
  const Interrupt interrupt = interrupt_of(functions);
  return {.doing = Activity::interrupt,
          .object = std::string(names[raw(interrupt.source)]),
          .stack = interrupt.frames == 0 ? StackId::none : waker.stack,
          .source = interrupt.source,
          .foreign_frames =
              interrupt.frames == 0 ? 0 : catalog_.stack(waker.stack).frames.size() - interrupt.frames};
}

PlaceId Places::intern(Place place) {
  const std::uint64_t content = hash_of(place.doing, place.blank, place.held_up, place.wants_work,
                                        place.queue, hash_text(place.object), hash_names(catalog_, place));
  const auto [entry, added] =
      by_content_.try_emplace(content, PlaceId{static_cast<std::uint32_t>(places_.size())});
  if (added) places_.push_back(std::move(place));
  return entry->second;
}

}  // namespace tsuite::why
