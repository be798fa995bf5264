// Go's table and goroutines, in a made-up process.
#include <map>
#include <random>

#include "common/base/strings.hpp"
#include "common/frames/names.hpp"
#include "common/symbols/runtimes/go/go_runtime.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/fake_go.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

constexpr std::uint64_t ledger = 0x7000;
constexpr Nanos round = 20_ms;

std::string positions(const GoProgram& program, std::uint64_t address, bool return_address) {
  Catalog catalog;
  std::vector<std::string> parts;
  for (const FrameId id : program.frames_at(address, return_address, {}, catalog)) {
    const Frame& frame = catalog.frame(id);
    parts.push_back(catalog.label(id) + " " + std::string(catalog.name(frame.file)) + ":" +
                    std::to_string(frame.line));
  }
  return join(parts, ", ");
}

/// The samples' weights, by the application's function.
std::map<std::string, Nanos> times_of(const std::vector<Event>& events, const Catalog& catalog) {
  std::map<std::string, Nanos> times;
  for (const Event& event : events) {
    if (event.stack != StackId::none)
      times[catalog.labels(event.stack).at(1)] += event.as<TaskSample>()->weight;
  }
  return times;
}

TEST_CASE("Go's table gives inlined calls their own names and lines", "[go]") {
  const FakeGo go(1);
  const std::uint64_t inlined = FakeGo::address_in(FakeGo::check_out) - 8;
  CHECK(positions(go.program, inlined, false) == "sync.(*Mutex).Lock shop.go:20, main.checkOut shop.go:10");
  CHECK(positions(go.program, inlined, true) == "main.checkOut shop.go:10");
  CHECK(positions(go.program, FakeGo::address_in(FakeGo::work), true) == "main.work[...] shop.go:10");
  CHECK(positions(go.program, FakeGo::text - 1, false).empty());
  CHECK(positions(go.program, FakeGo::address_in(FakeGo::count), false).empty());
  CHECK(go.program.rule_at(inlined, false).value().frame_address.offset == 32);
  CHECK(go.program.rule_at(FakeGo::text + 1, true).value().outermost);
}

TEST_CASE("Without Go's inline trees, a function is not given another's line", "[go]") {
  const GoProgram program{.table = GoTable::open(FakeGo::table_bytes(), FakeGo::text)};
  CHECK(positions(program, FakeGo::address_in(FakeGo::check_out), false) == "main.checkOut :0");
}

TEST_CASE("A Go table of another format, or one cut short, is refused", "[go]") {
  const std::string bytes = FakeGo::table_bytes();
  CHECK_FALSE(GoTable::open("\xfa" + bytes.substr(1), FakeGo::text));
  CHECK_FALSE(GoTable::open("\xf2" + bytes.substr(1), FakeGo::text));
  CHECK_FALSE(GoTable::open(bytes.substr(0, 260), FakeGo::text));
}

TEST_CASE("Go's standard library is not the application, and Java's packages are not Go's", "[go]") {
  const auto is_library = [](const char* name, Frame::Space space = Frame::Space::user) {
    return meaning_of(name, space).is(trait::library);
  };
  CHECK(is_library("os.(*File).Sync"));
  CHECK(is_library("net/http.(*conn).serve"));
  CHECK_FALSE(is_library("main.commit"));
  CHECK_FALSE(is_library("shop/net.Dial"));
  CHECK_FALSE(is_library("go.example.com/shop.Commit"));
  CHECK_FALSE(is_library("time"));
  CHECK_FALSE(is_library("io.shop.Cart.add", Frame::Space::jit));
}

TEST_CASE("A goroutine's sample has its stack, its object, and whether it has moved", "[go]") {
  FakeGo go(1);
  go.park(0, FakeGo::check_out, ledger);
  const auto runtime = read_go(go, go.program);
  const auto sample_at = [&](Nanos now) {
    std::vector<Event> events;
    runtime->read_waits(now, events);
    return events.at(0);
  };
  CHECK(sample_at(1_s).as<TaskSample>()->tasks == 0);
  const Event still = sample_at(1_s + round);
  CHECK(join(go.catalog().labels(still.stack), ";") ==
        "runtime.goexit;main.checkOut;sync.(*Mutex).Lock;sync.(*Mutex).lockSlow;runtime.semacquire1;runtime."
        "gopark");
  CHECK(go.catalog().name(still.as<TaskSample>()->reason) == "mutex");
  CHECK(still.as<TaskSample>()->object == ledger);
  CHECK(still.as<TaskSample>()->weight == round);
  CHECK(still.as<TaskSample>()->unmoved == 1);
  go.park(0, FakeGo::check_out, ledger);
  CHECK(sample_at(1_s + round * 2).as<TaskSample>()->unmoved == 0);
  go.wake(0);
  CHECK(sample_at(1_s + round * 3).as<TaskSample>()->tasks == 1);
  go.run(0);
  CHECK(sample_at(1_s + round * 4).as<TaskSample>()->tasks == 0);
  go.park(0, FakeGo::work, ledger);
  go.wake(0);
  CHECK(sample_at(1_s + round * 5).as<TaskSample>()->tasks == 0);
}

TEST_CASE("Among 100,000 goroutines a round reads little, and the few that wait are not missed", "[go]") {
  constexpr std::size_t all = 100'000;
  constexpr int rounds = 200;
  FakeGo go(all);
  for (std::size_t index = 0; index < all; ++index) go.park(index, FakeGo::work, 0x8000);
  const auto runtime = read_go(go, go.program);
  std::minstd_rand random(7);
  std::map<std::string, Nanos> truth;
  std::vector<Event> events;
  for (int step = 0; step <= rounds; ++step) {
    for (std::size_t index = 5; index < all; index += 4000) {
      const bool refunds = index < all / 5;
      const bool waits = random() % 2 == 0;
      waits ? go.park(index, refunds ? FakeGo::refund : FakeGo::check_out, ledger) : go.run(index);
      if (waits && step > 0) truth[refunds ? "main.refund" : "main.checkOut"] += round;
    }
    const std::uint64_t before = go.reads;
    if (step % rounds == 0) {
      runtime->read_all_waits(round * step, events);
    } else {
      runtime->read_waits(round * step, events);
      REQUIRE(go.reads - before < 150);
    }
  }
  truth["main.work[...]"] = round * rounds * (all - 25);
  auto times = times_of(events, go.catalog());
  for (const auto& [function, time] : truth)
    CHECK(ratio(times[function], time) == Approx(1).epsilon(function == "main.work[...]" ? 0.001 : 0.1));
}

TEST_CASE("A lock's few waiters are counted exactly beside another wait of their shape", "[go]") {
  constexpr std::size_t all = 5;
  constexpr int rounds = 30;
  const auto other = GENERATE(range(std::size_t{0}, std::size_t{all}));
  FakeGo go(all);
  for (std::size_t index = 0; index < all; ++index) go.park(index, FakeGo::check_out, ledger);
  go.park_under(other, {FakeGo::chanrecv, FakeGo::refund, FakeGo::work, FakeGo::goexit}, 0x8000);
  const auto runtime = read_go(go, go.program);
  std::vector<Event> events;
  for (int step = 0; step <= rounds; ++step) runtime->read_waits(round * step, events);
  auto times = times_of(events, go.catalog());
  CHECK(ratio(times["main.checkOut"], round * rounds) == Approx(4));
  CHECK(ratio(times["main.work[...]"], round * rounds) == Approx(1));
}

TEST_CASE("A Go program that is not understood gives one warning and no samples", "[go]") {
  FakeGo go(1);
  go.park(0, FakeGo::check_out, ledger);
  std::string expected;
  SECTION("a later release") { go.program.release = 99, expected = "does not know"; }
  SECTION("another table") { go.program.table.reset(), expected = "not understood"; }
  SECTION("fields that are not where its release has them") {
    go.program.release = 23, expected = "not found";
  }
  const auto runtime = read_go(go, go.program);
  std::vector<Event> events;
  for (int step = 0; step < 100; ++step) runtime->read_waits(round * step, events);
  CHECK(times_of(events, go.catalog()).empty());
  REQUIRE(runtime->doubts().size() == 1);
  CHECK(contains(runtime->doubts().front().message, expected));
}

}  // namespace
}  // namespace tsuite::test
