// Finding the right file for a mapping, and never a wrong one.
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/strings.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/debug_files.hpp"
#include "common/symbols/elf/line_table.hpp"
#include "common/symbols/elf/source_lines.hpp"
#include "common/symbols/process/process_image.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/subject.hpp"

namespace tsuite::test {
namespace {

const std::string nested = "main;outer;shapes::middle;wait_here";

std::string build_id_of(const std::string& path) {
  const auto file = open_matching("", path, "");
  return file ? file->build_id() : "";
}

/// Creates the file with its folders.
void put(const std::string& path, std::string_view bytes) {
  for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), 0755);
  }
  REQUIRE(write_all(Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644)).get(), bytes));
}

std::string bytes_of(std::string_view workload_name) { return read_file(workload(workload_name)).value(); }

/// Sets a variable of the environment for its own life.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

/// A copy of a workload, blocked in a folder of its own.
struct Running {
  explicit Running(std::string_view workload_name = "stack_shapes", const char* shape = "nested")
      : path(copy_workload(workload_name, folder, "app")), subject({path, shape}) {}

  std::string frames(Symbolizer& with) {
    return own_frames(catalog, with.resolve(snapshot.raw_stack()).stack);
  }
  std::string frames() { return frames(symbolizer); }
  /// As the capture does for a process that it sees start.
  void replay(Symbolizer& to) const {
    to.on_exec(snapshot.pid);
    for (const Mapping& mapping : mappings) to.on_mapping(snapshot.pid, mapping);
  }
  bool nameless(const std::string& found) const {
    const auto labels = split(found, ';');
    return std::all_of(labels.begin(), labels.end(), [](std::string_view label) {
      return label.starts_with("app+0x") || label == "[truncated]";
    });
  }

  const Variable no_server{"DEBUGINFOD_URLS", ""};
  TempDir folder;
  std::string path;
  Subject subject;
  std::vector<Mapping> mappings = subject.mappings();
  Snapshot snapshot = subject.snapshot();
  Catalog catalog;
  Symbolizer symbolizer{{.live = true}, catalog};
};

TEST_CASE("a stripped binary unwinds, and its frames are offsets, not the nearest names", "[symbols]") {
  Running app("stack_shapes_stripped");
  const std::string frames = app.frames();
  CAPTURE(frames);
  CHECK(app.nameless(frames));
  CHECK(split(frames, ';').size() == 5);
  CHECK_FALSE(contains(frames, "[truncated]"));
}

TEST_CASE("a debug link is followed to the right file only", "[symbols]") {
  const std::string program = GENERATE("stack_shapes", "stack_shapes_plain");  // by build id; by checksum
  CAPTURE(program);
  Running app(program + "_linked");
  const std::string debug_path = app.folder.file(program + ".debug");
  SECTION("beside the binary") {
    put(debug_path, bytes_of(program + ".debug"));
    CHECK(app.frames() == nested);
  }
  SECTION("in .debug") {
    put(app.folder.file(".debug/" + program + ".debug"), bytes_of(program + ".debug"));
    CHECK(app.frames() == nested);
  }
  SECTION("another program's") {
    put(debug_path, bytes_of("stack_shapes_pointers"));
    CHECK(app.nameless(app.frames()));
  }
  SECTION("a FIFO") {
    REQUIRE(mkfifo(debug_path.c_str(), 0644) == 0);
    CHECK(app.nameless(app.frames()));
  }
}

TEST_CASE("symbols come from .gnu_debugdata", "[symbols]") {
  if (!path_exists(workload("stack_shapes") + "_mini")) return skip("xz was missing from the build");
  CHECK(Running("stack_shapes_mini").frames() == nested);
}

TEST_CASE("a debug file is found by its build id", "[symbols]") {
  Running app("stack_shapes_stripped");
  const std::string id = build_id_of(app.path);
  SECTION("under --symfs") {
    put(app.folder.file(fmt::format("usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2))),
        bytes_of("stack_shapes.debug"));
    Symbolizer symbolizer({.live = true, .symfs = app.folder.path()}, app.catalog);
    CHECK(app.frames(symbolizer) == nested);
  }
  SECTION("from debuginfod, once it is set up") {
    if (dlopen("libdebuginfod.so.1", RTLD_NOW) == nullptr) return skip("libdebuginfod is not installed");
    put(app.folder.file("server/buildid/" + id + "/debuginfo"), bytes_of("stack_shapes.debug"));
    const Variable cache("DEBUGINFOD_CACHE_PATH", app.folder.file("cache"));
    CHECK(app.nameless(app.frames()));
    const Variable server("DEBUGINFOD_URLS", "file://" + app.folder.file("server"));
    Symbolizer symbolizer({.live = true}, app.catalog);
    CHECK(app.frames(symbolizer) == nested);
  }
}

TEST_CASE("names outlive the binary and the process", "[symbols]") {
  Running app(GENERATE("stack_shapes", "stack_shapes_plain"));
  SECTION("replaced before tracing began") {
    unlink(app.path.c_str());
    put(app.path, bytes_of("stack_shapes_pointers"));
  }
  SECTION("the process exits and the binary is deleted before the first sample is read") {
    app.symbolizer.load_process(app.subject.pid());
    app.subject.kill();
    unlink(app.path.c_str());
  }
  SECTION("the process has gone before its mappings are read") {
    app.subject.kill();
    app.replay(app.symbolizer);
  }
  SECTION("truncated after its first use") {
    app.frames();
    app.subject.kill();
    REQUIRE(truncate(app.path.c_str(), 0) == 0);
  }
  SECTION("a forked child has its parent's, whatever the parent does next") {
    const LocalTid child{0x3fffffff};
    app.symbolizer.on_fork(app.subject.pid(), child);
    app.symbolizer.on_mapping(app.subject.pid(), {.start = 0, .length = UINT64_MAX, .executable = false});
    app.symbolizer.on_exit(app.subject.pid());
    app.snapshot.pid = child;
  }
  CHECK(app.frames() == nested);
}

TEST_CASE("what has taken a binary's place gives no names, and does not block", "[symbols]") {
  Running app(GENERATE("stack_shapes", "stack_shapes_plain"));
  for (Mapping& mapping : app.mappings) mapping.time = monotonic_now();
  sleep_for(25_ms);  // file times advance in ticks
  app.subject.kill();
  const auto after = [&](auto replace) {
    unlink(app.path.c_str());
    REQUIRE(replace(app.path.c_str()) == 0);
    app.replay(app.symbolizer);
  };
  SECTION("another program, in the same inode") {
    put(app.path, bytes_of("stack_shapes_pointers"));
    app.replay(app.symbolizer);
  }
  SECTION("overwritten after it was found") {
    app.replay(app.symbolizer);
    put(app.path, bytes_of("stack_shapes_pointers"));
  }
  SECTION("truncated after it was found") {
    app.replay(app.symbolizer);
    REQUIRE(truncate(app.path.c_str(), 100) == 0);
  }
  SECTION("a FIFO") {
    after([](const char* path) { return mkfifo(path, 0644); });
  }
  SECTION("a link to a device") {
    after([](const char* path) { return symlink("/dev/zero", path); });
  }
  SECTION("a link to another program") {
    after([](const char* path) { return symlink(workload("stack_shapes_pointers").c_str(), path); });
  }
  const std::string frames = app.frames();
  CAPTURE(frames);
  CHECK(app.nameless(frames));
  CHECK(contains(frames, "app+0x"));
}

TEST_CASE_METHOD(Running, "a recording uses a file with the same build id, or one under --symfs",
                 "[symbols]") {
  const TempDir symfs;
  const Variable home("HOME", symfs.path());
  for (Mapping& mapping : mappings) mapping.build_id = build_id_of(mapping.path);
  const std::string id = build_id_of(path);
  subject.kill();
  const auto recorded_frames = [&](const std::string& root) {
    Symbolizer reader({.symfs = root}, catalog);
    replay(reader);
    return frames(reader);
  };
  CHECK(recorded_frames("") == nested);
  put(path, bytes_of("stack_shapes_pointers"));
  CHECK(nameless(recorded_frames("")));
  put(symfs.path() + path, bytes_of("stack_shapes_pointers"));
  CHECK(nameless(recorded_frames(symfs.path())));
  put(symfs.path() + path, bytes_of("stack_shapes"));
  CHECK(recorded_frames(symfs.path()) == nested);
  put(symfs.file(fmt::format(".debug/.build-id/{}/{}/elf", id.substr(0, 2), id.substr(2))),
      bytes_of("stack_shapes"));
  CHECK(recorded_frames("") == nested);

  put(path, bytes_of("stack_shapes"));
  for (Mapping& mapping : mappings) {
    if (mapping.path == path) mapping.build_id.clear();
  }
  CHECK(nameless(recorded_frames("")));
  CHECK(recorded_frames(symfs.path()) == nested);
}

TEST_CASE_METHOD(Running, "20,000 processes and many binaries take few descriptors", "[symbols]") {
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit tight{128, usual.rlim_max};
  const std::size_t open_before = list_directory("/proc/self/fd").size();
  Mapping library =
      *std::find_if(mappings.begin(), mappings.end(), [](const Mapping& m) { return m.executable; });
  library.start = 0x1000'0000;
  library.path = folder.path() + "/";
  setrlimit(RLIMIT_NOFILE, &tight);
  for (std::int32_t index = 0; index < 20'000; ++index) {
    const LocalTid child{0x3000'0000 + index};
    symbolizer.on_fork(subject.pid(), child);
    if (index % 100 != 0) continue;
    library.path += "/";  // another path, so another binary
    Mapping another = library;
    another.path += "app";
    symbolizer.on_mapping(child, another);
  }
  const std::size_t open_after = list_directory("/proc/self/fd").size();
  const std::string found = frames();
  setrlimit(RLIMIT_NOFILE, &usual);
  CHECK(open_after - open_before == 16);
  CHECK(found == nested);
}

TEST_CASE("JIT code is named from its process's own map, and from nothing else", "[symbols]") {
  Running app("stack_shapes", "unnamed");
  const std::string out = app.subject.process.out();
  const std::string line = fmt::format("{} 40 secret\n", split(out, '\n').at(0));
  const std::string map = fmt::format("/tmp/perf-{}.map", raw(app.subject.pid()));
  const std::string other = app.folder.write("other", line);
  unlink(map.c_str());
  bool genuine = false;
  SECTION("a plain file") {
    put(map, line);
    genuine = true;
  }
  SECTION("a plain file, after the process has gone") {
    put(map, line);
    app.symbolizer.load_process(app.subject.pid());
    app.subject.kill();
    genuine = true;
  }
  SECTION("a link") { REQUIRE(symlink(other.c_str(), map.c_str()) == 0); }
  SECTION("a link to a device") { REQUIRE(symlink("/dev/zero", map.c_str()) == 0); }
  SECTION("a FIFO") { REQUIRE(mkfifo(map.c_str(), 0644) == 0); }
  SECTION("a hard link") {
    if (link(other.c_str(), map.c_str()) != 0) return skip("the test's folder is not beside /tmp");
  }
  SECTION("another user's") {
    if (geteuid() != 0) return skip("only root can give a file away");
    put(map, line);
    REQUIRE(chown(map.c_str(), 65534, 65534) == 0);
  }
  SECTION("an earlier process's") {
    put(map, line);
    const timespec long_ago[2] = {{-1000, 0}, {-1000, 0}};
    REQUIRE(utimensat(AT_FDCWD, map.c_str(), long_ago, 0) == 0);
  }
  const std::string frames = app.frames();
  unlink(map.c_str());
  CAPTURE(frames);
  if (genuine) {
    CHECK(frames.ends_with("through_jit;secret;wait_here"));
    CHECK(app.symbolizer.doubts().empty());
  } else {
    CHECK(contains(frames, "through_jit;0x"));
    CHECK(app.symbolizer.doubts().at(0).name == "refused_jit_maps");
  }
}

TEST_CASE("a JIT map is followed as it grows, and when it is written anew", "[symbols]") {
  Running app("stack_shapes", "unnamed");
  const std::string out = app.subject.process.out();
  const std::string start = std::string(split(out, '\n').at(0)) + " 40 ";
  const std::string map = fmt::format("/tmp/perf-{}.map", raw(app.subject.pid()));
  const auto comes_to_show = [&](const std::string& text, const std::string& name) {
    put(map, text);
    for (int attempt = 0; attempt < 500; ++attempt, sleep_for(10_ms)) {
      if (app.frames().ends_with(name + ";wait_here")) return true;
    }
    return false;
  };
  unlink(map.c_str());
  CHECK(comes_to_show(start + "cold\n" + start + "wa", "cold"));
  CHECK(comes_to_show(start + "cold\n" + start + "warm\n", "warm"));
  CHECK(comes_to_show(start + "rewritten at greater length than it was before\n", "before"));
  unlink(map.c_str());
}

TEST_CASE_METHOD(Running, "the heap is known even when its record calls it anonymous", "[symbols]") {
  ProcessTable processes(true, "", catalog);
  Mapping heap =
      *std::find_if(mappings.begin(), mappings.end(), [](const Mapping& m) { return m.path == "[heap]"; });
  heap.path = "//anon";
  ProcessImage& process = processes.find(subject.pid(), subject.pid());
  CHECK(process.name_of({heap}) == "[heap]");
  heap.start += 1U << 30U;
  CHECK(process.name_of({heap}) == "[anon]");
}

TEST_CASE("a frame leads to its inlined calls and their lines", "[symbols]") {
  const bool linked = GENERATE(false, true);
  Running app(linked ? "stack_shapes_linked" : "stack_shapes");
  if (linked) put(app.folder.file("stack_shapes.debug"), bytes_of("stack_shapes.debug"));
  const auto frames = app.catalog.stack(app.symbolizer.resolve(app.snapshot.raw_stack()).stack).frames;
  const FrameId middle = *std::find_if(frames.begin(), frames.end(), [&](FrameId frame) {
    return app.catalog.label(frame) == "shapes::middle";
  });
  SourceLines source(app.catalog, "");
  const std::vector<SourceLine>& lines = source.lines(middle, false);
  REQUIRE(lines.size() == 2);
  CHECK(lines[0].function == "shapes::middle");
  CHECK(lines[1].function == "shapes::folded_in");
  CHECK(base_name(lines[0].file) == "stack_shapes.cpp");
  CHECK(lines[1].file == lines[0].file);
  CHECK(lines[1].file.starts_with('/'));
  if (const auto text = read_file(source_file("tests/workloads/stack_shapes.cpp"))) {
    const auto line_of = [&](const char* mark) {
      return 1 + std::count(text->begin(), text->begin() + static_cast<long>(text->find(mark)), '\n');
    };
    CHECK(lines[0].line == line_of("the outer line"));
    CHECK(lines[1].line == line_of("the inner line"));
  }

  const CodeLocation code = source.locate(middle).value();
  CHECK(code.address - code.function_begin == app.catalog.frame(middle).offset);
  CHECK(code.address < code.function_end);
  CHECK((read_file(code.path) == read_file(app.path)));

  app.subject.kill();
  put(app.path, bytes_of("stack_shapes_debug_frame"));
  SourceLines later(app.catalog, "");
  CHECK(later.lines(middle, false).empty());
  CHECK_FALSE(later.locate(middle));
}

TEST_CASE("debug data whose strings have no end gives no lines", "[symbols]") {
  std::string bytes = bytes_of("stack_shapes");
  const auto file = ElfFile::open(memory_file(bytes));
  const auto has_lines = [&] {
    LineTable table(ElfFile::open(memory_file(bytes)), "");
    const std::uint64_t start = file->section_address(".text");
    for (std::uint64_t address = start; address < start + 4096; address += 16) {
      if (!table.lines_at(address, "f").empty()) return true;
    }
    return false;
  };
  REQUIRE(has_lines());
  const std::string_view strings = file->section_bytes(GENERATE(".debug_str", ".debug_line_str"));
  bytes.at(bytes.find(strings) + strings.size() - 1) = 'x';
  CHECK_FALSE(has_lines());
}

}  // namespace
}  // namespace tsuite::test
