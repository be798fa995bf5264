// `syscall trace`: one call, as a row or as a stack.
#pragma once

#include "common/render/profile/profile.hpp"
#include "syscalls/calls.hpp"

namespace tsuite::syscalls {

class CallDescriber {
 public:
  explicit CallDescriber(const Timeline& timeline) : timeline_(timeline), catalog_(timeline.catalog()) {}

  Fields fields(const SystemCall& call);
  void add_to(Profile& profile, const SystemCall& call) const;

 private:
  struct Argument {
    std::string name;  // empty where the trace has none
    std::optional<std::uint64_t> value;
    std::string text;
  };

  std::vector<Argument> arguments_of(const SystemCall& call) const;
  std::string call_text(const SystemCall& call, const std::vector<Argument>& arguments) const;
  std::vector<std::string> stack_lines(const SystemCall& call) const;

  const Timeline& timeline_;
  const Catalog& catalog_;
  std::optional<bool> redacted_;  // so arguments and results are 0, whatever they were
};

}  // namespace tsuite::syscalls
