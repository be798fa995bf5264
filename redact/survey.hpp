// Which names a redacted trace keeps: those of the target, and of the threads that it waited for.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "why/analysis/analysis.hpp"

namespace tsuite::redact {

/// It holds names and not thread ids, so a reused id cannot give another thread's names away.
struct Disclosure {
  using Names = std::set<std::string, std::less<>>;
  Names threads;
  Names symbols;  // of functions and locks
  Names modules;  // paths of binaries
};

class Survey : public Observer {
 public:
  /// Adds itself to the timeline, which must not have been fed yet.
  explicit Survey(Timeline& timeline);

  void on_wait(const Wait& wait) override;
  void on_event(const Event& event, const Thread* thread) override;

  /// Once the timeline has finished. With no target, nothing is disclosed.
  Disclosure result() const;

 private:
  struct Seen {
    std::set<StackId> stacks;
    std::set<NameId> symbols;
  };

  void see(const Thread* thread, StackId stack, CallId id);
  void disclose(const Thread& thread, Disclosure& disclosure) const;

  const Timeline& timeline_;
  sched::Blame blame_;
  why::WhyAnalysis analysis_;
  PerThread<Seen> seen_;
};

/// Whether the call's object is the symbol of a futex, and not the name of a descriptor.
bool names_a_futex(const Call& call, const Catalog& catalog);

}  // namespace tsuite::redact
