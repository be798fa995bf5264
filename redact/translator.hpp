// Copies names, stacks and calls from one catalog to another, with stand-ins for what is not disclosed.
#pragma once

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "redact/stand_ins.hpp"
#include "redact/survey.hpp"

namespace tsuite::redact {

class Translator {
 public:
  /// What a name is, which decides what becomes of it.
  enum class Use : std::uint8_t {
    vocabulary,  // of the kernel, a runtime or tsuite: it stays
    thread,
    function,
    lock,
    path,
    program,  // a path whose last part stays if a disclosed thread has that name
    module,
    source_file,  // of a function that is shown
    descriptor,
    command,
    device,
    event,
    message,
  };

  /// `target` is read at each new thread name.
  Translator(const Catalog& from, Catalog& to, Disclosure disclosure, StandIns& stand_ins,
             const Target& target)
      : from_(from), to_(to), disclosure_(std::move(disclosure)), stand_ins_(stand_ins), target_(target) {}

  NameId name(NameId id, Use use);
  StackId stack(StackId id);
  CallId call(CallId id);

 private:
  std::string text_for(std::string_view text, Use use);
  std::string thread_name(std::string_view comm);
  std::string lock_name(std::string_view symbol);
  FrameId frame(FrameId id);

  const Catalog& from_;
  Catalog& to_;
  Disclosure disclosure_;
  StandIns& stand_ins_;
  const Target& target_;
  HashMap<std::uint64_t, NameId> names_;  // by id and use
  HashMap<FrameId, FrameId> frames_;
  HashMap<StackId, StackId> stacks_;
  HashMap<CallId, CallId> calls_;
};

}  // namespace tsuite::redact
