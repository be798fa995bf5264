// Making recordings from events, and reading them back as text that needs no catalog.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {

/// The bytes of a recording. It is flushed after every `chunk_events`.
std::string recording_of(std::span<const Event> events, const TraceInfo& info, const Catalog& catalog,
                         std::size_t chunk_events = SIZE_MAX);
std::string recording_of(const Story& story, std::size_t chunk_events = SIZE_MAX);

/// All that a recording holds. Throws Error.
struct ReadBack {
  explicit ReadBack(std::string_view bytes);
  /// The text of each Doubt.
  std::vector<std::string> doubts() const;

  Catalog catalog;
  TraceInfo info;
  std::vector<Event> events;
};

/// A line for each event, with every field and everything that it refers to.
std::string spelled_out(std::span<const Event> events, const Catalog& catalog);
std::string spelled_out(const TraceInfo& info);

}  // namespace tsuite::test
