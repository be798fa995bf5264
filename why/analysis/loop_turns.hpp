// The turns in which an event loop was blocked, and what its thread was doing in them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/timeline/timeline.hpp"
#include "why/analysis/blocked_loop.hpp"
#include "why/analysis/hot_functions.hpp"
#include "why/analysis/places.hpp"

namespace tsuite::why {

struct LongTurns : TurnTotals {
  SampleCounts samples;

  void add(const LongTurns& more);
};

struct WhyResult;

class LoopTurns {
 public:
  LoopTurns(const Timeline& timeline, const Places& places) : timeline_(timeline), places_(places) {}

  void on_event(const Event& event, const Thread* thread);
  void on_wait(const Wait& wait, PlaceId place);
  void on_gap(const Gap& gap);
  void on_window_end();
  void fold(const Folding& folding);

  /// Adds the thread's to the result.
  void report(const Thread& thread, const Participant& participant, WhyResult& result) const;

 private:
  /// A stretch off the CPU, or in a gap. What lies between two is running.
  struct Piece {
    Span blocked;
    Span queued;
    PlaceId place;
  };
  struct Turn {
    Span span;  // that the readings show
    Nanos first_reading;
  };
  struct Loop {
    Nanos known_from;  // the pieces and samples are complete since then
    std::vector<Piece> pieces;
    std::vector<std::pair<Nanos, StackId>> samples;
    Nanos sample_interval;  // 0 until it has had a sample
    std::optional<Turn> turn;
    std::map<std::string, LongTurns> sums;  // by call site; that of computing is empty
  };

  void add_part(Loop& loop, const RuntimePause& part);
  void add_piece(const Thread& thread, const Piece& piece);
  void make_room(Loop& loop, Nanos now);
  void close_turn(Loop& loop, Nanos next_turn);
  Nanos begin_of(const Loop& loop, const Turn& turn) const;
  std::pair<Nanos, bool> end_of(const Loop& loop, const Turn& turn, Nanos next_turn) const;
  void add_turn(Loop& loop, Span span, bool estimated);

  const Timeline& timeline_;
  const Places& places_;
  std::map<const Thread*, Loop> loops_;
};

}  // namespace tsuite::why
