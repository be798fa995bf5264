#include "tests/unit/formats/reading.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/formats/input.hpp"

namespace tsuite::test {
namespace {

std::string describe(const Payload& payload, const Catalog& catalog) {
  const auto name = [&](NameId id) {
    return id == NameId::none ? "?" : "'" + std::string(catalog.name(id)) + "'";
  };
  return std::visit(
      Overloaded{
          [&](const Switch& s) {
            return fmt::format("{} leaves {} for {} {}", name(s.prev_comm), state_letters(s.prev_state),
                               raw(s.next), name(s.next_comm));
          },
          [](const HalfSwitch& s) {
            return s.in ? "arrives" : "leaves " + std::string(state_letters(s.state));
          },
          [&](const Wakeup& w) {
            return fmt::format("wakes {} {} for cpu{}", raw(w.wakee), name(w.comm), w.target);
          },
          [&](const Migrate& m) {
            return fmt::format("moves {} {} from {} to {}", raw(m.moved), name(m.comm), m.from, m.to);
          },
          [&](const Fork& f) { return fmt::format("forks {} {}", raw(f.child), name(f.comm)); },
          [&](const Exec& e) { return fmt::format("execs {} as {}", name(e.path), raw(e.old_tid)); },
          [&](const Exit& e) { return fmt::format("exits {}", name(e.comm)); },
          [](const LockBegin& l) { return fmt::format("waits for {:#x} flags {}", l.address, l.flags); },
          [](const LockEnd& l) { return fmt::format("gets {:#x} result {}", l.address, l.result); },
          [&](const BlockIo& b) {
            return fmt::format("block step {} on {},{} {} {}+{} error {}", raw(b.phase), b.device >> 20U,
                               b.device & 0xfffffU, name(b.rwbs), b.sector, b.sectors, b.error);
          },
          [&](const CpuSample& s) {
            return fmt::format("{} {} worth {} ns", s.period, name(s.counter), s.weight.count());
          },
          [&](const Other& o) { return fmt::format("{} {}", name(o.name), name(o.text)); },
          [](const Lost& l) {
            const std::string end =
                l.hole.end == Nanos::max() ? "the end" : std::to_string(l.hole.end.count() / 1000);
            return fmt::format("lost {} from {} to {}", l.count, l.hole.begin.count() / 1000, end);
          },
          [&](const ThreadInfo& t) {
            const std::string local = t.local_tid == LocalTid::none
                                          ? ""
                                          : fmt::format(" local {}/{}", raw(t.local_pid), raw(t.local_tid));
            return fmt::format("pid {} parent {} {}{}", raw(t.pid), raw(t.parent), name(t.comm), local);
          },
          [&](const Rename& r) { return fmt::format("renames {} to {}", name(r.from), name(r.to)); },
          [](const auto&) { return std::string("?"); },
      },
      payload);
}

Reading read_input(std::unique_ptr<Input> input, const ReadOptions& options) {
  Catalog catalog;
  const auto source = open_trace(std::move(input), options, catalog);
  Reading reading;
  Nanos last;
  for (auto batch = source->next(); !batch.empty(); batch = source->next()) {
    for (const Event& event : batch) {
      if (event.time < std::exchange(last, event.time)) throw std::logic_error("time went backwards");
      if (const Doubt* doubt = event.as<Doubt>()) {
        reading.doubts += fmt::format("{} {}\n", catalog.name(doubt->name), doubt->count);
        reading.messages += fmt::format("{}\n", catalog.name(doubt->message));
      } else if (event.as<ThreadInfo>() != nullptr) {
        reading.facts += fmt::format("{} {} {}\n", event.time.count() / 1000, raw(event.tid),
                                     describe(event.payload, catalog));
      } else {
        reading.events += fmt::format("{} cpu{} {} {}{}", event.time.count() / 1000,
                                      event.cpu == no_cpu ? "?" : std::to_string(event.cpu), raw(event.tid),
                                      event.context == Context::task ? "" : "(interrupt) ",
                                      describe(event.payload, catalog));
        reading.events +=
            event.stack == StackId::none ? "\n" : " in " + join(catalog.labels(event.stack), ";") + "\n";
      }
    }
  }
  reading.info = source->info();
  return reading;
}

}  // namespace

Reading read_trace(std::string_view bytes, const ReadOptions& options) {
  return read_input(Input::from_bytes("the file", as_byte_span(bytes)), options);
}

Reading read_trace_file(const std::string& path) { return read_input(Input::open(path), {}); }

std::string refusal(std::string_view bytes) {
  try {
    read_trace(bytes);
  } catch (const Error& error) {
    return error.hint().empty() ? "an error without a remedy" : error.what();
  }
  return "accepted";
}

}  // namespace tsuite::test
