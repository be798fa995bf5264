#include "why/analysis/loop_turns.hpp"

#include <algorithm>

#include "common/event/loop_turn.hpp"
#include "common/timeline/folding.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::why {
namespace {

/// A turn that computes or sleeps for this long has blocked the loop. Time on the run queue does not count.
constexpr Nanos long_turn = 50_ms;
/// A little more than the time between two readings.
constexpr Nanos most_unseen = 25_ms;
/// A poll that ends this soon after a reading's time may have ended before the thread was looked at.
constexpr Nanos reading_time = 1_ms;
constexpr std::size_t most_kept = 16'384;
constexpr std::size_t most_sites = 64;
constexpr PlaceId gap_place = unexplained_place(Unexplained::gap);

std::string site_of(const Place& place) {
  const std::vector<std::string>& functions = place.site.functions;
  return (functions.empty() ? "" : functions.front()) + " " + place.site.call;
}

/// Empty unless most of the samples are in one call from the application to a library.
std::string usual_call(const Catalog& catalog, const SampleCounts& samples) {
  WaitClassifier classifier(catalog);
  std::map<std::string, std::uint64_t> calls;
  std::uint64_t all = 0;
  for (const auto& [stack, count] : samples) {
    calls[classifier.call_site(stack, {Activity::running}).call] += count;
    all += count;
  }
  const auto usual = std::ranges::find_if(calls, [&](const auto& call) { return call.second * 2 > all; });
  return usual == calls.end() ? "" : usual->first;
}

}  // namespace

void LongTurns::add(const LongTurns& more) {
  if (more.longest > longest) place = more.place;
  count += more.count;
  time += more.time;
  longest = std::max(longest, more.longest);
  runnable += more.runnable;
  estimated = estimated || more.estimated;
  at_place += more.at_place;
  for (const auto& [stack, times] : more.samples) samples[stack] += times;
}

void LoopTurns::on_event(const Event& event, const Thread* thread) {
  if (const RuntimePause* part = as_loop_turn(event, timeline_.catalog())) {
    // Its other threads may keep a process's memory, and so its loop, after the loop's own has gone.
    if (const Thread* owner = timeline_.find(event.tid); owner != nullptr && !owner->dead)
      add_part(loops_.try_emplace(owner, Loop{.known_from = event.time}).first->second, *part);
  } else if (const auto loop = loops_.find(thread); loop != loops_.end() && is_time_sample(event)) {
    make_room(loop->second, event.time);
    loop->second.samples.emplace_back(event.time, event.stack);
    loop->second.sample_interval = event.as<CpuSample>()->weight;
  }
}

void LoopTurns::add_part(Loop& loop, const RuntimePause& part) {
  if (part.span.empty()) return;
  if (loop.turn && part.pauses == 0 && part.span.begin == loop.turn->span.end) {
    loop.turn->span.end = part.span.end;
    return;
  }
  close_turn(loop, part.span.begin);
  loop.turn = {part.span, part.span.end};
  std::erase_if(loop.pieces, [&](const Piece& piece) { return piece.queued.end <= part.span.begin; });
  std::erase_if(loop.samples, [&](const auto& sample) { return sample.first < part.span.begin; });
}

void LoopTurns::on_wait(const Wait& wait, PlaceId place) {
  add_piece(*wait.thread, {wait.blocked, wait.queued, place});
}

void LoopTurns::on_gap(const Gap& gap) {
  add_piece(*gap.thread, {gap.span, {gap.span.end, gap.span.end}, gap_place});
}

void LoopTurns::add_piece(const Thread& thread, const Piece& piece) {
  const auto loop = loops_.find(&thread);
  if (loop == loops_.end()) return;
  make_room(loop->second, piece.blocked.begin);
  loop->second.pieces.push_back(piece);
}

/// A turn that goes on after this counts as another.
void LoopTurns::make_room(Loop& loop, Nanos now) {
  if (loop.pieces.size() + loop.samples.size() < most_kept) return;
  close_turn(loop, Nanos::max());
  loop.pieces.clear();
  loop.samples.clear();
  loop.known_from = std::max(loop.known_from, now);
}

/// The loop's clock stands still while it waits for events, so a turn seems to begin before that wait.
Nanos LoopTurns::begin_of(const Loop& loop, const Turn& turn) const {
  Nanos begin = std::max(turn.span.begin, loop.known_from);
  for (const Piece& piece : loop.pieces) {
    const Place& place = places_[piece.place];
    const bool may_be_rest =
        place.doing == Activity::poll || (place.doing == Activity::other && place.stack == StackId::none);
    if (may_be_rest && piece.blocked.end <= turn.first_reading + reading_time)
      begin = std::max(begin, piece.queued.end);
  }
  return begin;
}

/// It lies between the turn's last reading and the next. The second is whether nothing shows where.
std::pair<Nanos, bool> LoopTurns::end_of(const Loop& loop, const Turn& turn, Nanos next_turn) const {
  Nanos sure = turn.span.end;
  Nanos likely = std::min(next_turn, timeline_.window().end);
  Nanos runnable;
  for (const Piece& piece : loop.pieces) {
    if (piece.queued.end <= sure || piece.blocked.begin >= likely) continue;
    if (piece.blocked.begin < turn.span.end) {
      sure = piece.queued.end;
    } else if (places_[piece.place].doing == Activity::poll) {
      likely = piece.blocked.begin;
    } else {
      runnable += piece.queued.length();
    }
  }
  if (likely - sure - runnable <= most_unseen) return {likely, false};
  return {sure, true};
}

void LoopTurns::close_turn(Loop& loop, Nanos next_turn) {
  const std::optional<Turn> turn = std::exchange(loop.turn, std::nullopt);
  if (!turn) return;
  const auto [end, estimated] = end_of(loop, *turn, next_turn);
  const Nanos begin = begin_of(loop, *turn);
  const bool found_late = begin == loop.known_from && begin > timeline_.window().begin + most_unseen;
  if (begin < end) add_turn(loop, Span{begin, end}.within(timeline_.window()), estimated || found_late);
}

void LoopTurns::add_turn(Loop& loop, Span span, bool estimated) {
  LongTurns turn{{.count = 1, .time = span.length(), .estimated = estimated}};
  Nanos running = turn.time;
  std::int64_t stretches = 1;  // on a CPU
  std::map<std::string, std::pair<Nanos, PlaceId>> waits;
  for (const Piece& piece : loop.pieces) {
    const Nanos blocked = piece.blocked.within(span).length();
    const Nanos queued = piece.queued.within(span).length();
    running -= blocked + queued;
    stretches += blocked + queued > 0_ns ? 1 : 0;
    turn.runnable += queued;
    const Place& place = places_[piece.place];
    if (blocked == 0_ns) continue;
    // A stopped process has a finding of its own, and one that is ending has no events to miss.
    if (piece.place == gap_place || place.for_work || place.doing == Activity::stopped) {
      turn.time -= blocked;
    } else {
      waits.try_emplace(site_of(place), 0_ns, piece.place).first->second.first += blocked;
    }
  }
  // A thread seems to run while a hypervisor has its CPU, but then it gives no samples.
  const std::int64_t samples =
      std::ranges::count_if(loop.samples, [&](const auto& sample) { return span.contains(sample.first); });
  if (const Nanos most = loop.sample_interval * (samples + stretches); most > 0_ns && most * 2 < running)
    turn.time -= std::exchange(running, most) - most;
  if (turn.time - turn.runnable < long_turn) return;
  turn.longest = turn.time;
  turn.at_place = running;
  std::string site;
  for (const auto& [name, wait] : waits) {
    if (wait.first <= turn.at_place) continue;
    site = name;
    std::tie(turn.at_place, turn.place) = wait;
  }
  for (const auto& [time, stack] : loop.samples) {
    if (site.empty() && span.contains(time)) ++turn.samples[stack];
  }
  if (loop.sums.size() < most_sites || loop.sums.contains(site)) loop.sums[site].add(turn);
}

void LoopTurns::on_window_end() {
  for (auto& [thread, loop] : loops_)
    close_turn(loop, thread->dead && loop.turn ? loop.turn->span.end : Nanos::max());
}

void LoopTurns::fold(const Folding& folding) {
  for (const Thread* thread : folding.threads()) {
    auto dead = loops_.extract(thread);
    if (dead.empty()) continue;
    Loop& loop = dead.mapped();
    if (loop.turn) close_turn(loop, loop.turn->span.end);
    for (const auto& [site, turns] : loop.sums) loops_[&folding.heir_of(*thread)].sums[site].add(turns);
  }
}

void LoopTurns::report(const Thread& thread, const Participant& participant, WhyResult& result) const {
  const auto loop = loops_.find(&thread);
  if (loop == loops_.end()) return;
  for (const auto& [site, turns] : loop->second.sums) {
    Participant& culprit =
        result.participants.emplace_back(Participant{.name = participant.name, .selected = true});
    culprit.hottest = SampleReader(timeline_.catalog()).hottest(turns.samples);
    result.blocked_loops.push_back(
        {&participant, turns, &culprit, usual_call(timeline_.catalog(), turns.samples)});
  }
}

}  // namespace tsuite::why
