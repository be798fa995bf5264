// Unwinding, on the real registers and stacks of a child process.
#include <fmt/core.h>
#include <linux/futex.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cstring>
#include <set>

#include "common/base/strings.hpp"
#include "common/symbols/calls/calls.hpp"
#include "common/symbols/process/process_image.hpp"
#include "common/symbols/unwind/architecture.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/subject.hpp"

namespace tsuite::test {
namespace {

const std::string nested = "main;outer;shapes::middle;wait_here";

std::string deep_stack() {
  std::string frames = "main;";
  for (int depth = 0; depth < 30; ++depth) frames += "recurse;";
  return frames + "wait_here";
}

struct Live {
  Catalog catalog;
  Symbolizer symbolizer{{.live = true}, catalog};

  std::string unwind(const Snapshot& snapshot) {
    return own_frames(catalog, symbolizer.resolve(snapshot.raw_stack()).stack);
  }
  Symbolizer::Resolved read(const Subject& subject, std::size_t thread = 0) {
    return symbolizer.read_sleeper(subject.pid(), subject.threads().at(thread), true).value();
  }
  /// Whether the stack had to be scanned depends on the processor and the C library.
  std::string frames_of(const Symbolizer::Resolved& resolved) const {
    const std::string frames = own_frames(catalog, resolved.stack);
    return frames.starts_with("[inferred];") ? frames.substr(frames.find(';') + 1) : frames;
  }
};

TEST_CASE_METHOD(Live, "a stack reaches main however the program was built", "[symbols]") {
  const char* program =
      GENERATE("stack_shapes", "stack_shapes_pointers", "stack_shapes_debug_frame", "stack_shapes_plain");
  CAPTURE(program);
  const Subject subject({workload(program), "nested"});
  CHECK(frames_of(read(subject)) == nested);
  CHECK(unwind(subject.snapshot()) == nested);
}

TEST_CASE_METHOD(Live, "a stack goes on through a signal handler", "[symbols]") {
  const Subject subject({workload("stack_shapes"), "signal"});
  CHECK(frames_of(read(subject)) == "main;interrupted;on_signal;wait_here");
  CHECK(unwind(subject.snapshot()) == "main;interrupted;on_signal;wait_here");
}

TEST_CASE_METHOD(Live, "every instruction unwinds, in the PLT, the dynamic linker and the vDSO",
                 "[symbols]") {
  Process child({workload("stack_shapes"), "steps"});
  int status = 0;
  REQUIRE(waitpid(child.pid(), &status, WUNTRACED) == child.pid());
  REQUIRE(ptrace(PTRACE_SEIZE, child.pid(), 0, 0) == 0);
  REQUIRE(waitpid(child.pid(), &status, 0) == child.pid());
  std::set<std::string> leaf_modules;
  std::set<std::string> leaves;
  std::set<std::string> wrong;
  for (int step = 0; step < 5000; ++step) {
    const StackId stack = symbolizer.resolve(snapshot_of_stopped(child.pid(), 16384).raw_stack()).stack;
    if (!frames_of({stack}).starts_with("main;exercise")) wrong.insert(join(catalog.labels(stack), ";"));
    const FrameId leaf = catalog.stack(stack).frames.back();
    leaf_modules.emplace(base_name(catalog.name(catalog.frame(leaf).module)).substr(0, 3));
    leaves.insert(catalog.label(leaf));
    if (catalog.label(leaf) == "do_nothing") break;
    REQUIRE(ptrace(PTRACE_SINGLESTEP, child.pid(), 0, 0) == 0);
    REQUIRE(waitpid(child.pid(), &status, 0) == child.pid());
  }
  ptrace(PTRACE_DETACH, child.pid(), 0, 0);
  // On arm64 nothing describes the four instructions after the first PLT entry has pushed two words.
  if (Architecture::host()->link_register && wrong.size() <= 4) {
    std::erase_if(wrong, [](const std::string& stack) { return stack.starts_with("[truncated]"); });
  }
  CAPTURE(wrong);
  CHECK(wrong.empty());
  CHECK(leaves.contains("clock_gettime@plt"));
  CHECK(leaf_modules == std::set<std::string>{"[vd", "ld-", "lib", "sta"});
}

TEST_CASE_METHOD(Live, "a stack deeper than its copy is completed, or else marked as cut short",
                 "[symbols]") {
  Subject subject({workload("stack_shapes"), "deep"});
  const Snapshot snapshot = subject.snapshot(10000);
  symbolizer.load_process(subject.pid());
  SECTION("from the live thread, and later from what that showed") {
    CHECK(unwind(snapshot) == "[inferred];" + deep_stack());
    subject.kill();
    CHECK(unwind(snapshot) == "[inferred];" + deep_stack());
  }
  SECTION("the process has gone") {
    subject.kill();
    CHECK(unwind(snapshot).starts_with("[truncated];recurse;recurse;recurse;"));
  }
}

TEST_CASE_METHOD(Live, "a sleeper's caller is found among stale return addresses and past a tail call",
                 "[symbols]") {
  const char* program = GENERATE("stack_shapes", "stack_shapes_pointers");
  CAPTURE(program);
  const Subject subject({workload(program), "litter"});
  CHECK(frames_of(read(subject)) == "main;over_litter;variable_frame;wait_here");
  CHECK(unwind(subject.snapshot()) == "main;over_litter;variable_frame;wait_here");
}

TEST_CASE_METHOD(Live, "a deadlock shows both stacks and both locks, and wakes nobody", "[symbols]") {
  const Subject subject(
      {workload(GENERATE("stack_shapes", "stack_shapes_pointers", "stack_shapes_plain")), "deadlock"});
  const std::string statistics = fmt::format("/proc/{}/schedstat", raw(subject.pid()));
  const auto before = read_file(statistics);
  const auto first = read(subject, 0);
  const auto second = read(subject, 1);
  CHECK(read_file(statistics) == before);
  CHECK(frames_of(first) == "main;deadlock;lock_both");
  CHECK(frames_of(second) == "backwards;lock_both");

  const Call& call = catalog.call(first.call);
  CHECK(catalog.name(call.syscall) == "futex");
  CHECK(catalog.name(call.object) == "cache+0x10000");
  CHECK(base_name(catalog.name(call.mapping)).starts_with("stack_shapes"));
  CHECK(call.operation == FUTEX_WAIT_PRIVATE);
  CHECK(call.expected == 2);
  CHECK(call.key_space == static_cast<std::uint64_t>(subject.process.pid()));
  CHECK(call.key_offset == call.address);
  CHECK(catalog.name(catalog.call(second.call).object) == "first_lock");
}

TEST_CASE_METHOD(Live, "a thread that is running or gone is no sleeper", "[symbols]") {
  Process spinner({workload("stack_shapes"), "spin"});
  spinner.await("ready");
  const LocalTid pid{spinner.pid()};
  CHECK_FALSE(symbolizer.read_sleeper(pid, pid, true));
  spinner.signal(SIGKILL);
  spinner.wait();
  CHECK_FALSE(symbolizer.read_sleeper(pid, pid, true));
}

TEST_CASE_METHOD(Live, "without leave to read its memory, a sleeper has one user frame", "[symbols]") {
  const Subject subject({workload("stack_shapes"), "nested"});
  CHECK(own_frames(catalog, symbolizer.read_sleeper(subject.pid(), subject.pid(), false).value().stack) ==
        "[truncated]");
}

TEST_CASE_METHOD(Live, "a descriptor is named by what it is", "[symbols]") {
  const Subject reader({workload("stack_shapes"), "nested"});
  const Call& pipe = catalog.call(read(reader).call);
  CHECK(catalog.name(pipe.syscall) == "read");
  CHECK(catalog.name(pipe.object).starts_with("pipe:["));

  const Subject receiver({workload("stack_shapes"), "socket"});
  const std::string out = receiver.process.out();
  const auto ports = split(split(out, '\n').at(0), ' ');
  const Call& socket = catalog.call(read(receiver).call);
  CHECK(catalog.name(socket.syscall) == "recvfrom");
  CHECK(catalog.name(socket.object) ==
        fmt::format("tcp 127.0.0.1:{}->127.0.0.1:{}", ports.at(0), ports.at(1)));
}

TEST_CASE_METHOD(Live, "a futex in a shared file is one futex, wherever each process maps it", "[symbols]") {
  const TempDir folder;
  const std::string path = folder.write("shared", std::string(12288, '\0'));
  const Subject one({workload("stack_shapes"), "shared", "0", path, "0"});
  const Subject other({workload("stack_shapes"), "shared", "0", path, "4096"});
  const Call& first = catalog.call(read(one).call);
  const Call& second = catalog.call(read(other).call);
  CHECK(catalog.name(first.mapping) == path);
  CHECK(first.key_space >> 63U == 1);
  CHECK(first.key_space == second.key_space);
  CHECK(first.key_offset == 0x1040);
  CHECK(second.key_offset == 0x1040);
}

TEST_CASE("calls stop growing at a limit, and those already known go on", "[symbols]") {
  Catalog catalog;
  ProcessTable processes(false, "", catalog);
  CallNamer namer(catalog);
  ThreadMemory memory;
  const Syscall futex{catalog.intern("futex"), Syscall::Shape::futex};
  const auto wait_at = [&](std::uint64_t address) {
    return catalog
        .call(namer.name(futex, {address}, processes.find(LocalTid{7}, LocalTid{7}), LocalTid{7}, memory))
        .address;
  };
  for (std::uint64_t index = 1; index <= CallNamer::most_calls; ++index) wait_at(4 * index);
  CHECK(wait_at(4 * CallNamer::most_calls + 4) == 0);
  CHECK(wait_at(8) == 8);
  CHECK(namer.overflows() == 1);
}

TEST_CASE_METHOD(Live, "a chain of frame pointers is whole only if it reaches an entry point", "[symbols]") {
  const Subject subject({workload("stack_shapes"), "nested"});
  const Stack whole = catalog.stack(symbolizer.resolve(subject.snapshot().raw_stack()).stack);
  std::uint64_t base = 0;
  for (const Mapping& mapping : subject.mappings()) {
    if (mapping.executable && mapping.path == workload("stack_shapes"))
      base = mapping.start - mapping.file_offset;
  }
  const auto address_in = [&](std::string_view function) {
    for (const FrameId frame : whole.frames) {
      if (catalog.label(frame) == function) return base + catalog.frame(frame).address;
    }
    return std::uint64_t{0};
  };
  const auto name = [&](const std::vector<std::uint64_t>& chain) {
    return own_frames(catalog, symbolizer.resolve({subject.pid(), subject.pid(), chain}).stack);
  };
  CHECK(name({PERF_CONTEXT_USER, address_in("wait_here"), address_in("main"), 0x1234}) == "main;wait_here");
  CHECK(name({PERF_CONTEXT_USER, address_in("wait_here"), 0x1234, address_in("main")}) ==
        "[truncated];wait_here");
  CHECK(name({PERF_CONTEXT_USER, 0x1234}) == "[truncated];0x1234");
}

TEST_CASE_METHOD(Live, "a damaged stack ends the walk, and never the program", "[symbols]") {
  Subject subject({workload("stack_shapes_pointers"), "signal"});
  const Snapshot sound = subject.snapshot();
  REQUIRE(unwind(sound) == "main;interrupted;on_signal;wait_here");
  subject.kill();
  std::uint64_t random = 1;
  std::size_t cut_short = 0;
  for (int round = 0; round < 2000; ++round) {
    Snapshot damaged = sound;
    const auto any_word = [&] { return (random = mix(random + 1)) % (sound.memory.size() / 8) * 8; };
    for (int swap = 0; swap < 100; ++swap)
      std::memcpy(&damaged.memory[any_word()], &sound.memory[any_word()], 8);
    cut_short += unwind(damaged).starts_with("[truncated]") ? 1 : 0;
  }
  CHECK(cut_short > 100);
}

TEST_CASE("the register masks are perf's", "[symbols]") {
  CHECK(Architecture::named("x86_64")->unwind_mask() == 0xff01ff);
  CHECK(Architecture::named("x86_64")->fingerprint_mask() == 0x0401f8);
  CHECK(Architecture::named("aarch64")->unwind_mask() == 0x1ffffffff);
  CHECK(Architecture::named("aarch64")->fingerprint_mask() == 0x1e000000f);
  CHECK(Architecture::named("armv7l") == nullptr);
}

}  // namespace
}  // namespace tsuite::test
