// The hottest functions against time.
#pragma once

#include <optional>
#include <vector>

#include "oncpu/profile/functions.hpp"
#include "oncpu/profile/samples.hpp"

namespace tsuite::oncpu {

/// A stretch in which a function was far hotter than in the rest of the window.
struct Burst {
  Span span;
  Amount self;
};

struct HeatRow {
  Function function;
  Amount self;
  std::vector<Amount> cells;  // one for each column
  std::optional<Burst> burst;
};

struct HeatMap {
  static constexpr std::size_t most_columns = 60;

  Nanos begin;  // of the first column: a multiple of `step`, so that the times are round
  Nanos step;
  std::size_t columns = 0;
  std::vector<HeatRow> rows;  // hottest first

  /// When a column begins.
  Nanos edge(std::size_t column) const { return begin + step * static_cast<std::int64_t>(column); }
};

/// Its memory does not grow with the trace: the bins widen as time goes on.
class HeatCollector : public Observer {
 public:
  HeatCollector(const Timeline& timeline, Side side)
      : timeline_(timeline), scope_(timeline, side), functions_(timeline.catalog()) {}

  void on_event(const Event& event, const Thread* thread) override;
  /// `samples` is the same trace's profile: it settles the counter and the totals. Beyond the `hottest`
  /// functions, as many again get a row for having a burst.
  HeatMap result(const Samples& samples, std::size_t hottest) const;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  struct Key {
    std::int64_t bin;
    SampleOwner owner;
    FunctionTable::Index function;
    NameId counter;

    bool operator==(const Key&) const = default;
    std::size_t hash() const { return hash_of(bin, owner.hash(), function, counter); }
  };

  void widen_bins();
  HeatMap empty_map(const Samples& samples) const;

  const Timeline& timeline_;
  SampleScope scope_;
  FunctionTable functions_;
  HashMap<Key, SampleSum> counts_;
  Nanos bin_width_ = 10_us;
};

}  // namespace tsuite::oncpu
