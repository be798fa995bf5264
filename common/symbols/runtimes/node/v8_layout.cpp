#include "common/symbols/runtimes/node/v8_layout.hpp"

#include <algorithm>
#include <string>

namespace tsuite::node {
namespace {

// clang-format off
constexpr V8Layout::Fields known_versions[] = {
    // In the order of the fields.
    {{10, 2}, 128, 40, 16, 24, 32, 64, 16, 32, 32, 1, false},  // Node 18
    {{11, 3},  16, 56, 16, 24, 32, 64, 16, 32, 32, 1, false},  // Node 20
    {{12, 4},  32, 52,  8, 16, 32, 64, 16, 32, 24, 1, false},  // Node 22
    {{13, 6},  32, 56,  8, 16, 40, 72, 24, 40, 24, 1, true},   // Node 24
    {{14, 6},  32, 56,  8, 16, 40, 72, 24, 40, 24, 2, true},   // Node 26
};
// clang-format on

constexpr std::int32_t first_with_instruction_streams = 11;
constexpr std::int32_t largest_value = 4096;

std::optional<std::int32_t> integer(RuntimeProcess& process, std::string_view symbol) {
  const auto address = process.symbol(symbol);
  return address ? process.get<std::int32_t>(*address) : std::nullopt;
}

}  // namespace

std::optional<V8Version> read_v8_version(RuntimeProcess& process) {
  const auto major = integer(process, "_ZN2v88internal7Version6major_E");
  const auto minor = major ? integer(process, "_ZN2v88internal7Version6minor_E") : std::nullopt;
  return major && minor ? std::optional(V8Version{*major, *minor}) : std::nullopt;
}

std::optional<V8Layout> read_v8_layout(RuntimeProcess& process, V8Version version) {
  const auto* fields = std::ranges::find(known_versions, version, &V8Layout::Fields::version);
  if (fields == std::end(known_versions)) return std::nullopt;
  bool whole = true;
  const auto value = [&](std::string_view name) {
    const std::int32_t found = integer(process, "v8dbg_" + std::string(name)).value_or(0);
    whole = whole && found > 0 && found <= largest_value;
    return static_cast<std::uint16_t>(found);
  };
  const auto type = [&](std::string_view name) { return ObjectType{value("type_" + std::string(name))}; };
  const ObjectType code = type("Code__CODE_TYPE");
  const V8Layout layout{.fields = *fields,
                        .types = {.code = code,
                                  .instructions = version.major < first_with_instruction_streams
                                                      ? code
                                                      : type("InstructionStream__INSTRUCTION_STREAM_TYPE"),
                                  .bytecode = type("BytecodeArray__BYTECODE_ARRAY_TYPE"),
                                  .function = type("SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
                                  .scope = type("ScopeInfo__SCOPE_INFO_TYPE"),
                                  .script = type("Script__SCRIPT_TYPE")},
                        .closure_function = value("class_JSFunction__shared__SharedFunctionInfo"),
                        .bytecode_data = value("class_BytecodeArray__data__uintptr_t"),
                        .scope_variables = value("scopeinfo_idx_first_vars")};
  const bool plain_pointers = value("TaggedSize") == sizeof(std::uint64_t);
  return whole && plain_pointers ? std::optional(layout) : std::nullopt;
}

}  // namespace tsuite::node
