// Guesses from a stack alone whether a wait was for work, to put such waits last. `why` has the evidence.
#pragma once

#include "common/frames/wait_classifier.hpp"
#include "offcpu/stack_times.hpp"

namespace tsuite::offcpu {

inline const WaitMeaning& meaning_of(const Site& site, WaitClassifier& classifier) {
  return classifier.classify(site.stack, CallId::none, TaskState::blocked);
}

inline bool is_often_idle(const Site& site, WaitClassifier& classifier) {
  if (site.origin != Site::Origin::wait) return false;
  if (const Intent intent = classifier.intent(site.stack); intent != Intent::unknown)
    return intent == Intent::work;
  const WaitMeaning& meaning = meaning_of(site, classifier);
  return meaning.wants_work || meaning.activity == Activity::sleep || meaning.activity == Activity::poll ||
         meaning.activity == Activity::condition || meaning.activity == Activity::child;
}

}  // namespace tsuite::offcpu
