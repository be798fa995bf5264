// Node's heap and loops, jitdumps, and the machine code that musl's unwind rules are read from.
#include "common/symbols/process/jit_dump.hpp"
#include "common/symbols/runtimes/node/event_loops.hpp"
#include "common/symbols/runtimes/node/js_names.hpp"
#include "common/symbols/runtimes/node/node.hpp"
#include "common/symbols/unwind/musl_code.hpp"
#include "tests/support/fake_node.hpp"

namespace {

using namespace tsuite;
using test::FakeNode;
using test::FakeProcess;

/// Random bytes would never pass for a heap, so each four of them damage a sound one: where, how and with
/// what.
void damage(FakeNode& node, std::string_view input) {
  constexpr std::size_t used_bytes = 2048;
  for (; input.size() >= 4; input.remove_prefix(4)) {
    const auto byte = [&](std::size_t at) { return std::uint64_t{static_cast<std::uint8_t>(input[at])}; };
    const std::uint64_t place = FakeNode::base + (byte(0) << 8U | byte(1)) % used_bytes;
    if (byte(2) % 2 == 0) {
      node.put(place, input[3]);
    } else {
      node.put(place / 8 * 8, FakeNode::base + byte(3) * 16 + 1);
    }
  }
}

void read_heap(std::string_view input) {
  FakeNode node;
  const auto runtime = find_node(node);
  const auto outer = node.add_function("outer");
  const auto inner = node.add_function("");
  const std::uint64_t code = node.add_code(outer, inner);
  for (const std::string_view part : {input.substr(0, input.size() / 2), input.substr(input.size() / 2)}) {
    damage(node, part);
    for (const bool interrupted : {false, true}) {
      node.name_frame(*runtime, code, inner.closure, 0, interrupted);
      node.name_frame(*runtime, 0x50, outer.closure, outer.bytecode, interrupted);
    }
  }
  if (node.reads > 100'000) __builtin_trap();
}

void read_loop(std::string_view input) {
  constexpr std::uint64_t address = 0x1000;
  FakeProcess process("node", address, 1024);
  process.put(address + 184, address);
  process.put(address + 192, 1);
  node::EventLoops loops(process, [](LocalTid /*thread*/, std::int32_t /*descriptor*/) { return false; });
  loops.add(LocalTid{1}, address);
  std::vector<Event> events;
  for (std::size_t at = 0; at < std::min<std::size_t>(input.size(), 64); at += 8) {
    process.put_bytes(address + 544, input.substr(at, 8));
    loops.read(5_ms * static_cast<std::int64_t>(at), events);
  }
  for (const Event& event : events) {
    if (event.as<RuntimePause>()->paused < 0_ns) __builtin_trap();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  read_heap(input);
  read_loop(input);
  JitDumpParser parser;
  while (parser.offset() < size && parser.add(input.substr(parser.offset()))) {
  }
  Catalog catalog;
  node::js_frame_of_label(catalog, input);
  infer_x86_rule(input, 0, size % 2 == 0);
  return 0;
}
