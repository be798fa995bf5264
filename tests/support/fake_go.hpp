// A small Go program, with a table of functions and goroutines laid out as Go 1.21 has them.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/symbols/elf/go_program.hpp"
#include "tests/support/fake_process.hpp"

namespace tsuite::test {

class FakeGo : public FakeProcess {
 public:
  /// Each has 64 bytes of code from `text` on and a frame of 24, and is at line 10 of shop.go. The second
  /// half of main.checkOut is an inlined sync.(*Mutex).Lock, at line 20.
  enum Function : std::uint8_t {
    goexit,
    gopark,
    chanrecv,
    semacquire,
    lock_slow,
    check_out,
    refund,
    work,
    count
  };
  static constexpr std::uint64_t text = 0x401000;
  static constexpr std::uint64_t base = 0x500000;  // of its memory

  explicit FakeGo(std::size_t most_goroutines)
      : FakeProcess("/bin/shop", base, records_at(most_goroutines) + most_goroutines * room),
        most_(most_goroutines) {
    program.table = GoTable::open(table_bytes(), text);
    program.table->set_inline_trees(inline_trees());
  }

  static std::uint64_t address_in(Function function) { return text + code_size * function + 40; }

  static std::string table_bytes() {
    constexpr std::uint32_t names = 72;
    const std::string texts = all_names();
    const auto units = static_cast<std::uint32_t>(names + texts.size());
    const std::string files("\0\0\0\0shop.go\0", 12);
    // At 1, frame sizes; at 4, files; at 7, plain lines; at 10, lines with the call; at 15, inlined calls.
    const std::string values("\0\x32\x40\0\x02\x40\0\x16\x40\0\x16\x20\x14\x20\0\0\x20\x02\x20\0", 20);
    std::string bytes = words({0xfffffff1, 0x08010000, count, 0, 1, 0, 0, 0, names, 0, units, 0, units + 4, 0,
                               units + 12, 0, units + 32, 0}) +
                        texts + files + values;
    constexpr std::uint32_t record_size = 72;
    for (std::uint32_t index = 0; index <= count; ++index)
      bytes += words({index * code_size, (count + 1) * 8 + index * record_size});
    for (std::uint32_t index = 0, name = 0; index < count; ++index) {
      const bool inlines = index == check_out;
      bytes += words({index * code_size, name, 0, 0, 1, 4, inlines ? 10U : 7U, 3, 0, 0,
                      index == goexit ? 0x04000100U : 0x04000000U, 0, 0, inlines ? 15U : 0U, ~0U, ~0U, ~0U,
                      inlines ? 0U : ~0U});
      name = static_cast<std::uint32_t>(texts.find('\0', name) + 1);
    }
    return bytes;
  }
  static std::string inline_trees() {
    return words({0, static_cast<std::uint32_t>(all_names().find("sync.(*Mutex).Lock")), 0, 0});
  }

  /// Makes the goroutine if it is new. It waits in `function` for a mutex, or in `work` for a channel.
  void park(std::size_t index, Function function, std::uint64_t object) {
    if (function == work) return park_under(index, {chanrecv, work, goexit}, object);
    park_under(index, {semacquire, lock_slow, function, goexit}, object + 4);
  }
  /// `callers` are innermost first, and `argument` is the first one's.
  void park_under(std::size_t index, const std::vector<Function>& callers, std::uint64_t argument) {
    const std::uint64_t record = set_status(index, waiting);
    const std::uint64_t top = record + room - frame * (callers.size() + 1);
    put(record + 56, top);
    put(record + 64, address_in(gopark));
    for (std::size_t depth = 0; depth < callers.size(); ++depth)
      put(top + frame * (depth + 1) - 8, address_in(callers[depth]));
    put(top + 2 * frame, argument);
  }
  void wake(std::size_t index) { set_status(index, runnable); }
  void run(std::size_t index) { set_status(index, running); }

  GoProgram program{
      .version = "go1.21.13", .release = 21, .x86_64 = true, .pointer_variables = {base, base + 64}};

 private:
  static constexpr std::uint32_t code_size = 64;
  static constexpr std::uint64_t frame = 32;
  static constexpr std::uint64_t room = 416;  // for a record, with its stack at its end
  static constexpr std::uint32_t runnable = 1;
  static constexpr std::uint32_t running = 2;
  static constexpr std::uint32_t waiting = 4;

  static std::uint64_t records_at(std::size_t most) { return 64 + 8 * most; }
  static std::string all_names() {
    std::string names =
        "runtime.goexit runtime.gopark runtime.chanrecv runtime.semacquire1 sync.(*Mutex).lockSlow "
        "main.checkOut main.refund main.work[go.shape.int] sync.(*Mutex).Lock ";
    std::ranges::replace(names, ' ', '\0');
    return names;
  }
  static std::string words(const std::vector<std::uint32_t>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * 4};
  }

  std::uint64_t set_status(std::size_t index, std::uint32_t status) {
    const std::uint64_t record = base + records_at(most_) + index * room;
    length_ = std::max(length_, index + 1);
    put(base + 16, std::array<std::uint64_t, 3>{base + 64, length_, most_});
    put(base + 64 + 8 * index, record);
    put(record, std::array{record + 208, record + room});
    put(record + 72, record);
    put(record + 144, status);
    put(record + 152, std::uint64_t{index + 1});
    ++memory[record + 188 - base];
    return record;
  }

  std::size_t most_;
  std::size_t length_ = 0;
};

}  // namespace tsuite::test
