// What an address in compiled code stands for: the methods inlined there, and the state of its frame.
#pragma once

#include "common/symbols/runtimes/java/code_cache.hpp"
#include "common/symbols/runtimes/java/methods.hpp"

namespace tsuite::java {

class CodePoints {
 public:
  CodePoints(Vm& vm, CodeCache& code, Methods& methods);

  /// Valid until the next call. Unless the code was `interrupted`, `pc` is a return address.
  const CodePoint& at(Blob& blob, std::uint64_t pc, bool interrupted);
  /// For code that is in no method.
  FrameId stub_frame(std::string_view name);

 private:
  struct Code {
    std::string before;
    std::string next;
  };
  /// A row of a method's table of addresses.
  struct Record {
    std::uint64_t pc = 0;
    std::uint64_t scope = 0;  // 0 if it has none
  };

  Code code_around(const Blob& blob, std::uint64_t pc) const;
  CodePoint in_stub(const Blob& blob, std::uint64_t pc, bool interrupted);
  CodePoint in_method(const Blob& blob, std::uint64_t pc, bool interrupted);
  Record first_record_from(const Blob& blob, std::uint64_t pc) const;
  bool add_inlined(const Blob& blob, std::uint64_t scope, std::vector<FrameId>& frames);

  const Vm& vm_;
  CodeCache& code_;
  Methods& methods_;
  std::uint64_t record_size_;
  Field record_pc_;
  Field record_scope_;
  HashMap<std::string, FrameId> stub_frames_;
};

}  // namespace tsuite::java
