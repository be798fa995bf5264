// The name, file and lines of each JavaScript function, from its SharedFunctionInfo.
#pragma once

#include <memory>
#include <vector>

#include "common/symbols/runtimes/name_budget.hpp"
#include "common/symbols/runtimes/node/source_positions.hpp"
#include "common/symbols/runtimes/node/v8_heap.hpp"

namespace tsuite::node {

class V8Functions {
 public:
  explicit V8Functions(V8Heap& heap) : heap_(heap) {}

  std::optional<Object> find(Tagged function) {
    return heap_.object(function, heap_.layout().types.function);
  }
  /// Whether this is the function's bytecode.
  bool owns(const Object& function, Tagged bytecode);

  /// Each has the function's first line where the position is not known, and is nothing if the name is not.
  std::optional<FrameId> frame(const Object& function, SourcePosition position = {});
  std::optional<FrameId> frame_in_bytecode(const Object& function, Tagged bytecode, std::uint32_t offset);
  const NameBudget& names() const { return names_; }

 private:
  struct Script {
    std::string file;
    std::vector<std::uint32_t> line_starts;  // empty if the source could not be read
    std::int32_t lines_before = 0;

    /// 0 if it is not known.
    std::uint32_t line_at(std::uint32_t offset) const;
  };
  struct Function {
    std::uint64_t identity = 0;  // another function may come to have its address
    Frame frame;
    std::shared_ptr<const Script> script;
    std::uint32_t begin = 0;  // in the source
    std::uint32_t end = 0;
    HashMap<std::uint32_t, FrameId> by_bytecode_offset;
  };

  Function* known(const Object& function);
  std::optional<Function> read_function(const Object& function);
  std::shared_ptr<const Script> read_script(Tagged pointer);
  FrameId frame_at(const Function& function, SourcePosition position);

  V8Heap& heap_;
  NameBudget names_;
  HashMap<std::uint64_t, Function> functions_;                     // by address
  HashMap<std::uint64_t, std::shared_ptr<const Script>> scripts_;  // by identity
  std::size_t kept_ = 0;                                           // roughly the words in both
};

}  // namespace tsuite::node
