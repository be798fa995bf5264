// The memory of a CPython 3.11 with one thread, laid out as its headers have it.
#pragma once

#include "tests/support/fake_process.hpp"

namespace tsuite::test {

class FakePython : public FakeProcess {
 public:
  static constexpr std::uint64_t base = 0x100000;
  static constexpr std::uint64_t version = base;
  static constexpr std::uint64_t runtime = base + 0x10;
  static constexpr std::uint64_t interpreter = base + 0x400;
  static constexpr std::uint64_t thread_state = base + 0x500;
  static constexpr std::uint64_t native_frame = base + 0x600;
  static constexpr int tid = 101;
  /// Of a frame.
  static constexpr std::uint64_t previous = 48;

  explicit FakePython(std::size_t size = 0x2000) : FakeProcess("/usr/bin/python3", base, size) {
    symbols = {{"PyEval_EvalCode", base}, {"Py_Version", version}, {"_PyRuntime", runtime}};
    set(version, 0x030b02f0);
    set(runtime + 40, interpreter);
    set(runtime + 360 + 8, thread_state);
    set(runtime + 360 + 16, 1);
    set(interpreter + 16, thread_state);
    set(thread_state + 16, interpreter);
    set(thread_state + 56, native_frame);
    set(thread_state + 160, tid);
  }

  void set(std::uint64_t address, std::uint64_t value) { put(address, value); }

  /// A function of two instructions, on the two lines after its first.
  std::uint64_t code(std::string_view name, std::string_view file, std::int32_t first_line) {
    const std::uint64_t lines = object(bytes_type_, 40);
    set(lines + 16, 6);
    put_bytes(lines + 32, "\xd8\x01\x02\xd8\x01\x02");
    const std::uint64_t made = object(code_type_, 192);
    set(made + 16, 2);
    put(made + 72, first_line);
    set(made + 112, string(file));
    set(made + 128, string(name));
    set(made + 136, lines);
    return made;
  }

  /// The thread calls a function, which is now at that instruction. Returns its frame.
  std::uint64_t call(std::uint64_t function, std::uint64_t instruction, bool from_c) {
    const std::uint64_t frame = allocate(80);
    set(frame + 32, function);
    set(frame + previous, pointer(native_frame + 8));
    set(frame + 56, function + 184 + 2 * instruction);
    put(frame + 68, from_c);
    set(native_frame + 8, frame);
    return frame;
  }

  std::uint64_t string(std::string_view ascii) {
    const std::uint64_t made = object(string_type_, 48 + ascii.size());
    set(made + 16, ascii.size());
    set(made + 32, 0xe4);
    put_bytes(made + 48, ascii);
    return made;
  }

 private:
  std::uint64_t allocate(std::size_t size) {
    const std::uint64_t start = free_;
    free_ += size / 16 * 16 + 16;
    return start;
  }
  std::uint64_t object(std::uint64_t of_type, std::size_t size) {
    const std::uint64_t made = allocate(size);
    set(made + 8, of_type);
    return made;
  }
  std::uint64_t type(std::string_view name) {
    const std::uint64_t made = allocate(48);
    set(made + 24, made + 32);
    put_bytes(made + 32, name);
    return made;
  }

  std::uint64_t free_ = base + 0x700;
  std::uint64_t string_type_ = type("str");
  std::uint64_t bytes_type_ = type("bytes");
  std::uint64_t code_type_ = type("code");
};

}  // namespace tsuite::test
