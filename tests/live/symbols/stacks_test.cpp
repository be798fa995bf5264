// Stacks and their names, through `tsuite offcpu` on the running kernel.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/subject.hpp"

namespace tsuite::test {
namespace {

const std::string nested = ";main;outer;shapes::middle;wait_here;";

/// Long enough for the tracer to see the process while it lives.
std::string a_while() { return emulated() ? "5000" : "700"; }

Outcome trace_command(const std::vector<std::string>& command, std::vector<std::string> arguments = {}) {
  arguments.insert(arguments.begin(), "offcpu");
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.begin(), command.end());
  return run_tsuite(arguments);
}

Outcome trace_process(const Subject& subject) {
  return run_tsuite({"offcpu", "-p", std::to_string(subject.process.pid()), "-d", "200ms"});
}

/// Whether a stack that is not cut short has these frames.
bool shows(const Outcome& outcome, std::string_view frames) {
  UNSCOPED_INFO(outcome.out << outcome.err);
  for (const std::string_view line : split(outcome.out, '\n')) {
    if (contains(line, frames) && !contains(line, "[truncated]")) return outcome.status == 0;
  }
  return false;
}

TEST_CASE("a short process has its names on both sides of an exec", "[symbols]") {
  if (!can_trace()) return;
  const Outcome outcome =
      trace_command({workload("stack_shapes"), "exec", "10", workload("stack_shapes_plain"), "signal", "10"});
  CHECK(shows(outcome, nested));
  CHECK(shows(outcome, ";main;interrupted;"));
  CHECK(shows(outcome, ";on_signal;wait_here;"));
  CHECK_FALSE(contains(outcome.out, "perf_trace_"));
}

TEST_CASE("two libraries loaded in turn at one address keep their own names", "[symbols]") {
  if (!can_trace()) return;
  const Outcome outcome =
      trace_command({workload("stack_shapes"), "plugins", "10", workload("stack_plugin_red.so"), "red_plugin",
                     workload("stack_plugin_blue.so"), "blue_plugin"});
  CHECK(shows(outcome, ";through_plugin;red_plugin;wait_here;"));
  CHECK(shows(outcome, ";through_plugin;blue_plugin;wait_here;"));
}

TEST_CASE("a program that deletes itself has its names", "[symbols]") {
  if (!can_trace()) return;
  const TempDir folder;
  CHECK(shows(trace_command({copy_workload("stack_shapes", folder, "app"), "unlink", a_while()}), nested));
}

TEST_CASE("a program that was upgraded on disk has its own names", "[symbols]") {
  if (!can_trace()) return;
  const TempDir folder;
  const Subject subject({copy_workload("stack_shapes", folder, "app"), "nested"});
  unlink(folder.file("app").c_str());
  copy_workload("stack_shapes_stripped", folder, "app");
  CHECK(shows(trace_process(subject), nested));
}

TEST_CASE("a container's binary and JIT map are read from inside it", "[symbols]") {
  if (!can_trace()) return;
  const std::string kind = GENERATE("bind", "overlay");
  const TempDir folder;
  mkdir(folder.file("files").c_str(), 0755);
  copy_workload("stack_shapes", folder, "files/app");
  const Outcome outcome =
      trace_command({workload("contained"), kind, folder.path(), "/tmp/app", "jit", a_while()});
  if (outcome.status == 77) return skip("cannot make a container with this kind of mount: " + kind);
  CHECK(shows(outcome, ";main;through_jit;Script::run hot;wait_here;"));
}

TEST_CASE("a stripped program gives offsets and advice, until its debug file is there", "[symbols]") {
  if (!can_trace()) return;
  const TempDir folder;
  const Subject subject({copy_workload("stack_shapes_linked", folder, "app"), "deep"});
  const Outcome bare = trace_process(subject);
  CHECK(shows(bare, ";app+0x"));
  CHECK(contains(bare.err, "of the frames are in " + folder.file("app")));
  copy_workload("stack_shapes.debug", folder, "stack_shapes.debug");
  CHECK(shows(trace_process(subject), ";recurse;recurse;wait_here;"));
}

TEST_CASE("a JIT map that is a FIFO is refused aloud", "[symbols]") {
  if (!can_trace()) return;
  const Subject subject({workload("stack_shapes"), "unnamed"});
  const std::string map = fmt::format("/tmp/perf-{}.map", subject.process.pid());
  unlink(map.c_str());
  REQUIRE(mkfifo(map.c_str(), 0644) == 0);
  const Outcome outcome = trace_process(subject);
  unlink(map.c_str());
  CHECK(shows(outcome, ";main;through_jit;0x"));
  CHECK(contains(outcome.err, "1 JIT map was not read"));
}

TEST_CASE("a stack of 120 KB reaches main", "[symbols]") {
  if (!can_trace()) return;
  CHECK(shows(trace_command({workload("stack_shapes"), "deep", a_while()}), ";main;recurse;recurse;"));
}

TEST_CASE("frame pointers are enough for a program that has them", "[symbols]") {
  if (!can_trace()) return;
  const Outcome outcome =
      trace_command({workload("stack_shapes_pointers"), "nested", "10"}, {"--call-graph", "fp"});
  CHECK(shows(outcome, ";main;outer;shapes::middle;"));
}

TEST_CASE("a Go program's threads and goroutines reach their entry points", "[symbols]") {
  if (!can_trace() || emulated() || !have_program("go")) return;
  const TempDir folder;
  const std::string source = folder.write("nap.go", R"(package main
import "syscall"
func main() { syscall.Nanosleep(&syscall.Timespec{Nsec: 300e6}, nil) }
)");
  REQUIRE(run({"go", "build", "-o", folder.file("nap"), source}).status == 0);
  const Outcome outcome = trace_command({folder.file("nap")});
  CHECK(shows(outcome, ";runtime.main;main.main;syscall.Nanosleep;"));
  CHECK(shows(outcome, ";runtime.sysmon;"));
}

TEST_CASE("a deadlock from before the trace shows both threads' stacks", "[symbols]") {
  if (!can_trace()) return;
  const Subject subject({workload(GENERATE("stack_shapes", "stack_shapes_pointers")), "deadlock"});
  const Outcome outcome = trace_process(subject);
  CHECK(shows(outcome, ";main;deadlock;lock_both;"));
  CHECK(shows(outcome, ";backwards;lock_both;"));
  CHECK(shows(outcome, "futex_wait"));
}

}  // namespace
}  // namespace tsuite::test
