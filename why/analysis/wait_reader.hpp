// Says of each wait where it was, who ended it, and whether it was a hold-up.
#pragma once

#include "why/analysis/disk_waits.hpp"
#include "why/analysis/history.hpp"
#include "why/analysis/judge.hpp"
#include "why/analysis/sockets.hpp"

namespace tsuite::why {

struct WaitReader {
  struct Reading {
    PlaceId place;
    Link waker;
    bool interrupted = false;  // see WaitClassifier::only_interrupts()
  };

  explicit WaitReader(const Timeline& timeline)
      : places(timeline.catalog()),
        disks(timeline.catalog()),
        sockets(timeline),
        judge(timeline.catalog(), places) {}

  void on_event(const Event& event, const Thread* thread) {
    if (event.as<Exit>() != nullptr && thread != nullptr) judge.begin_exit(*thread);
    disks.on_event(event, thread);
    sockets.on_event(event, thread);
  }

  void fold(const Folding& folding) {
    disks.fold(folding);
    sockets.fold(folding);
    judge.fold(folding, places);
  }

  /// Call it once for every wait.
  Reading read(const Wait& wait) {
    const RequestMatch request = disks.match(wait);
    if (wait.blocked.empty() && !wait.newborn) return {runnable_place};
    Reading reading{runnable_place, {wait.waker.thread, places.of_waker(wait)}};
    if (!wait.blocked.empty()) {
      reading.place = places.of_wait(wait, request);
      const Sockets::Exchange exchange = sockets.exchange(wait, places[reading.place]);
      reading.place = places.on_socket(reading.place, exchange.intent, exchange.peer);
      if (judge.is_exiting(*wait.thread)) reading.place = places.in_exit(reading.place);
      if (exchange.sender != nullptr) reading.waker = {exchange.sender, places.of_sender(wait.waker.stack)};
      if (request != RequestMatch::none && is_storage(places[reading.place].doing))
        disks.charge(*wait.thread, reading.place);
    }
    reading.interrupted = places.was_interrupted(wait, reading.place);
    judge.add(wait, reading.place, reading.interrupted ? nullptr : reading.waker.thread, reading.waker.place);
    return reading;
  }

  /// The part of a wait that was a hold-up, on the evidence so far. This is what a stall is, everywhere.
  Span hold_up(const Wait& wait, PlaceId place) const {
    return !wait.blocked.empty() && judge.verdict(wait.thread, place).held_up() ? wait.whole() : wait.queued;
  }

  Places places;
  DiskWaits disks;
  Sockets sockets;
  WaitJudge judge;
};

}  // namespace tsuite::why
