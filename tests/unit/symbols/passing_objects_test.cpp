// Calls on pipes, sockets and futexes that come and go.
#include "common/symbols/calls/passing_objects.hpp"

#include <set>

#include "common/symbols/calls/calls.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {

TEST_CASE("a passing descriptor keeps the part of its name that lasts", "[symbols][folding]") {
  CHECK(shared_descriptor_name("pipe:[81234]") == "pipe:[*]");
  CHECK(shared_descriptor_name("unix socket:[7]") == "unix socket:[*]");
  CHECK(shared_descriptor_name("tcp 10.0.0.1:40112->10.0.0.2:5432") == "tcp *->10.0.0.2:5432");
  CHECK(shared_descriptor_name("tcp [::1]:80->[::1]:51000") == "tcp [::1]:80->*");
  CHECK(shared_descriptor_name("tcp 10.0.0.1:50051->10.0.0.2:40112") == "tcp *");
  for (const char* name :
       {"tcp 0.0.0.0:80", "unix /run/a.sock", "anon_inode:[eventpoll]", "/tmp/a:[1]", "/a->b"})
    CHECK(shared_descriptor_name(name).empty());
}

TEST_CASE("what is seen again later has lasted, even in a crowd", "[symbols][folding]") {
  Sightings sightings;
  std::optional<Nanos> known_at;
  for (std::int64_t step = 0; step < 100'000; ++step) {
    const Nanos now = 100_us * step;
    REQUIRE_FALSE(sightings.lasts(hash_of(step), now));
    if (now >= 3_s && !known_at && sightings.lasts(7, now)) known_at = now;
  }
  CHECK(known_at >= 3_s + lasting_time);
  CHECK(known_at <= 3_s + lasting_time * 6);
}

TEST_CASE("the futexes of many short processes come to share a call", "[symbols][folding]") {
  Catalog catalog;
  ProcessTable processes(false, "", catalog);
  CallNamer namer(catalog);
  ThreadMemory memory;
  const Syscall futex{catalog.intern("futex"), Syscall::Shape::futex};
  std::set<CallId> calls;
  for (std::size_t number = 1; number <= 3 * CallNamer::many_processes; ++number) {
    const LocalTid pid{static_cast<std::int32_t>(number)};
    const CallId call = namer.name(futex, {0x1000, 128}, processes.find(pid, pid), pid, memory);
    if (number <= CallNamer::many_processes) REQUIRE(catalog.call(call).address == 0x1000);
    calls.insert(call);
    processes.exit(pid);
  }
  // A process that this test was kept from for long enough has lasted.
  CHECK(calls.size() < CallNamer::many_processes + 10);
  CHECK(namer.overflows() > 2 * CallNamer::many_processes - 10);
}

}  // namespace tsuite::test
