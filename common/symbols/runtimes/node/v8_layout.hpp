// Where one build of V8 keeps what a stack needs. Some of it is in the binary's v8dbg_ symbols.
#pragma once

#include <cstdint>
#include <optional>

#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::node {

struct V8Version {
  std::int32_t major = 0;
  std::int32_t minor = 0;

  bool operator==(const V8Version&) const = default;
};

/// A number in an object's map. Each build has its own.
enum class ObjectType : std::uint16_t {};

struct V8Layout {
  /// What the metadata leaves out, or names differently in each release. In bytes from an object's start.
  struct Fields {
    V8Version version;
    std::uint32_t instructions = 0;  // in the object that holds them
    std::uint32_t code_size = 0;
    std::uint32_t code_deoptimization = 0;
    std::uint32_t code_positions = 0;
    std::uint32_t deoptimization_literals = 0;
    std::uint32_t deoptimization_function = 0;  // the inlinings follow it
    std::uint32_t function_scope = 0;
    std::uint32_t function_script = 0;
    std::uint32_t bytecode_positions = 0;
    std::uint32_t position_flags = 0;  // how many bits lie below each step in a table of positions
    bool scope_starts_with_range = false;
  };
  struct Types {
    ObjectType code{};
    ObjectType instructions{};  // the same as `code` until V8 11
    ObjectType bytecode{};
    ObjectType function{};  // a SharedFunctionInfo: what all closures of a function share
    ObjectType scope{};
    ObjectType script{};
  };

  Fields fields;
  Types types;
  std::uint32_t closure_function = 0;
  std::uint32_t bytecode_data = 0;
  std::uint32_t scope_variables = 0;  // in words, after the map
};

/// Nothing if the binary is not V8's.
std::optional<V8Version> read_v8_version(RuntimeProcess& process);
/// Nothing for a version that was never run, or a build without metadata or with compressed pointers.
std::optional<V8Layout> read_v8_layout(RuntimeProcess& process, V8Version version);

}  // namespace tsuite::node
