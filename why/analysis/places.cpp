#include "why/analysis/places.hpp"

#include <algorithm>
#include <functional>

#include "common/base/strings.hpp"
#include "common/frames/java_names.hpp"
#include "common/frames/name_hints.hpp"
#include "why/analysis/pauses.hpp"

namespace tsuite::why {
namespace {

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

// A program that builds its locks on polling, as PostgreSQL does, queues at one call site.
std::uint64_t queue_of_poll(const Place& place) {
  if (place.site.in_kernel || place.site.functions.empty()) return 0;
  return hash_text(place.site.functions.front());
}

/// It is the program's to use as it likes, as one of the C library's is.
bool is_python_condition(const LockWait& lock) {
  return lock.runtime == "CPython" && lock.kind == LockKind::condition;
}

void describe_lock(const LockWait& lock, const Call& call, Place& place) {
  place.object = lock.name;
  place.lock = lock.kind;
  place.step = lock.step;
  // A name made from the call site would repeat it, so only its first part is shown, if that says anything.
  const bool says_kind =
      is_kernel(lock.kind) || (!lock.runtime.empty() && lock.identity == LockIdentity::site);
  place.label = lock.named ? lock.name : says_kind ? lock.name.substr(0, lock.name.find(" in ")) : "";
  if (!is_kernel(lock.kind) && lock.identity == LockIdentity::address && call.address != 0) {
    place.queue = hash_of(call.key_space, call.key_offset - lock.offset);
    place.of_one_process = call.key_space >> 63U == 0;
  } else if (is_lock(place.doing) || is_python_condition(lock)) {
    place.queue = hash_text(lock.name);
  }
}

/// A thread that is exiting has no work left to be kept from.
Place for_exit(Place place) {
  place.held_up = false;
  place.intent = Intent::work;
  return place;
}

}  // namespace

Places::Places(const Catalog& catalog) : catalog_(catalog), classifier_(catalog) {
  for (std::uint8_t unexplained = 0; unexplained <= raw(Unexplained::cut); ++unexplained)
    intern({.unexplained = Unexplained{unexplained}});
  intern({.doing = Activity::running});
  intern({.doing = Activity::runnable, .held_up = true});
}

PlaceId Places::of_wait(const Wait& wait, RequestMatch request) {
  WaitKey key{wait.stack, wait.call, wait.state, request};
  const PlaceId id = find_wait(key);
  if (!places_[raw(id)].unsure || wait.waker.stack == StackId::none) return id;
  key.waker = wait.waker.stack;
  return find_wait(key);
}

PlaceId Places::on_socket(PlaceId place, Intent intent, NameId peer) {
  if (intent == Intent::unknown && peer == NameId::none) return place;
  const auto [entry, added] = by_socket_.try_emplace(hash_of(place, intent, peer));
  if (added) {
    Place known = places_[raw(place)];
    if (known.intent == Intent::unknown) known.intent = intent;
    known.peer = peer;
    entry.value() = intern(std::move(known));
  }
  return entry->second;
}

PlaceId Places::in_exit(PlaceId place) { return intern(for_exit(places_[raw(place)])); }

PlaceId Places::inherited(const Thread& heir, PlaceId place) {
  const Place& own = places_[raw(place)];
  if (heir.folded == 0 || heir.shown_pid() || !(own.of_one_process || own.object.starts_with("pipe:[")))
    return place;
  if (const auto known = by_heir_.find(place); known != by_heir_.end()) return known->second;
  Place shared = own;
  if (own.of_one_process) {
    shared.of_one_process = false;
    shared.queue = is_lock(shared.doing) ? hash_text(shared.object) : 0;
  } else {
    shared.object = shared.label = "pipe:[*]";
  }
  return by_heir_[place] = intern(std::move(shared));
}

PlaceId Places::find_wait(const WaitKey& key) {
  if (const auto known = by_wait_.find(key); known != by_wait_.end()) return known->second;
  return by_wait_[key] = intern(describe_wait(key));
}

PlaceId Places::of_waker(const Wait& wait) {
  const Waker& waker = wait.waker;
  if (waker.kind == Waker::Kind::unknown) {
    return unexplained_place(wait.open_end && wait.queued.empty() ? Unexplained::unfinished
                                                                  : Unexplained::no_waker);
  }
  return find_waker(waker);
}

PlaceId Places::of_sender(StackId stack) { return find_waker({.kind = Waker::Kind::thread, .stack = stack}); }

PlaceId Places::find_waker(const Waker& waker) {
  const std::uint64_t key = std::uint64_t{raw(waker.stack)} << 8U | raw(waker.kind);
  if (const auto known = by_waker_.find(key); known != by_waker_.end()) return known->second;
  return by_waker_[key] = intern(describe_waker(waker));
}

Place Places::describe_wait(const WaitKey& key) {
  const WaitMeaning& wait = classifier_.classify(key.stack, key.call, key.state, key.waker);
  const Call& call = catalog_.call(key.call);
  const bool on_disk =
      (wait.unexplained() && key.request != RequestMatch::none && key.state == TaskState::uninterruptible) ||
      (key.request == RequestMatch::own && classifier_.passes_through(key.stack, trait::reaps_io));
  Place place{.doing = on_disk ? Activity::disk : wait.activity,
              .stack = key.stack,
              .site = classifier_.call_site(key.stack, on_disk ? WaitMeaning{Activity::disk} : wait),
              .intent = classifier_.intent(key.stack),
              .wants_work = wait.wants_work,
              .unsure = wait.depends_on_waker()};
  place.for_work = place.intent == Intent::work;
  if (wait.lock) {
    describe_lock(*wait.lock, call, place);
  } else {
    place.object = wait.object_in(call, catalog_);
    place.label = label_of(place.object);
    if (place.doing == Activity::poll) place.queue = queue_of_poll(place);
  }
  const bool stuck =
      place.doing == Activity::other && !place.wants_work && key.state == TaskState::uninterruptible;
  // A plain semaphore serves as a lock and as a signal alike.
  const bool system_v =
      place.doing == Activity::user_lock && classifier_.passes_through(key.stack, trait::counts);
  if (system_v) place.queue = hash_names(catalog_, place);
  const bool maybe_signal =
      system_v || (place.lock == LockKind::user_semaphore &&
                   (wait.lock->runtime.empty() || wait.lock->runtime == hotspot_runtime));
  place.for_one_use = place.doing == Activity::condition && place.label.empty() && wait.lock &&
                      wait.lock->runtime.empty() && !place.site.in_kernel &&
                      catalog_.stack(key.stack).quality != Stack::Quality::truncated;
  place.held_up = (is_lock(place.doing) && !maybe_signal) || is_storage(place.doing) ||
                  place.doing == Activity::stopped || stuck || is_pause(place);
  if (!place.site.in_kernel && (!wait.lock || wait.lock->runtime.empty() || is_python_condition(*wait.lock)))
    place.hint = hint_of_waiter(place.site.functions);
  if (classifier_.passes_through(key.stack, trait::exits)) return for_exit(std::move(place));
  return place;
}

Place Places::describe_waker(const Waker& waker) {
  if (waker.kind == Waker::Kind::thread) {
    Place place{
        .doing = Activity::running, .stack = waker.stack, .site = classifier_.waker_site(waker.stack)};
    if (!place.site.in_kernel) place.hint = hint_of_waker(place.site.functions);
    return place;
  }
  constexpr std::string_view names[] = {"", "timer", "disk", "network"};
  const InterruptFrames own = classifier_.interrupt_frames(waker.stack);
  return {.doing = Activity::interrupt,
          .object = std::string(names[raw(own.source)]),
          .stack = own.count == 0 ? StackId::none : waker.stack,
          .source = own.source,
          .foreign_frames = own.count == 0 ? 0 : catalog_.stack(waker.stack).frames.size() - own.count};
}

PlaceId Places::intern(Place place) {
  place.code = hash_names(catalog_, place);
  const std::uint64_t content =
      hash_of(place.doing, place.unexplained, place.held_up, place.wants_work, place.intent, place.peer,
              place.queue, hash_text(place.object), place.code);
  const auto [entry, added] =
      by_content_.try_emplace(content, PlaceId{static_cast<std::uint32_t>(places_.size())});
  if (!added) return entry->second;
  place.like =
      by_code_.try_emplace(hash_of(place.doing, place.intent, place.code), entry->second).first->second;
  places_.push_back(std::move(place));
  return entry->second;
}

}  // namespace tsuite::why
