// CPython's reader, on memory that is sound, changing or hostile.
#include <fmt/core.h>

#include "common/symbols/runtimes/heap_stacks.hpp"
#include "common/symbols/runtimes/name_budget.hpp"
#include "common/symbols/runtimes/python/functions.hpp"
#include "common/symbols/runtimes/python/line_table.hpp"
#include "common/symbols/runtimes/python/python.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/fake_python.hpp"

namespace tsuite::test {
namespace {

using namespace std::string_view_literals;

/// "|" begins each call of the loop.
std::string read_once(Runtime& runtime, FakePython& process) {
  std::vector<HeapReading> readings;
  runtime.heap_stacks()->read(process, readings);
  std::string text;
  for (const HeapReading& reading : readings) {
    CHECK(raw(reading.tid) == FakePython::tid);
    for (const FrameId id : *reading.frames) {
      const Catalog& catalog = process.catalog();
      const Frame& frame = catalog.frame(id);
      text += id == FrameId::none ? "|"
                                  : fmt::format(" {} {}:{} ", catalog.name(frame.function),
                                                catalog.name(frame.file), frame.line);
    }
  }
  return text;
}

TEST_CASE("a Python thread's frames have their functions, files and lines", "[python]") {
  FakePython process;
  process.call(process.code("serve", "shop.py", 1), 0, true);
  process.call(process.code("Shop.check_out", "shop.py", 10), 1, false);
  process.call(process.code("price", "tax.py", 20), 0, true);
  CHECK(read_once(*find_python(process), process) ==
        "| serve shop.py:2  Shop.check_out shop.py:12 | price tax.py:21 ");
}

TEST_CASE("a code object's memory may be used again for another", "[python]") {
  FakePython process;
  const std::uint64_t code = process.code("first", "<string>", 1);
  process.call(code, 0, true);
  const std::unique_ptr<Runtime> runtime = find_python(process);
  CHECK(read_once(*runtime, process) == "| first <string>:2 ");
  process.put_bytes(process.pointer(code + 128) + 48, "other");
  CHECK(read_once(*runtime, process) == "| other <string>:2 ");
}

TEST_CASE("a Python stack that makes no sense gives no frames, and in the end a warning", "[python]") {
  FakePython process;
  const std::uint64_t code = process.code("serve", "shop.py", 1);
  const std::uint64_t frame = process.call(code, 0, true);
  SECTION("its frames go round") { process.set(frame + FakePython::previous, frame); }
  SECTION("its code is a string") { process.call(process.string("serve"), 0, false); }
  SECTION("it is outside its code") { process.call(code, 2, false); }
  SECTION("its name has no end") { process.set(process.pointer(code + 128) + 16, UINT64_MAX); }
  SECTION("it has lost its caller") { process.put(frame + 68, false); }
  const std::unique_ptr<Runtime> runtime = find_python(process);
  CHECK(read_once(*runtime, process).empty());
  CHECK(process.reads < 200);
  CHECK(runtime->doubts().empty());
  for (int round = 0; round < 100; ++round) read_once(*runtime, process);
  REQUIRE(runtime->doubts().size() == 1);
  CHECK(runtime->doubts()[0].message.starts_with("this build of CPython 3.11 is not understood"));
}

TEST_CASE("a Python stack that is too deep says so, and does not blame the build", "[python]") {
  FakePython process(0x40000);
  const std::uint64_t code = process.code("descend", "shop.py", 1);
  for (int depth = 0; depth < 1500; ++depth) process.call(code, 0, depth == 0);
  const std::unique_ptr<Runtime> runtime = find_python(process);
  for (int round = 0; round < 40; ++round) CHECK(read_once(*runtime, process).empty());
  REQUIRE(runtime->doubts().size() == 1);
  CHECK(runtime->doubts()[0].name == "deep_python_stacks");
}

TEST_CASE("a runtime's names are paid for once each", "[python]") {
  Catalog catalog;
  NameBudget budget;
  const std::string name(NameBudget::most_bytes / 1024, 'f');
  for (int again = 0; again < 2000; ++again) budget.charge(catalog, catalog.intern(name));
  CHECK_FALSE(budget.spent());
  for (int number = 0; number < 1024; ++number)
    budget.charge(catalog, catalog.intern(name + std::to_string(number)));
  CHECK(budget.spent());
}

TEST_CASE("a CPython that is not understood is not read", "[python]") {
  FakePython process;
  std::string expected;
  SECTION("an old one") {
    process.symbols.erase("Py_Version");
    expected = "CPython before 3.9";
  }
  SECTION("a new one whose table has another shape") {
    process.set(FakePython::version, 0x031400f0);
    process.put_bytes(FakePython::runtime, "xdebugpy");
    expected = "CPython 3.20";
  }
  SECTION("a free-threaded one") {
    process.set(FakePython::version, 0x030e00f0);
    process.put_bytes(FakePython::runtime, "xdebugpy");
    process.set(FakePython::runtime + 16, 1);
    expected = "free-threaded CPython 3.14";
  }
  const std::unique_ptr<Runtime> runtime = find_python(process);
  CHECK(runtime->heap_stacks() == nullptr);
  REQUIRE(runtime->doubts().size() == 1);
  CHECK(runtime->doubts()[0].message.starts_with(expected + " is not understood"));
}

TEST_CASE("each version's table of lines is decoded", "[python]") {
  using python::line_at;
  CHECK(line_at(9, "\x00\x01\x08\x02\x04\xff"sv, 10, 6) == 11);
  CHECK(line_at(9, "\x00\x01\x08\x02\x04\xff"sv, 10, 8) == 13);
  CHECK(line_at(9, "\x00\x01\x08\x02\x04\xff"sv, 10, 12) == 12);
  CHECK(line_at(10, "\x08\x01\x02\x80\x04\x02"sv, 10, 6) == 11);
  CHECK(line_at(10, "\x08\x01\x02\x80\x04\x02"sv, 10, 8) == 0);
  CHECK(line_at(10, "\x08\x01\x02\x80\x04\x02"sv, 10, 10) == 13);
  // Two instructions on the first line, one with no line, and one 100 lines on.
  CHECK(line_at(11, "\x81\x00\xf8\xe8\x48\x03"sv, 10, 2) == 10);
  CHECK(line_at(11, "\x81\x00\xf8\xe8\x48\x03"sv, 10, 4) == 0);
  CHECK(line_at(11, "\x81\x00\xf8\xe8\x48\x03"sv, 10, 6) == 110);
  CHECK(line_at(11, "\x81\x00\xf8\xe8\x48\x03"sv, 10, 8) == 0);
}

TEST_CASE("installed packages are not the standard library", "[python]") {
  CHECK(python::in_standard_library("/usr/lib/python3.11/queue.py"));
  CHECK(python::in_standard_library("<frozen importlib._bootstrap>"));
  CHECK_FALSE(python::in_standard_library("/usr/lib/python3/dist-packages/flask/app.py"));
  CHECK_FALSE(python::in_standard_library("/srv/shop/queue.py"));
}

}  // namespace
}  // namespace tsuite::test
