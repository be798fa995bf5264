// What becomes of the judge's evidence when dead threads are folded.
#include <utility>
#include <vector>

#include "common/timeline/folding.hpp"
#include "why/analysis/judge.hpp"

namespace tsuite::why {

// Evidence does not add up across processes: a thousand wrappers that each wait once for a child are no loop
// of a thousand. So a process that leaves is judged first, and only the verdicts are joined. Returns where
// each key went.
HashMap<WaitJudge::Key, WaitJudge::Key> WaitJudge::settle(const Folding& folding, Places& places) {
  HashMap<Key, Key> moves;
  std::vector<std::pair<Key, Evidence>> leaving;
  for (const auto& [key, evidence] : evidence_) {
    if (!folding.takes(evidence.waiter)) continue;
    const PlaceId place{static_cast<std::uint32_t>(key)};
    const Thread& heir = folding.heir_of(*evidence.waiter);
    if (heir.shown_pid()) continue;
    const Key inherited = moves[key] = key_of(heir, places.inherited(heir, place));
    leaving.emplace_back(inherited, evidence).second.settled = conclude(evidence, places_[place]);
  }
  for (const auto& [from, to] : moves) {
    broods_.erase(
        key_of(*evidence_.at(from).waiter, places_[PlaceId{static_cast<std::uint32_t>(from)}].like));
    evidence_.erase(from);
  }
  for (const auto& [key, part] : leaving) {
    Evidence& sum = evidence_[key];
    latest_at_.try_emplace(PlaceId{static_cast<std::uint32_t>(key)}, key);
    const Verdict verdict = part.settled.value_or(Verdict{});
    if (sum.settled && sum.settled->kind == verdict.kind) {
      sum.settled_lead += part.time;
      sum.settled->queued += verdict.queued;
      sum.settled->served += verdict.served;
    } else if (const Nanos lead = sum.settled_lead - part.time; sum.settled && lead >= 0_ns) {
      sum.settled_lead = lead;
    } else {
      sum = part;
      sum.settled_lead = 0_ns - lead;
    }
  }
  return moves;
}

void WaitJudge::fold(const Folding& folding, Places& places) {
  const HashMap<Key, Key> moves = settle(folding, places);
  const auto follow = [&](Key& key) {
    if (const auto move = moves.find(key); move != moves.end()) key = move->second;
  };
  for (auto entry = evidence_.begin(); entry != evidence_.end(); ++entry) {
    Evidence& evidence = entry.value();
    folding.redirect(evidence.waiter);
    folding.redirect(evidence.waker.value);
    follow(evidence.partner.value);
  }
  for (auto entry = latest_at_.begin(); entry != latest_at_.end(); ++entry) follow(entry.value());

  // The thread that was seen for longest speaks for its heir.
  const auto seen_for = [](const ThreadState& state) {
    return state.first_seen == Nanos::max() ? Nanos(-1) : state.last_seen - state.first_seen;
  };
  folding.merge(threads_, [&](ThreadState& heirs, ThreadState& state) {
    if (seen_for(state) > seen_for(heirs)) heirs = std::move(state);
  });
  for (ThreadState& state : threads_.all()) {
    folding.redirect(state.creator);
    folding.redirect(state.requester);
    for (Wakeup& sent : state.woke) {
      folding.redirect(sent.wakee);
      follow(sent.wakee_key);
    }
  }
}

}  // namespace tsuite::why
