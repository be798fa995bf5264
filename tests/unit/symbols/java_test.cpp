#include <fmt/core.h>

#include "common/linux/proc.hpp"
#include "common/symbols/runtimes/java/frame_shape.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/fake_jvm.hpp"
#include "tests/support/process.hpp"

#if defined(__x86_64__)

namespace tsuite::test {
namespace {

using namespace std::string_view_literals;
using java::FrameShape;
using Lines = std::vector<std::string>;

Lines walk(FakeJvm& jvm, Runtime& runtime) {
  Lines lines;
  for (const FrameId id : jvm.walk(runtime)) {
    const Frame& frame = jvm.catalog().frame(id);
    lines.push_back(
        fmt::format("{} {}:{}", jvm.catalog().label(id), jvm.catalog().name(frame.file), frame.line));
  }
  return lines;
}

TEST_CASE("inlined, compiled and interpreted Java frames have their lines", "[java]") {
  FakeJvm jvm;
  const auto runtime = find_runtime(jvm);
  CHECK(walk(jvm, *runtime) == Lines{"com.example.Cart.total com/example/Cart.java:31",
                                     "com.example.Shop.checkOut com/example/Shop.java:21",
                                     "com.example.Shop.serve com/example/Shop.java:12"});
  CHECK(runtime->doubts().empty());
}

TEST_CASE("a compiled method that takes another's place does not take its name", "[java]") {
  FakeJvm jvm;
  const auto runtime = find_runtime(jvm);
  const Cursor before = jvm.innermost;
  walk(jvm, *runtime);
  jvm.recompile("com/example/Bank", "pay");
  sleep_for(5_ms);
  CHECK(walk(jvm, *runtime).at(1) == "com.example.Bank.pay com/example/Bank.java:21");
  // An old sample's return address follows none of the new method's calls.
  jvm.innermost.registers.pc = before.registers.pc + 3;
  CHECK(walk(jvm, *runtime) == Lines{"[unknown Java method] :0"});
}

TEST_CASE("a sample does not get the name of a younger method that fits its place", "[java]") {
  FakeJvm jvm;
  const auto runtime = find_runtime(jvm);
  const auto outermost_compiled = [&](Nanos sampled_at) {
    sleep_for(5_ms);
    const std::vector<FrameId> frames = jvm.walk(*runtime, sampled_at);
    REQUIRE(frames.size() >= 2);
    return jvm.catalog().name(jvm.catalog().frame(frames[frames.size() - 2]).function);
  };
  const Nanos early = monotonic_now();
  jvm.recompile("com/example/Bank", "pay");
  CHECK(outermost_compiled(early) == "com.example.Bank.pay");  // Nothing has been freed to make room for it.

  const Nanos later = monotonic_now();
  jvm.search_stacks();
  CHECK(outermost_compiled(later) == "com.example.Bank.pay");  // It was there before the sample.
  jvm.recompile("com/example/Bank", "lend");
  CHECK(outermost_compiled(later) == "[unknown Java method]");
  CHECK(outermost_compiled(monotonic_now()) == "com.example.Bank.lend");
}

TEST_CASE("a method that seems inlined into itself for ever has one frame", "[java]") {
  FakeJvm jvm;
  jvm.put_bytes(jvm.scopes + 1, "\4");
  CHECK(walk(jvm, *find_runtime(jvm)) == Lines{"com.example.Shop.checkOut com/example/Shop.java:0",
                                               "com.example.Shop.serve com/example/Shop.java:12"});
}

TEST_CASE("a JVM that is not understood gives no names and one warning", "[java]") {
  const auto [version, without, reason] =
      GENERATE(table<int, std::string, std::string>({{8, "", "too old"},
                                                     {26, "", "Java 26"},
                                                     {17, "CodeBlob::_frame_size", "CodeBlob::_frame_size"},
                                                     {0, "", "not HotSpot"}}));
  FakeJvm jvm(version, without);
  if (version == 0) jvm.symbols.clear();
  const auto runtime = find_runtime(jvm);
  CHECK(walk(jvm, *runtime).empty());
  CHECK(runtime->thread_names().empty());
  REQUIRE(runtime->doubts().size() == 1);
  CHECK(contains(runtime->doubts().front().message, reason));
}

TEST_CASE("Java threads have their names, and their locks' owners", "[java]") {
  FakeJvm jvm;
  const auto runtime = find_runtime(jvm);
  walk(jvm, *runtime);
  Lines names;
  for (const auto& [tid, name] : runtime->thread_names())
    names.push_back(fmt::format("{} {}", raw(tid), name));
  CHECK(names == Lines{"11 till-operator", "12 stock-keeper"});
  CHECK(runtime->lock_owner(LocalTid{11}, {}) == LocalTid{12});
  CHECK(runtime->lock_owner(LocalTid{12}, {}) == LocalTid{11});
  CHECK_FALSE(runtime->lock_owner(LocalTid{13}, {}));
}

TEST_CASE("a JVM's pause is told once it has ended, with its collection apart", "[java]") {
  FakeJvm jvm;
  const auto runtime = find_runtime(jvm);
  walk(jvm, *runtime);
  std::vector<Event> events;
  runtime->read_waits(1_s, events);
  jvm.set_counter("sun.rt.safepoints", 1);
  jvm.set_counter("sun.gc.collector.0.invocations", 1);
  jvm.set_counter("sun.gc.collector.0.time", 300'000'000);
  runtime->read_waits(1400_ms, events);
  CHECK(events.empty());
  jvm.set_counter("sun.rt.safepointTime", 310'000'000);
  runtime->read_waits(1420_ms, events);
  runtime->read_waits(1440_ms, events);
  REQUIRE(events.size() == 2);
  const RuntimePause collection = *events[0].as<RuntimePause>();
  CHECK(collection.span == Span{1090_ms, 1420_ms});
  CHECK(collection.paused == 300_ms);
  CHECK(collection.pauses == 1);
  CHECK(jvm.catalog().name(collection.cause) == "Allocation Failure");
  CHECK(events[1].as<RuntimePause>()->paused == 10_ms);
  CHECK(events[1].as<RuntimePause>()->pauses == 0);
}

TEST_CASE("HotSpot's prologues and epilogues tell how much of a frame there is", "[java]") {
  const std::string bang("\x89\x84\x24\x00\xc0\xfe\xff"sv);
  CHECK(java::shape_in_prologue(bang, "\x55") == FrameShape::none);
  CHECK(java::shape_in_prologue(bang + "\x55", "\x48\x83\xec\x20") == FrameShape::pushed);
  CHECK(java::shape_in_prologue(bang + "\x55\x48\x83\xec\x20", "\x90") == FrameShape::sized);
  CHECK(java::shape_in_prologue("\x48\x81\xec\x18\0\0\0"sv, "\x48\x89\x6c\x24\x10") == FrameShape::unsaved);
  const std::string_view epilogue = "\x48\x83\xc4\x20\x5d\x49\x3b\x67\x28\x0f\x87\1\0\0\0\xc3"sv;
  CHECK_FALSE(java::shape_in_epilogue(epilogue));
  CHECK(java::shape_in_epilogue(epilogue.substr(4)) == FrameShape::pushed);
  for (const std::size_t at : {5U, 9U, 15U})
    CHECK(java::shape_in_epilogue(epilogue.substr(at)) == FrameShape::none);
}

}  // namespace
}  // namespace tsuite::test

#endif
