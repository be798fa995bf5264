#include "cli/record/record.hpp"

#include <fmt/core.h>

#include "cli/record/input.hpp"
#include "common/base/text.hpp"

namespace tsuite::cli {
namespace {

/// With the capture's own delay, this is what a killed recorder loses.
constexpr Nanos flush_interval = 400_ms;

void publish(recording::Destination& destination) {
  if (destination.publish()) inform(fmt::format("the earlier {0} is now {0}.old", destination.name()));
}

/// A live recording takes its name as soon as the trace has begun, so that it is there after any crash.
/// A conversion takes it only when it is whole.
void record_whole(RecordingInput& input, recording::Destination& destination,
                  const RecordSettings& settings) {
  const bool live = input.session().live();
  std::span<const Event> events = input.next();
  destination.begin();
  recording::Writer writer([&](std::string_view bytes) { destination.write(bytes); }, input.info(),
                           input.session().catalog(), settings.max_size.value_or(UINT64_MAX));
  bool published = false;
  bool stopped = false;
  for (Nanos next_flush; !events.empty(); events = input.next()) {
    writer.add(events);
    if (live && (input.take_request() || monotonic_now() >= next_flush)) {
      writer.flush();
      next_flush = monotonic_now() + flush_interval;
      if (writer.size() > 0 && !std::exchange(published, true)) publish(destination);
    }
    if (writer.full() && !std::exchange(stopped, true)) input.session().stop();
  }
  writer.finish();
  if (writer.full() && !writer.contents().window) {
    throw Error("the recording was full before the trace began", "raise --max-size");
  }
  if (!published) publish(destination);
  if (writer.full()) inform("stopped early: the recording has reached its size limit");
  inform(input.describe(destination.name(), writer.contents(), writer.size()));
}

}  // namespace

int record(const Arguments& arguments, const Purposes& purposes) {
  const RecordSettings settings = record_settings(arguments, purposes);
  recording::Destination destination(settings.path);
  if (settings.last && destination.is_stream()) {
    throw UsageError("a flight recorder may save many times, so it needs a file", "name one with -o");
  }
  RecordingInput input(arguments, settings, destination.is_stream());
  if (settings.last) {
    record_flight(input, destination, settings);
  } else {
    record_whole(input, destination, settings);
  }
  return input.session().finish();
}

}  // namespace tsuite::cli
