// `record --last`: decides when the recent past is saved, and under what name.

#include <fmt/core.h>
#include <unistd.h>

#include "cli/record/record.hpp"
#include "common/base/text.hpp"
#include "common/recording/flight_recorder.hpp"
#include "why/watch/stall_watch.hpp"

namespace tsuite::cli {
namespace {

constexpr std::uint64_t default_memory = std::uint64_t{256} << 20U;

class Flight {
 public:
  Flight(RecordingInput& input, recording::Destination& destination, const RecordSettings& settings)
      : input_(input),
        destination_(destination),
        settings_(settings),
        recorder_(input.info(), input.session().catalog(), *settings.last,
                  settings.max_size.value_or(default_memory)),
        watch_(input.session().timeline(), {settings.over, settings.stall, *settings.last / 2}) {
    if (settings.watches_stalls()) input.session().timeline().add(watch_);
  }

  void run() {
    if (input_.session().live()) {
      inform(fmt::format("keeping the last {}; save it with: kill -USR2 {}", format_duration(*settings_.last),
                         getpid()));
    }
    for (auto events = input_.next(); !events.empty(); events = input_.next()) {
      recorder_.add(events);
      if (input_.take_request()) save_and_go_on(std::nullopt);
      if (stall_waits() && events.back().time >= quiet_until_) save_stall(events.back().time);
    }
    if (settings_.watches_stalls()) input_.session().timeline().finish();
    const bool ends_in_stall = stall_waits();
    // The calm after a stall must not take the stall's place.
    save(stalls_ > 0 && saves_ > 0 && !ends_in_stall, ends_in_stall ? announce_stall() : Cause());
  }

 private:
  using Cause = std::optional<Event>;

  bool stall_waits() const { return watch_.has_stall() && stalls_ < settings_.max_stalls; }

  /// Tells the user of the stall, and returns the event that tells the file.
  Cause announce_stall() {
    const why::StallWatch::Stall stall = watch_.take_stall();
    inform(stall.description);
    return stall.marker(input_.info());
  }

  void save_stall(Nanos now) {
    save_and_go_on(announce_stall());
    // Stalls come in bursts. One that comes sooner is saved later, and is still inside the window then.
    quiet_until_ = now + *settings_.last / 2;
    if (++stalls_ == settings_.max_stalls) inform("no more stalls will be saved; --max-stalls allows more");
  }

  /// What is in memory is worth keeping, as the disk may have room next time.
  void save_and_go_on(const Cause& cause) {
    try {
      save(false, cause);
    } catch (const Error& error) {
      destination_.abandon();
      inform(fmt::format("warning: {}; the flight recorder goes on", error.what()));
    }
  }

  /// The newest takes the name, and the one before moves to the next number; or, `beside`, the reverse.
  void save(bool beside, const Cause& cause) {
    std::uint64_t size = 0;
    destination_.begin();
    const auto sink = [&](std::string_view bytes) {
      destination_.write(bytes);
      size += bytes.size();
    };
    const recording::Contents contents = recorder_.save(sink, cause);
    const std::string suffix = saves_ == 0 ? ".old" : fmt::format(".{}", saves_);
    const std::string& name = destination_.name();
    if (beside) {
      destination_.publish_beside(suffix);
      inform(input_.describe(name + suffix, contents, size));
    } else {
      if (destination_.publish(suffix)) inform(fmt::format("the earlier {0} is now {0}{1}", name, suffix));
      inform(input_.describe(name, contents, size));
    }
    ++saves_;
  }

  RecordingInput& input_;
  recording::Destination& destination_;
  const RecordSettings& settings_;
  recording::FlightRecorder recorder_;
  why::StallWatch watch_;
  Nanos quiet_until_;
  std::int64_t stalls_ = 0;
  std::int64_t saves_ = 0;
};

}  // namespace

void record_flight(RecordingInput& input, recording::Destination& destination,
                   const RecordSettings& settings) {
  Flight(input, destination, settings).run();
}

}  // namespace tsuite::cli
