// The reader of HotSpot, on the memory of a small JVM that the input damages.
#include "common/linux/proc.hpp"
#include "common/symbols/runtimes/java/hotspot.hpp"
#include "tests/support/fake_jvm.hpp"

namespace {

using namespace tsuite;

struct Damage {
  std::uint16_t where;
  std::uint16_t how;
  std::uint32_t value;
};

void apply(const Damage& damage, test::FakeJvm& jvm) {
  const std::uint64_t from = (damage.how & 16U) != 0 ? test::FakeJvm::base : jvm.first_object;
  const std::uint64_t at = from + damage.where % (jvm.end - from);
  const std::uint64_t inside = jvm.first_object + damage.value % (jvm.end - jvm.first_object);
  switch (damage.how % 8) {
    case 0: return jvm.put(at, static_cast<std::uint8_t>(damage.value));
    case 1: return jvm.put(at, damage.value);
    case 2: return jvm.put(at & ~7ULL, inside & ~7ULL);
    case 3: return jvm.put(at & ~7ULL, std::int64_t{static_cast<std::int32_t>(damage.value)});
    case 4: return jvm.put(at & ~7ULL, std::uint64_t{damage.value} << 32U);
    case 5: return jvm.innermost.registers.set(damage.where % 16, inside & ~7ULL);
    default: jvm.innermost.registers.pc = inside; jvm.innermost.interrupted = damage.how % 2 == 0;
  }
}

void read_everything(test::FakeJvm& jvm, Runtime& runtime) {
  std::vector<FrameId> frames = jvm.walk(runtime);
  Cursor native{.registers = jvm.innermost.registers, .interrupted = false};
  native.registers.pc = 0;
  ThreadMemory memory;
  const Frame entry{.function = jvm.catalog().intern("ObjectMonitor::EnterI")};
  frames.clear();
  runtime.name_frame(native, {.frame = jvm.catalog().intern(entry)}, memory, frames);
  runtime.thread_names();
  for (const int waiter : {11, 12}) runtime.lock_owner(LocalTid{waiter}, {});
  std::vector<Event> events;
  runtime.read_waits(1_s, events);
  runtime.doubts();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::uint64_t most_reads = 2'000'000;
  test::FakeJvm jvm(size % 2 == 0 ? 17 : 21);
  const std::unique_ptr<Runtime> runtime = java::find_hotspot(jvm);
  // Memory also changes under a reader that has met it.
  for (std::size_t at = 0; at + sizeof(Damage) <= size; at += sizeof(Damage)) {
    if (at == size / sizeof(Damage) / 2 * sizeof(Damage)) read_everything(jvm, *runtime);
    Damage damage{};
    std::memcpy(&damage, data + at, sizeof damage);
    apply(damage, jvm);
  }
  read_everything(jvm, *runtime);
  if (jvm.reads > most_reads) __builtin_trap();
  return 0;
}
