#include "syscalls/calls.hpp"

#include <cerrno>

#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {
namespace {

using namespace syscalls;
using Extent = SystemCall::Extent;

/// Thread 7 is on CPU 0 from the start, and its sibling 8 on CPU 1.
struct CallStory : Story {
  CallStory() {
    info.features.add(Feature::descriptor_names);
    thread(7, "app").thread(8, "helper", 7).begin(0).run(0, 0, 7).run(0, 1, 8);
  }
  CallStory& enter(std::int64_t us, std::string_view name, std::uint64_t first = 3, Cpu cpu = 0,
                   std::uint64_t second = 0) {
    add(us, cpu,
        SyscallEnter{first, second, 0, catalog.intern(name),
                     catalog.intern(name == "openat" ? "dfd" : "fd")});
    return *this;
  }
  CallStory& leave(std::int64_t us, std::string_view name, std::int64_t result = 0, Cpu cpu = 0) {
    add(us, cpu, SyscallExit{result, catalog.intern(name)});
    return *this;
  }
  CallStory& call(std::int64_t us, std::string_view name, std::int64_t result = 0) {
    return enter(us, name).leave(us + 1, name, result);
  }
  CallStory& reading(std::int64_t since, std::int64_t us, std::string_view name) {
    add(us, 0, DescriptorName{1_us * since, 3, catalog.intern(name)});
    return *this;
  }

  std::vector<SystemCall> calls() {
    std::vector<SystemCall> all;
    end(1000);
    CallTracker tracker(timeline(), {.files = true}, [&](const SystemCall& each) { all.push_back(each); });
    play({&tracker});
    for (const Warning& warning : tracker.warnings()) doubts[warning.name] = warning.count;
    return all;
  }
  /// The file of each read.
  std::string files() {
    std::string text;
    for (const SystemCall& each : calls()) {
      if (catalog.name(each.name) != "read") continue;
      text += each.file && each.file->name != NameId::none ? catalog.name(each.file->name) : "?";
    }
    return text;
  }

  std::map<std::string, std::uint64_t> doubts;
};

TEST_CASE("A call's time is split by the timeline, and it has the stack of its longest wait", "[syscall]") {
  CallStory story;
  story.run(2, 0, 0, TaskState::preempted).run(4, 0, 7);
  story.enter(10, "read").run(15, 0, 0).with_stack("main;long").wake(65, 1, 7, 0).run(70, 0, 7);
  story.run(72, 0, 0, TaskState::preempted).with_stack("main;short").run(80, 0, 7);
  const auto calls = story.leave(90, "read", -EAGAIN).calls();
  REQUIRE(calls.size() == 1);
  CHECK(calls[0].span == Span{10_us, 90_us});
  CHECK(calls[0].off_cpu.blocked == 50_us);
  CHECK(calls[0].off_cpu.runnable == 13_us);
  CHECK(calls[0].stack == story.stack("main;long"));
  CHECK(error_name(calls[0].error()) == "EAGAIN");
}

TEST_CASE("A call that is restarted at once is one call", "[syscall]") {
  CallStory story;
  SECTION("by itself") {
    story.enter(10, "read").leave(20, "read", -512).enter(30, "read").leave(50, "read", 1);
  }
  SECTION("through restart_syscall") {
    story.enter(10, "read")
        .leave(20, "read", -516)
        .enter(30, "restart_syscall")
        .leave(50, "restart_syscall", 1);
  }
  const auto calls = story.calls();
  REQUIRE(calls.size() == 1);
  CHECK(story.catalog.name(calls[0].name) == "read");
  CHECK(calls[0].span == Span{10_us, 50_us});
  CHECK(calls[0].restarts == 1);
  CHECK(calls[0].result == 1);
}

TEST_CASE("A signal's handler ends the call that it interrupts", "[syscall]") {
  CallStory story;
  const auto calls =
      story.enter(10, "poll").leave(20, "poll", -516).enter(30, "rt_sigreturn").call(40, "poll").calls();
  REQUIRE(calls.size() == 3);
  CHECK(calls[0].error() == EINTR);
  CHECK(calls[0].span.end == 20_us);
  CHECK(calls[1].extent == Extent::untimed);
  CHECK(calls[2].restarts == 0);
  CHECK_FALSE(story.doubts.contains("unmatched_syscalls"));
}

TEST_CASE("A call that seccomp refuses has only its end, and counts with its error", "[syscall]") {
  CallStory story;
  const auto calls = story.call(10, "chdir").leave(20, "chdir", -EPERM).leave(30, "chdir", -EPERM).calls();
  REQUIRE(calls.size() == 3);
  CHECK(calls[2].extent == Extent::untimed);
  CHECK(calls[2].error() == EPERM);
  CHECK_FALSE(story.doubts.contains("unmatched_syscalls"));
}

TEST_CASE("A name that no call has is warned of, and one that merely did not occur is not", "[syscall]") {
  CallStory story;
  story.info.architecture = "x86_64";
  story.call(10, "newer_call").end(1000);
  CallTracker tracker(story.timeline(), {.names = {"pread", "fsync", "epoll_*", "newer_call"}},
                      [](const SystemCall&) {});
  story.play({&tracker});
  REQUIRE(tracker.warnings().size() == 1);
  CHECK(tracker.warnings()[0].message.starts_with("no system call is known by the name pread;"));
}

TEST_CASE("Calls across the window's edges are partial, and cut to it", "[syscall]") {
  CallStory story;
  SECTION("the trace's") { story.leave(200, "poll").call(300, "poll").enter(900, "poll"); }
  SECTION("those of --time") {
    story.scope.time = {100_us, 500_us};
    story.call(5, "poll").enter(50, "poll").leave(300, "poll").call(350, "poll");
    story.enter(400, "poll").leave(600, "poll").call(700, "poll");
  }
  const auto calls = story.calls();
  REQUIRE(calls.size() == 3);
  CHECK(calls[0].extent == Extent::partial);
  CHECK(calls[0].span.length() == 200_us);
  CHECK(calls[1].extent == Extent::whole);
  CHECK(calls[2].extent == Extent::partial);
  CHECK(calls[2].span.length() == 100_us);
}

TEST_CASE("An exec by another thread returns under the leader's id", "[syscall]") {
  CallStory story;
  story.enter(10, "execveat", 3, 1).add(20, 0, Exit{}).run(21, 0, 0, TaskState::zombie);
  story.place(1, 7).add(30, 1, Exec{Tid{8}});
  const auto calls = story.leave(40, "execve", 0, 1).calls();
  REQUIRE(calls.size() == 1);
  CHECK(story.catalog.name(calls[0].name) == "execveat");
  CHECK(calls[0].span == Span{10_us, 40_us});
}

TEST_CASE("The two ends of different calls are not joined across lost events", "[syscall]") {
  CallStory story;
  story.enter(10, "read").enter(15, "write", 3, 1).add(20, 0, Lost{{20_us, 80_us}, 9});
  const auto calls = story.leave(30, "write", 0, 1).leave(90, "read").call(100, "read").calls();
  REQUIRE(calls.size() == 2);
  CHECK(story.catalog.name(calls[0].name) == "write");
  CHECK(calls[1].span.begin == 100_us);
  CHECK(story.doubts["syscalls_in_holes"] == 1);
}

TEST_CASE("A descriptor's name is never given to another file with its number", "[syscall]") {
  CallStory story;
  story.call(10, "read");
  SECTION("it holds from the first use to the close") {
    CHECK(story.reading(20, 21, "a").call(30, "read").call(40, "close").call(50, "read").files() == "aa?");
  }
  SECTION("closed before it was read") {
    CHECK(story.call(20, "close").call(30, "read").reading(40, 41, "b").files() == "?b");
    CHECK(story.doubts["unnamed_descriptors"] == 2);
  }
  SECTION("closed while it was being read") {
    CHECK(story.call(20, "close").call(30, "read").reading(19, 40, "a").files() == "??");
  }
  SECTION("read while another thread was closing it") {
    story.enter(20, "close", 3, 1).reading(21, 22, "b").leave(30, "close", 0, 1);
    CHECK(story.call(40, "read").files() == "??");
  }
  SECTION("replaced by dup2") {
    story.enter(20, "dup2", 9, 0, 3).leave(21, "dup2", 3);
    CHECK(story.call(30, "read").reading(40, 41, "b").files() == "?b");
  }
  SECTION("closed by an exec, or unseen and then opened again") {
    story.call(20, GENERATE("execve", "close_range", "openat"), 3);
    CHECK(story.call(30, "read").reading(40, 41, "b").files() == "?b");
  }
  SECTION("perhaps closed among lost events") {
    story.add(20, 1, Lost{{20_us, 30_us}, 2});
    CHECK(story.call(25, "read").call(35, "read").reading(40, 41, "b").files() == "??b");
  }
  SECTION("read after the trace had stopped") { CHECK(story.reading(1001, 1002, "b").files() == "?"); }
}

TEST_CASE("Numbers are named by the traced machine's table", "[syscall]") {
  CHECK(syscall_name("x86_64", 0) == "read");
  CHECK(syscall_name("aarch64", 63) == "read");
  CHECK(syscall_name("x86_64", 63) == "uname");
  CHECK(syscall_name("x86_64", -1) == "syscall_-1");
  CHECK(syscall_name("riscv64", 63) == "syscall_63");
}

}  // namespace
}  // namespace tsuite::test
