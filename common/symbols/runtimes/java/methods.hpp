// From the address of a JVM's method to its name, file and lines.
#pragma once

#include <vector>

#include "common/base/units.hpp"
#include "common/symbols/runtimes/java/classes.hpp"
#include "common/symbols/runtimes/name_budget.hpp"

namespace tsuite::java {

struct Method {
  struct Line {
    std::uint32_t position;  // in the bytecode
    std::uint32_t number;
  };

  NameId name = NameId::none;  // `none` for the glue that Java's own stack traces leave out
  NameId file = NameId::none;
  std::uint64_t bytecode = 0;
  std::uint64_t bytecode_size = 0;  // 0 for a native method
  std::vector<Line> lines;
};

class Methods {
 public:
  Methods(Vm& vm, const Classes& classes);

  /// Null if there is no method there. Valid until the next call.
  const Method* find(std::uint64_t address);
  const NameBudget& names() const { return names_; }
  bool follows_monitor_enter(const Method& method, std::uint64_t position) const;
  /// Appends its frame, if it has one. Without a position in the bytecode that has no line.
  void add_frame(const Method& method, std::optional<std::uint64_t> position, std::vector<FrameId>& frames);

 private:
  struct Known {
    Method method;
    Nanos read_at;
    std::uint64_t safepoints = 0;
  };

  std::optional<Method> read(std::uint64_t address, NameId name_before);
  std::vector<Method::Line> read_lines(std::uint64_t address, std::uint64_t size) const;
  NameId read_file(std::uint64_t pool, std::uint64_t klass, std::string_view class_name) const;
  std::uint64_t safepoints(Nanos now);

  const Vm& vm_;
  const Classes& classes_;
  Catalog& catalog_;
  NameId module_;
  Field constant_part_;
  std::uint64_t constant_part_size_;
  Field pool_;
  Field words_;
  Field flags_;
  Field bytecode_size_;
  Field name_index_;
  Field holder_;
  Field pool_file_index_;
  Field class_file_index_;  // where the pool has none
  Field safepoint_counter_;

  HashMap<std::uint64_t, Known> known_;
  std::size_t known_bytes_ = 0;
  NameBudget names_;
  std::uint64_t safepoints_ = 0;
  Nanos safepoints_read_at_;
};

}  // namespace tsuite::java
