// The memory of a Node 20 process, with as much in it as its reader looks at.
#pragma once

#include "common/symbols/runtimes/runtime.hpp"
#include "tests/support/fake_process.hpp"

namespace tsuite::test {

class FakeNode : public FakeProcess {
 public:
  static constexpr std::uint64_t base = 0x100000;
  static constexpr std::size_t size = 16384;
  enum Type : std::uint16_t {
    text = 8,
    array = 175,
    code = 245,
    stream,
    bytes,
    bytecode,
    function,
    scope,
    script
  };

  explicit FakeNode(std::int32_t major = 11) : FakeProcess("/usr/bin/node", base, size) {
    const std::pair<std::string, std::int32_t> values[] = {
        {"_ZN2v88internal7Version6major_E", major},
        {"_ZN2v88internal7Version6minor_E", 3},
        {"v8dbg_type_Code__CODE_TYPE", code},
        {"v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE", stream},
        {"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", bytecode},
        {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", function},
        {"v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", scope},
        {"v8dbg_type_Script__SCRIPT_TYPE", script},
        {"v8dbg_class_JSFunction__shared__SharedFunctionInfo", 24},
        {"v8dbg_class_BytecodeArray__data__uintptr_t", 54},
        {"v8dbg_scopeinfo_idx_first_vars", 3},
        {"v8dbg_TaggedSize", 8}};
    for (const auto& [name, value] : values) put(symbols[name] = words({0}) - 1, value);
    map_of_maps_ = words({0});
    put(map_of_maps_ - 1, map_of_maps_);
  }

  static std::uint64_t integer(std::uint64_t value) { return value << 32U; }

  /// Each returns a tagged pointer.
  std::uint64_t words(const std::vector<std::uint64_t>& contents) {
    const std::uint64_t start = next_;
    for (const std::uint64_t word : contents) put(std::exchange(next_, next_ + 8), word);
    next_ += next_ % 16;
    return start + 1;
  }
  std::uint64_t object(Type type, std::vector<std::uint64_t> fields) {
    fields.insert(fields.begin(), words({map_of_maps_, integer(type)}));
    return words(fields);
  }
  /// A string, or an array of bytes.
  std::uint64_t data(Type type, std::string_view contents) {
    std::vector<std::uint64_t> fields(2 + contents.size() / 8);
    fields[0] = integer(contents.size());
    const std::uint64_t made = object(type, fields);
    put_bytes(made + 15, contents);
    return made;
  }

  struct Function {
    std::uint64_t shared;
    std::uint64_t bytecode;
    std::uint64_t closure;
  };
  /// It begins on the second line of its file.
  Function add_function(std::string_view name) {
    const std::uint64_t source =
        object(script, {data(text, "\nfunction f() {\n\n}"), data(text, "/srv/app.js"), 0});
    const std::uint64_t names =
        object(scope, {0, 0, 0, data(text, name), 0, data(text, ""), integer(1), integer(18)});
    const std::uint64_t own_bytecode = object(bytecode, {0, 0, 0, 0});
    const std::uint64_t shared = object(function, {own_bytecode, names, 0, source});
    return {shared, own_bytecode, object(array, {0, 0, shared})};
  }
  /// Returns an address in machine code for `outer`, where `inner` is inlined at its third line.
  std::uint64_t add_code(const Function& outer, const Function& inner) {
    const std::uint64_t literals = object(array, {integer(1), inner.shared});
    const std::uint64_t inlinings = data(bytes, std::string(1, 2 * 17) + std::string(15, '\0'));
    const std::uint64_t undoing =
        object(array, {integer(8), 0, 0, literals, 0, 0, 0, outer.shared, inlinings});
    const std::uint64_t positions = data(bytes, "\x02\x80\x80\x80\x80\x10");
    return object(stream, {object(code, {0, undoing, positions, 0, 0, 0, 32}), 0, 0, 0, 0}) + 24;
  }

  /// The names that the runtime gives to a frame of compiled code with these slots.
  std::vector<FrameId> name_frame(Runtime& runtime, std::uint64_t pc, std::uint64_t closure,
                                  std::uint64_t own_bytecode, bool interrupted = false) {
    constexpr std::uint64_t stack_top = 0x7000;
    const std::uint64_t stack[] = {pc, 0, integer(60), own_bytecode, 1, closure, closure, 0, pc};
    ThreadMemory copy(stack_top, std::as_bytes(std::span(stack)));
    Cursor cursor{.interrupted = interrupted};
    cursor.registers.pc = pc;
    cursor.registers.set(7, stack_top);
    cursor.registers.set(6, stack_top + 56);
    const CodeSite site{.frame = catalog().intern(Frame{.space = Frame::Space::jit})};
    std::vector<FrameId> frames;
    runtime.name_frame(cursor, site, copy, frames);
    runtime.leave_frame(cursor, site, copy);
    return frames;
  }

 private:
  std::uint64_t next_ = base;
  std::uint64_t map_of_maps_ = 0;
};

}  // namespace tsuite::test
