#include "common/symbols/runtimes/node/node.hpp"
#include "common/symbols/process/jit_dump.hpp"
#include "common/symbols/runtimes/node/event_loops.hpp"
#include "common/symbols/runtimes/node/js_names.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/fake_node.hpp"

namespace tsuite::test {
namespace {

std::string text_of(const Catalog& catalog, const Frame& frame) {
  return std::string(catalog.name(frame.function)) + " " + std::string(catalog.name(frame.file)) + ":" +
         std::to_string(frame.line);
}

#ifdef __x86_64__
std::string name(FakeNode& node, Runtime& runtime, std::uint64_t pc, std::uint64_t closure,
                 std::uint64_t bytecode) {
  std::string text;
  for (const FrameId frame : node.name_frame(runtime, pc, closure, bytecode))
    text += text_of(node.catalog(), node.catalog().frame(frame)) + ";";
  return text;
}

TEST_CASE("a frame goes by its bytecode, whatever has taken its closure's place", "[node]") {
  FakeNode node;
  const auto runtime = find_node(node);
  const auto pay = node.add_function("pay");
  const auto refund = node.add_function("refund");
  CHECK(name(node, *runtime, 0x50, refund.closure, pay.bytecode) == "(unknown JavaScript) :0;");
  CHECK(runtime->doubts().at(0).name == "unknown_js_frames");
  CHECK(name(node, *runtime, 0x50, pay.closure, pay.bytecode) == "pay /srv/app.js:2;");
  CHECK(name(node, *runtime, 0x50, refund.closure, pay.bytecode) == "pay /srv/app.js:2;");
  CHECK(name(node, *runtime, 0x50, pay.closure, pay.shared).empty());
  // Another function comes to lie where the first did.
  node.put_bytes(pay.shared - 1, node.memory.substr(refund.shared - 1 - FakeNode::base, 40));
  CHECK(name(node, *runtime, 0x50, pay.closure, pay.bytecode) == "(unknown JavaScript) :0;");
}

TEST_CASE("optimised code goes by its address, with what was inlined", "[node]") {
  FakeNode node;
  const auto runtime = find_node(node);
  const auto other = node.add_function("other");
  const std::uint64_t pc = node.add_code(node.add_function("outer"), node.add_function(""));
  CHECK(name(node, *runtime, pc, other.closure, 0) ==
        "(anonymous app.js:2) /srv/app.js:2;outer /srv/app.js:3;");
  CHECK(name(node, *runtime, pc + 64, other.closure, 0).empty());
}

TEST_CASE("a string that contains itself is given up on", "[node]") {
  FakeNode node;
  const auto runtime = find_node(node);
  const auto function = node.add_function("a name of some length");
  const std::uint64_t string = node.pointer(node.pointer(function.shared + 15) + 31);
  node.put<std::uint16_t>(node.pointer(string - 1) + 11, 1);
  node.put(string + 15, string);
  CHECK(name(node, *runtime, 0x50, function.closure, function.bytecode) == "(unknown JavaScript) :0;");
  CHECK(node.reads < 300);
}
#endif

TEST_CASE("a V8 that is not known gives native frames and one warning", "[node]") {
  const bool known_version = GENERATE(false, true);
  FakeNode node(known_version ? 11 : 99);
  if (known_version) node.put<std::int32_t>(node.symbols["v8dbg_TaggedSize"], 4);
  const auto runtime = find_node(node);
  const auto function = node.add_function("pay");
  CHECK(node.name_frame(*runtime, 0x50, function.closure, function.bytecode).empty());
  REQUIRE(runtime->doubts().size() == 1);
  CHECK(runtime->doubts()[0].name == "unknown_runtime");
  FakeProcess other("/usr/bin/node_exporter", 0x1000, 64);
  CHECK(find_node(other) == nullptr);
}

TEST_CASE("V8's labels for its code give a name, a file and a line", "[node]") {
  Catalog catalog;
  const auto parse = [&](std::string_view label) {
    const auto frame = node::js_frame_of_label(catalog, label);
    return frame ? text_of(catalog, *frame) : "none";
  };
  CHECK(parse("JS:*parse /srv/my app.js:12:15") == "parse /srv/my app.js:12");
  CHECK(parse("LazyCompile:~get size file:///srv/a.mjs:3") == "get size /srv/a.mjs:3");
  CHECK(parse("JS:^ /srv/app.js:7:1") == "(anonymous app.js:7) /srv/app.js:7");
  CHECK(parse("JS:+'readFileSync node:fs:441:22") == "node:fs.readFileSync node:fs:441");
  CHECK(parse("Builtin:ArrayMap") == "none");
  CHECK(parse("Function: of another runtime") == "none");
}

TEST_CASE("a jitdump is read piece by piece, with its moves", "[node]") {
  const auto bytes_of = [](const std::vector<std::uint64_t>& words) {
    return std::string(reinterpret_cast<const char*>(words.data()), words.size() * 8);
  };
  const auto head = [](std::uint64_t kind, std::uint64_t size) { return kind | size << 32U; };
  const std::string file =
      bytes_of({0x4a695444, 40, 0, 0, 0}) + bytes_of({head(0, 5000), 0, 0, 0x1000, 0x1000, 0x40, 1}) +
      "parse" + std::string(5000 - 61, '\0') + bytes_of({head(2, 16), 0}) +
      bytes_of({head(1, 64), 0, 0, 0x3000, 0x1000, 0x3000, 0x40, 1}) + bytes_of({head(0, 3), 0});
  JitDumpParser parser;
  CHECK(!parser.add(file.substr(4)));
  CHECK(parser.add(file.substr(0, 100)));
  CHECK(!parser.symbols().find(0x1010));
  while (parser.add(file.substr(parser.offset(), 3000))) {
  }
  CHECK(parser.symbols().find(0x1010).value_or(Symbol()).name == "parse");
  CHECK(parser.symbols().find(0x303f).value_or(Symbol()).name == "parse");
  CHECK(!parser.symbols().find(0x3040));
  CHECK(parser.offset() == file.size() - 16);
}

TEST_CASE("a loop's turn is told only while its clock stands and it is not polling", "[node]") {
  FakeProcess process("node", 0x1000, 1024);
  bool polling = false;
  node::EventLoops loops(process, [&](LocalTid /*thread*/, std::int32_t /*descriptor*/) { return polling; });
  CHECK(!loops.add(LocalTid{7}, 0x1000));
  process.put<std::uint64_t>(0x1000 + 184, 0x1000);
  process.put<std::uint32_t>(0x1000 + 192, 1);
  REQUIRE(loops.add(LocalTid{7}, 0x1000));
  const auto read = [&](std::int64_t now, std::int64_t clock) {
    process.put(0x1000 + 544, clock);
    std::vector<Event> events;
    loops.read(1_ms * now, events);
    return events.empty() ? std::nullopt : std::optional(events[0].as<RuntimePause>()->span);
  };
  CHECK(read(1000, 990) == Span{1000_ms, 1000_ms});
  CHECK(!read(1020, 1019));
  CHECK(!read(1040, 1019));
  CHECK(read(1060, 1019) == Span{1019_ms, 1060_ms});
  CHECK(read(1080, 1019) == Span{1060_ms, 1080_ms});
  polling = true;
  CHECK(!read(1200, 1090));
  polling = false;
  CHECK(!read(1220, 1090));
  // A clock from another time namespace.
  CHECK(!read(1240, 5));
  CHECK(!read(1260, 25));
}

}  // namespace
}  // namespace tsuite::test
