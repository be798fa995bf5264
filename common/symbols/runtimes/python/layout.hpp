// Where one build of CPython keeps the fields that are read, on a 64-bit machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::python {

/// No field of a thread, a frame or a code object that is read in one piece lies further in.
inline constexpr std::size_t largest_header = 320;

/// Offsets, by the structure that they lead into. A field that a version lacks is 0.
struct Layout {
  struct Interpreter {
    std::uint64_t next = 0;
    std::uint64_t first_thread = 0;
    std::uint64_t gil = 0;  // a pointer, from 3.12
  };
  struct Thread {
    std::uint64_t next = 8;
    std::uint64_t interpreter = 16;
    std::uint64_t frame = 0;  // in 3.11 and 3.12, a pointer to a structure that points to it
    std::uint64_t pthread = 0;
    std::uint64_t native_id = 0;
  };
  struct Frame {
    std::uint64_t previous = 0;
    std::uint64_t code = 0;
    std::uint64_t instruction = 0;  // an index before 3.11, and then a pointer
    std::uint64_t owner = 0;        // in 3.11, whether it is the first of its call of the loop
    std::uint64_t locals = 0;
  };
  struct Code {
    std::uint64_t name = 0;  // qualified, from 3.11
    std::uint64_t file = 0;
    std::uint64_t first_line = 0;
    std::uint64_t lines = 0;
    std::uint64_t flags = 48;
    std::uint64_t instructions = 0;
  };

  int minor = 0;
  std::uint64_t first_interpreter = 0;  // the address of the pointer to it
  std::uint64_t gil = 0;                // its address, before 3.12
  Interpreter interpreter;
  Thread thread;
  Frame frame;
  Code code;
  std::uint64_t ascii_text = 40;  // in a str
  std::uint64_t other_text = 56;
  std::uint64_t shared_keys = 880;  // in a class
};

struct Build {
  std::string name;              // "CPython 3.13"
  std::optional<Layout> layout;  // nothing if it is not understood
};

/// Nothing unless the process's binary is CPython.
std::optional<Build> identify(RuntimeProcess& process);

}  // namespace tsuite::python
