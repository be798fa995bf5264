// Recognises the part of the interpreter's loop that the compiler has moved away from the rest.
#pragma once

#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::python {

/// A build with profile-guided optimisation gives the loop's rare paths a function of their own, which has no
/// name once it is stripped. It is the one that the loop jumps into at many places.
class ColdLoop {
 public:
  /// `loop` is the address of its named part.
  ColdLoop(RuntimeProcess& process, std::uint64_t loop, NameId name)
      : process_(process), loop_(loop), name_(name), module_(process.catalog().intern(process.path())) {}

  /// For the frame at an address: the same with the loop's name, or `none` if it is not in the loop.
  FrameId rename(FrameId id, std::uint64_t address);

 private:
  std::vector<std::uint64_t> find_exits(std::uint64_t file_start);

  RuntimeProcess& process_;
  std::uint64_t loop_;
  NameId name_;
  NameId module_;
  std::optional<std::vector<std::uint64_t>> exits_;  // where the loop jumps to, as sorted offsets in the file
  HashMap<FrameId, FrameId> answers_;
};

}  // namespace tsuite::python
