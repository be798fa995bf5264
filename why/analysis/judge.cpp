#include "why/analysis/judge.hpp"

#include <algorithm>

#include "common/frames/name_hints.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t most_places_of_a_thread = 24;
/// A thread starves only if it is fed often. One that is woken now and then is a helper with little to do.
constexpr std::uint32_t least_feeds = 10;
constexpr Nanos longest_mean_starvation = 250_ms;
constexpr double most_rest_of_a_bottleneck = 0.03;
/// Of the window. A logger is fed often too, but has next to nothing to do.
constexpr double least_work_of_the_starved = 0.02;
constexpr int most_generations = 4;

bool is_open(const Place& place) { return !place.held_up && place.doing != Activity::sleep; }

bool is_on_futex(const Place& place) {
  return place.doing == Activity::condition || place.doing == Activity::futex ||
         place.doing == Activity::user_lock;
}

bool is_for_child(const Place& place) {
  return place.doing == Activity::child || place.lock == LockKind::join;
}

bool most_of(Nanos part, Nanos whole) { return ratio(part, whole) >= 0.6; }
bool nearly_all_of(Nanos part, Nanos whole) { return ratio(part, whole) >= 0.85; }

/// How many user frames, from the root, two stacks share.
std::size_t shared_depth(const Catalog& catalog, StackId one, StackId other) {
  const auto same = [&](FrameId a, FrameId b) {
    const Frame& first = catalog.frame(a);
    return first.space != Frame::Space::kernel && first.function == catalog.frame(b).function &&
           (first.function != NameId::none || a == b);
  };
  const std::span<const FrameId> frames = catalog.stack(one).frames;
  return static_cast<std::size_t>(std::ranges::mismatch(frames, catalog.stack(other).frames, same).in1 -
                                  frames.begin());
}

}  // namespace

WaitJudge::Key WaitJudge::key_of(const Thread& thread, PlaceId place) const {
  return std::uint64_t{static_cast<std::uint32_t>(thread.process())} << 32U |
         raw(places_[place].for_one_use ? places_[place].like : place);
}

bool WaitJudge::descends_from(const Thread& thread, const Thread& ancestor) const {
  const Thread* next = &thread;
  for (int generation = 0; generation < most_generations && next != nullptr; ++generation) {
    const ThreadState* state = threads_.find(*next);
    next = state != nullptr ? state->creator : nullptr;
    if (next != nullptr && next->process() == ancestor.process())
      return thread.process() != ancestor.process();
  }
  return false;
}

void WaitJudge::visit(ThreadState& state, PlaceId place) {
  const auto known = std::ranges::find(state.places, place, &Visits::place);
  if (known != state.places.end()) {
    ++known->count;
  } else if (state.places.size() < most_places_of_a_thread) {
    state.places.push_back({place, 1});
  } else {
    *std::ranges::min_element(state.places, {}, &Visits::count) = {place, 1};
  }
}

void WaitJudge::add(const Wait& wait, PlaceId id, const Thread* waker, PlaceId waker_place) {
  ThreadState& state = threads_[*wait.thread];
  state.first_seen = std::min(state.first_seen, wait.blocked.begin);
  state.last_seen = wait.queued.end;
  seen_ = {std::min(seen_.begin, wait.blocked.begin), std::max(seen_.end, wait.queued.end)};
  if (wait.newborn) {
    state.fresh = true;
    state.creator = waker;
    if (waker == nullptr) return;
    ThreadState& parent = threads_[*waker];
    parent.woke[parent.next_wakeup++ % parent.woke.size()] = {wait.thread, wait.queued.begin, waker_place};
    return;
  }
  const Place& place = places_[id];
  const Nanos length = wait.blocked.length();
  visit(state, id);
  // The last thread of a process waits for the kernel to take it apart, which says nothing of its work.
  if (state.exiting) return;
  if (place.doing == Activity::sleep) state.rested += length;
  if (!is_open(place)) return;

  const Key key = key_of(*wait.thread, id);
  Evidence& evidence = evidence_[key];
  if (evidence.waiter == nullptr) latest_at_[PlaceId{static_cast<std::uint32_t>(key)}] = key;
  if (state.last_open_run > 0_ns && wait.blocked.begin > state.last_open_run)
    evidence.worked += wait.blocked.begin - state.last_open_run;
  evidence.waiter = wait.thread;
  evidence.time += length;
  if (!wait.open_end || !wait.queued.empty()) evidence.ended += length;
  evidence.waited_first = evidence.waited_first || state.fresh;
  if (waker != nullptr) add_answer(wait, id, *waker, waker_place, evidence);

  state.fresh = false;
  state.last_open_end = wait.blocked.end;
  state.last_open_run = wait.queued.end;
  state.serves = state.serves || place.intent == Intent::work;
  if (place.intent != Intent::reply && !is_for_child(place)) {
    state.rested += length;
    state.last_idle_end = wait.blocked.end;
  }
  if (!is_on_futex(place)) {
    if (place.intent != Intent::reply) state.requester = waker;
    state.unanswered = 0_ns;
  } else if (state.requester != nullptr) {
    state.unanswered = (state.unanswered_key == key ? state.unanswered : 0_ns) + length;
    state.unanswered_key = key;
  }
}

void WaitJudge::add_answer(const Wait& wait, PlaceId id, const Thread& waker, PlaceId waker_place,
                           Evidence& evidence) {
  const Place& place = places_[id];
  const Span span = wait.blocked;
  const Nanos length = span.length();
  const ThreadState& own = threads_[*wait.thread];
  ThreadState& other = threads_[waker];
  evidence.answered += length;
  if (evidence.answers != 0 && evidence.waker.value != &waker) evidence.several_wakers = true;
  ++evidence.answers;
  evidence.waker.vote(&waker, length);
  evidence.waker_site.vote(waker_place, length);

  const auto ask = std::ranges::find_if(own.woke, [&](const Wakeup& sent) {
    const bool elsewhere = waker.pid != Tid::none && waker.pid != wait.thread->pid;
    return sent.wakee != nullptr && sent.time >= own.last_open_end && sent.time < span.end &&
           (sent.wakee == &waker || (elsewhere && sent.wakee->pid == waker.pid));
  });
  if (ask != own.woke.end()) {
    evidence.asked += length;
    ++evidence.asks;
    evidence.partner.vote(ask->wakee_key, length);
    evidence.ask_site = ask->site;
  }
  if (!is_on_futex(place) && !other.serves && descends_from(waker, *wait.thread)) {
    evidence.by_child += length;
    Brood& brood = broods_[key_of(*wait.thread, place.like)];
    if (other.first_seen >= brood.last_answer) brood = {brood.size + 1, span.end};
  }
  const bool peer = is_on_futex(place) && std::ranges::any_of(other.places, [&](const Visits& visits) {
                      const Place& there = places_[visits.place];
                      return is_on_futex(there) && place.queue != 0 && there.queue == place.queue;
                    });
  if (peer) {
    evidence.by_peers += length;
    evidence.served += span.end - std::min(span.end, std::max(other.last_open_end, other.first_seen));
  } else if (other.last_idle_end < span.begin) {
    evidence.queued += span.clamp(other.last_delivery) - span.begin;
  }
  if (other.requester == wait.thread && !is_on_futex(place)) {
    if (const auto inner = evidence_.find(other.unanswered_key); inner != evidence_.end())
      inner.value().in_request += other.unanswered;
    other.unanswered = 0_ns;
    other.requester = nullptr;
  }

  other.last_delivery = std::max(other.last_delivery, span.end);
  other.fresh = false;
  other.woke[other.next_wakeup++ % other.woke.size()] = {wait.thread, span.end, waker_place,
                                                         key_of(*wait.thread, id)};
  visit(other, waker_place);
}

Verdict WaitJudge::verdict(const Thread* thread, PlaceId id) const {
  const Place& place = places_[id];
  if (place.held_up) return {Verdict::Kind::certain};
  if (place.doing == Activity::sleep) return {Verdict::Kind::rest};
  auto found = thread != nullptr ? evidence_.find(key_of(*thread, id)) : evidence_.end();
  if (const auto latest = latest_at_.find(place.for_one_use ? place.like : id);
      found == evidence_.end() && latest != latest_at_.end())
    found = evidence_.find(latest->second);
  if (found == evidence_.end() || place.wants_work || place.intent == Intent::work)
    return {Verdict::Kind::work};

  return conclude(found->second, place);
}

Verdict WaitJudge::conclude(const Evidence& evidence, const Place& place) const {
  if (evidence.settled) return *evidence.settled;
  Verdict verdict = is_for_child(place) ? weigh_child(evidence, place) : weigh(evidence, place);
  if (verdict.kind == Verdict::Kind::pool) {
    verdict.queued = evidence.time;
    verdict.served = evidence.served;
  } else if (verdict.kind == Verdict::Kind::reply && ratio(evidence.queued, evidence.time) >= 0.25 &&
             (evidence.several_wakers || is_on_futex(place))) {
    verdict = {Verdict::Kind::pool, verdict.unsure, evidence.queued, evidence.time - evidence.queued};
  }
  return verdict;
}

Verdict WaitJudge::weigh(const Evidence& evidence, const Place& place) const {
  if (place.intent == Intent::lock) return {Verdict::Kind::lock};
  if (place.intent == Intent::room) return {Verdict::Kind::room};
  if (place.intent == Intent::reply && !is_on_futex(place)) return {Verdict::Kind::reply};
  // As with popen(), where each child has a pipe of its own.
  if (const auto brood = broods_.find(key_of(*evidence.waiter, place.like));
      brood != broods_.end() && brood->second.size >= 2 && most_of(evidence.by_child, evidence.time))
    return weigh_child(evidence, place);
  const bool on_socket = place.doing == Activity::network && place.hint != Intent::work &&
                         most_of(evidence.ended, evidence.time);
  if (on_socket && !most_of(evidence.asked, evidence.time))
    return {place.hint == Intent::reply ? Verdict::Kind::reply : Verdict::Kind::unclear, true};
  if (place.lock == LockKind::park || place.doing == Activity::other) return {Verdict::Kind::work};
  // What no thread ends is a timer, or a thread that is kept in reserve; or else a pool that has leaked.
  if (ratio(evidence.answered, evidence.time) < 0.5)
    return {place.hint == Intent::resource && is_on_futex(place) ? Verdict::Kind::unclear
                                                                 : Verdict::Kind::work};

  const Intent hint = suggested(evidence, place);
  if (place.lock == LockKind::barrier) return {Verdict::Kind::starved};
  if (hint == Intent::lock && is_on_futex(place)) return {Verdict::Kind::lock};
  // Threads take turns at a resource, whereas work goes one way.
  if (nearly_all_of(evidence.by_peers, evidence.answered) && hint != Intent::work && hint != Intent::reply) {
    const bool python_lock = place.lock == LockKind::user_semaphore && place.doing == Activity::condition;
    return {python_lock || place.doing == Activity::futex ? Verdict::Kind::lock : Verdict::Kind::pool,
            hint == Intent::unknown};
  }
  if (most_of(evidence.in_request, evidence.time))
    return {place.doing == Activity::condition ? Verdict::Kind::reply : Verdict::Kind::lock, true};
  if (const Verdict hinted = weigh_hint(evidence, place, hint); hinted.held_up()) return hinted;
  const bool exchanges = hint != Intent::work && most_of(evidence.asked, evidence.answered);
  return weigh_feeding(evidence, place,
                       exchanges ? weigh_exchange(evidence, place) : Verdict{Verdict::Kind::work});
}

Verdict WaitJudge::weigh_hint(const Evidence& evidence, const Place& place, Intent hint) const {
  // One long wait is a program's wait for its own end.
  if (evidence.answers < 2 || evidence.time / evidence.answers >= seen_.length() / 3)
    return {Verdict::Kind::work};
  if (hint == Intent::room) return {Verdict::Kind::room};
  // A server that is busy needs no waking, so a request to it leaves no wakeup.
  const bool in_line = ratio(evidence.queued, evidence.time) >= 0.25;
  const bool asked = in_line || ratio(evidence.asked, evidence.answered) >= 0.25;
  if (hint == Intent::reply && asked) return {Verdict::Kind::reply};
  if (hint == Intent::reply && (place.intent == Intent::reply || place.hint == Intent::reply))
    return {Verdict::Kind::reply, place.intent != Intent::reply};
  const bool by_busy_workers = is_on_futex(place) && in_line && !names_a_worker(place.site.functions) &&
                               names_a_worker(places_[evidence.waker_site.value].site.functions);
  return hint == Intent::unknown && by_busy_workers ? Verdict{Verdict::Kind::reply, true}
                                                    : Verdict{Verdict::Kind::work};
}

Verdict WaitJudge::weigh_feeding(const Evidence& evidence, const Place& place, Verdict otherwise) const {
  const bool fed_by_the_busy = evidence.answers >= least_feeds &&
                               evidence.time / evidence.answers <= longest_mean_starvation &&
                               nearly_all_of(evidence.answered, evidence.time) &&
                               rest_share(evidence.waker.value) < most_rest_of_a_bottleneck;
  if (otherwise.held_up() || !fed_by_the_busy || names_a_logger(place.site.functions)) return otherwise;
  return ratio(evidence.worked, seen_.length()) >= least_work_of_the_starved ? Verdict{Verdict::Kind::starved}
                                                                             : otherwise;
}

// A wrapper waits once for its one child, and a main thread for its workers' end. A supervisor waits for
// servers, and for children that it did not just start.
Verdict WaitJudge::weigh_child(const Evidence& evidence, const Place& place) const {
  const bool repeated = place.lock == LockKind::join
                            ? evidence.asks >= 3
                            : ratio(evidence.by_child, evidence.answered) >= 0.4 &&
                                  (evidence.answers >= 2 || place.doing != Activity::child);
  if (!repeated || !most_of(evidence.answered, evidence.time)) return {Verdict::Kind::work};
  const bool pauses =
      is_shell(catalog_.name(evidence.waiter->comm)) && rest_share(evidence.waker.value) > 0.5;
  return {pauses ? Verdict::Kind::rest : Verdict::Kind::child};
}

// A client wakes its server and sleeps, and so does a server that has replied. Each test looks for a
// difference between the two ends.
Verdict WaitJudge::weigh_exchange(const Evidence& evidence, const Place& place) const {
  const auto found = evidence_.find(evidence.partner.value);
  if (found == evidence_.end() || evidence.asks < 2)
    return {place.doing == Activity::network ? Verdict::Kind::unclear : Verdict::Kind::work};
  const Evidence& other = found->second;
  const Place& there = places_[PlaceId{static_cast<std::uint32_t>(evidence.partner.value)}];
  if (there.code == place.code && is_on_futex(place)) return {Verdict::Kind::work};

  const Intent its_intent = there.wants_work ? Intent::work : suggested(other, there);
  if (its_intent == Intent::work) return {Verdict::Kind::reply};
  if (its_intent != Intent::unknown) return {Verdict::Kind::work};
  const auto decide = [](bool this_end, bool that_end) -> std::optional<Verdict> {
    if (this_end == that_end) return std::nullopt;
    return Verdict{this_end ? Verdict::Kind::reply : Verdict::Kind::work};
  };
  if (const auto by_depth = decide(waits_below_its_loop(evidence, place), waits_below_its_loop(other, there)))
    return *by_depth;
  if (const auto by_start = decide(other.waited_first, evidence.waited_first)) return *by_start;
  // A server of several clients is not woken by the one that it has just answered.
  if (other.several_wakers && !evidence.several_wakers && !most_of(other.asked, other.answered))
    return {Verdict::Kind::reply, true};
  return {evidence.several_wakers && !other.several_wakers ? Verdict::Kind::work : Verdict::Kind::unclear};
}

Intent WaitJudge::suggested(const Evidence& evidence, const Place& place) const {
  if (place.intent != Intent::unknown) return place.intent;
  return place.hint != Intent::unknown ? place.hint : places_[evidence.waker_site.value].hint;
}

// A request is sent and awaited inside one function, which the thread's loop calls. A server's reply and its
// next wait have only the loop in common.
bool WaitJudge::waits_below_its_loop(const Evidence& evidence, const Place& place) const {
  const auto is_whole = [&](StackId stack) {
    return stack != StackId::none && catalog_.stack(stack).quality != Stack::Quality::truncated;
  };
  const StackId ask = places_[evidence.ask_site].stack;
  if (!is_whole(place.stack) || !is_whole(ask)) return false;
  const std::size_t depth = shared_depth(catalog_, place.stack, ask);
  const std::vector<Visits>& places = threads_.find(*evidence.waiter)->places;
  std::uint64_t most = 0;
  for (const Visits& visits : places) most = std::max(most, visits.count);
  return std::ranges::any_of(places, [&](const Visits& visits) {
    const StackId stack = places_[visits.place].stack;
    return visits.count >= std::max<std::uint64_t>(2, most / 8) && is_whole(stack) &&
           shared_depth(catalog_, place.stack, stack) < depth;
  });
}

double WaitJudge::rest_share(const Thread* thread) const {
  const ThreadState* state = thread != nullptr ? threads_.find(*thread) : nullptr;
  if (state == nullptr) return 1;
  return state->rested == 0_ns
             ? 0
             : ratio(state->rested, std::max(state->last_seen, state->last_delivery) - state->first_seen);
}

}  // namespace tsuite::why
