// CPython's reader. The input is a version, and then edits to the memory of a sound interpreter.
#include "common/linux/proc.hpp"
#include "common/symbols/runtimes/heap_stacks.hpp"
#include "common/symbols/runtimes/python/line_table.hpp"
#include "common/symbols/runtimes/python/objects.hpp"
#include "common/symbols/runtimes/python/python.hpp"
#include "tests/support/fake_python.hpp"

namespace {

using namespace tsuite;
using test::FakePython;

constexpr std::uint64_t most_reads = 5'000'000;

struct Edit {
  std::uint16_t word;
  std::uint16_t kind;
  std::uint32_t value;
};

void apply(const Edit& edit, FakePython& process) {
  const std::uint64_t size = process.memory.size();
  const std::uint64_t pointer = FakePython::base + edit.value % size / 8 * 8;
  const std::array<std::uint64_t, 4> values{pointer, edit.value, std::uint64_t{edit.value} << 32U,
                                            -std::uint64_t{edit.value}};
  process.set(FakePython::base + edit.word * 8U % size, values[edit.kind % values.size()]);
}

void choose_version(int minor, FakePython& process) {
  process.set(FakePython::version, 0x030000f0U | static_cast<unsigned>(minor) << 16U);
  process.set(FakePython::runtime + 32, FakePython::interpreter);
  if (minor < 11) process.symbols.erase("Py_Version");
  process.symbols[minor == 10 ? "PyIter_Send" : "PyFrame_GetBack"] = FakePython::base;
  if (minor >= 13) process.put_bytes(FakePython::runtime, "xdebugpy");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const int minor = 9 + data[0] % 8;
  FakePython process;
  const std::uint64_t root =
      process.call(process.code("Thread._bootstrap", "/lib/python3/threading.py", 1), 0, true);
  process.set(root + 72, process.string("_name"));
  process.call(process.code("Shop.check_out", "shop.py", 10), 1, false);
  choose_version(minor, process);
  for (std::size_t at = 1; at + sizeof(Edit) <= size; at += sizeof(Edit)) {
    Edit edit{};
    std::memcpy(&edit, data + at, sizeof edit);
    apply(edit, process);
  }
  python::line_at(minor, {reinterpret_cast<const char*>(data), size}, data[size - 1], size);
  const python::Layout layout{.minor = minor, .shared_keys = 8};
  for (const python::Objects::Item& item : python::Objects(process, layout).attributes(root))
    python::Objects(process, layout).text(item.key);

  const std::unique_ptr<Runtime> runtime = find_python(process);
  if (!runtime) return 0;
  std::vector<HeapReading> readings;
  for (int round = 0; round < 3 && runtime->heap_stacks(); ++round)
    runtime->heap_stacks()->read(process, readings);
  for (const HeapReading& reading : readings) {
    if (reading.frames->empty() || reading.frames->front() != FrameId::none) __builtin_trap();
  }
  runtime->thread_names();
  runtime->lock_owner(LocalTid{FakePython::tid},
                      {.arguments = {root}, .stack_pointer = FakePython::native_frame});
  runtime->doubts();
  if (process.reads > most_reads) __builtin_trap();
  return 0;
}
