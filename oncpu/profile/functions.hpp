// The functions that frames lie in.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"

namespace tsuite::oncpu {

struct Function {
  std::string name;
  std::string path;  // of its module; empty if that is not known
  bool kernel = false;

  /// The module's file name.
  std::string_view module() const;
  auto operator<=>(const Function&) const = default;
};

/// Numbers the functions, so that frames at different addresses of one function count as one.
class FunctionTable {
 public:
  using Index = std::uint32_t;

  explicit FunctionTable(const Catalog& catalog) : catalog_(catalog) {}

  /// FrameId::none lies in "[unknown]".
  Index index_of(FrameId frame);
  Index index_of(const Function& function);
  /// The functions of a stack, root first; "[unknown]" alone for an empty one.
  std::vector<Index> path_of(StackId stack);
  /// Valid for the table's life.
  const Function& operator[](Index index) const { return *functions_[index]; }

 private:
  const Catalog& catalog_;
  HashMap<FrameId, Index> by_frame_;
  std::map<Function, Index> by_value_;
  std::vector<const Function*> functions_;
};

}  // namespace tsuite::oncpu
