// The fields of a tracepoint's line, in the kernel's wording, the raw one, or that of libtraceevent's
// plugins.
#pragma once

#include <string_view>

#include "common/event/catalog.hpp"
#include "common/formats/text/pattern.hpp"
#include "common/kernel_abi/task_states.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite::text {

class BodyParser {
 public:
  explicit BodyParser(Catalog& catalog) : catalog_(catalog) {}

  /// Sets the event's payload, and its thread if the fields name that. False if they are not understood.
  bool parse(const Tracepoint& tracepoint, std::string_view body, Event& event);
  bool states_shifted() const { return states_.shifted(); }

 private:
  bool parse_switch(std::string_view body, Event& event);
  bool parse_wakeup(std::string_view body, Wakeup::Phase phase, Event& event);
  bool parse_task(Tracepoint::Kind kind, std::string_view body, Event& event);
  bool parse_lock(Tracepoint::Kind kind, std::string_view body, Event& event);
  bool parse_block(std::string_view body, BlockIo::Phase phase, Event& event);

  NameId name(std::size_t piece) { return catalog_.intern(match_.text(piece)); }
  Priority priority(std::size_t piece) const { return to_priority(match_.number(piece)); }
  Cpu cpu(std::size_t piece) const { return to_cpu(match_.bits(piece)); }
  Tid tid(std::size_t piece);

  Catalog& catalog_;
  TaskStates states_;
  Match match_;
  bool valid_ = true;
};

}  // namespace tsuite::text
