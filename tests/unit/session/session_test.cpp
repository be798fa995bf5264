#include "session/session.hpp"

#include "common/base/error.hpp"
#include "common/event/doubt_table.hpp"
#include "sched/latency/latency.hpp"
#include "sched/timehist/timehist.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

/// Thread 7 is woken at 5 and runs from 8 to 20, while a doubt goes by. One event makes a batch.
class OneRun : public Source {
 public:
  explicit OneRun(Catalog& catalog) {
    const NameId comm = catalog.intern("web");
    events_ = {
        {.time = 5_us,
         .cpu = 0,
         .tid = Tid::idle,
         .payload = Wakeup{.wakee = Tid{7}, .comm = comm, .target = 0}},
        {.time = 8_us, .cpu = 0, .tid = Tid::idle, .payload = Switch{.next = Tid{7}, .next_comm = comm}},
        {.time = 9_us, .payload = doubt("shifted_states").for_stream(catalog)},
        {.time = 20_us,
         .cpu = 0,
         .tid = Tid{7},
         .payload = Switch{.prev_comm = comm, .prev_state = TaskState::sleeping}}};
  }

  const TraceInfo& info() const override { return info_; }
  std::span<const Event> next() override {
    return read_ < events_.size() ? std::span(events_).subspan(read_++, 1) : std::span<Event>();
  }

 private:
  TraceInfo info_{.format = "made", .cpus = 1, .features = {Feature::switches, Feature::wakeups}};
  std::vector<Event> events_;
  std::size_t read_ = 0;
};

SessionRequest one_run() {
  return {.source = [](Catalog& catalog) { return std::make_unique<OneRun>(catalog); }};
}

TEST_CASE("A session runs several analyses over one source", "[session]") {
  SessionRequest request = one_run();
  std::uint64_t events_seen = 0;
  request.on_progress = [&](std::uint64_t events, double) { events_seen = events; };
  Session session(request);
  sched::LatencyAnalysis latency(session.timeline(), {});
  sched::RuntimeAnalysis runtimes(session.timeline());
  session.play({&latency, &runtimes});

  CHECK(latency.result().total.delay() == 3_us);
  CHECK(runtimes.result().threads.at(0).runtime == 12_us);
  CHECK(session.summary().warnings.at(0).name == "shifted_states");
  CHECK(events_seen == 4);
  CHECK_FALSE(session.live());
}

TEST_CASE("A session gives out the events themselves, keeps their doubts, and can be stopped", "[session]") {
  Session session(one_run());
  for (const Nanos time : {5_us, 8_us, 9_us}) CHECK(session.next().front().time == time);
  session.stop();
  CHECK(session.next().empty());
  CHECK(session.summary().warnings.at(0).name == "shifted_states");
}

TEST_CASE("A session refuses a trace that lacks what is needed, or what is asked for", "[session]") {
  SessionRequest request = one_run();
  request.needs = {Feature::cpu_samples};
  CHECK_THROWS_WITH(Session(request).play({}), "the trace has no CPU samples");
  request = one_run();
  request.scope.target.comms = {"db"};
  CHECK_THROWS_WITH(Session(request).play({}), "no thread in the trace matches --comm 'db'");
}

TEST_CASE("A session reads a file with no command line", "[session]") {
  Session session({.source = FileRequest{source_file("tests/data/version-1.data")},
                   .recorded_scope = SessionRequest::Recorded::ignored});
  session.play({});
  CHECK(session.info().format == "tsuite 1");
  CHECK(session.summary().events > 0);
}

}  // namespace
}  // namespace tsuite::test
