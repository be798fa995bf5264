// Names optimised code by its address alone, with the functions that were inlined into it.
#pragma once

#include <unordered_map>
#include <vector>

#include "common/symbols/runtimes/node/v8_functions.hpp"

namespace tsuite::node {

class V8Code {
 public:
  struct Site {
    Tagged function;              // that was compiled
    std::vector<FrameId> frames;  // innermost first
  };

  V8Code(V8Heap& heap, V8Functions& functions) : heap_(heap), functions_(functions) {}

  /// Null unless the address lies in optimised code. Valid until the next call.
  const Site* find(std::uint64_t address);

 private:
  struct Known {
    Tagged instructions;
    std::uint64_t identity = 0;  // other code may come to have the address
    std::optional<Site> site;
    int tries_left =
        0;  // while the site lacks a name: the collector may have been moving what it is read from
  };

  Tagged instructions_before(std::uint64_t address);
  std::optional<Object> code_of(Tagged instructions);
  std::uint64_t identity_of(const Object& code) const;
  std::optional<Site> read_site(const Object& code, std::uint64_t offset);
  void try_site(Known& known, const Object& code, std::uint64_t address);
  FrameId frame_of(Tagged function, SourcePosition position);

  V8Heap& heap_;
  V8Functions& functions_;
  std::unordered_map<std::uint64_t, Known> known_;  // by address
};

}  // namespace tsuite::node
