// Gathers each service's time by stack over several periods, and writes it as pprof.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "monitor/groups.hpp"
#include "offcpu/stack_times.hpp"

namespace tsuite::monitor {

struct ServiceProfile {
  enum class Kind : std::uint8_t { on_cpu, off_cpu };
  Kind kind = Kind::on_cpu;
  std::string service;
  Labels labels;  // of its group
  Nanos begin;    // since 1970
  std::string pprof;
};

/// What a server takes of one profile. These are Pyroscope's defaults.
struct ProfileLimits {
  std::size_t samples = 16'000;
  std::size_t frames = 1000;
  std::size_t bytes = std::size_t{4} << 20U;  // before compression
};

class ServiceProfiles {
 public:
  /// What add() needs of the analysis.
  static constexpr offcpu::StackSettings analysis{.wall = true};

  ServiceProfiles(const Timeline& timeline, const Grouping& grouping, const ProfileLimits& limits = {})
      : timeline_(timeline), grouping_(grouping), limits_(limits) {}

  void add(const offcpu::StackTimes& times, Span window);
  /// The time that has been added since the last take().
  Nanos length() const { return window_ ? window_->length() : 0_ns; }
  /// Up to two for each group.
  std::vector<ServiceProfile> take();

 private:
  enum class Leaf : std::uint8_t { none, run_queue, preempted };
  using Key = std::tuple<NameId, StackId, Leaf>;  // the thread's name first
  using Weights = std::map<Key, Nanos>;
  using Ranking = std::vector<std::pair<Key, Nanos>>;
  struct Group {
    Nanos activity;
    Weights on_cpu;
    Weights off_cpu;
  };

  std::vector<std::pair<std::string, Group>> take_groups();
  std::string render_within_limits(const Weights& weights, const char* measure,
                                   const TraceSummary& trace) const;
  std::string render(const Ranking& ranking, std::size_t kept, const char* measure,
                     const TraceSummary& trace) const;

  const Timeline& timeline_;
  Grouping grouping_;
  ProfileLimits limits_;
  std::optional<Span> window_;
  std::map<std::string_view, Group> groups_;
};

}  // namespace tsuite::monitor
