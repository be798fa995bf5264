#include "oncpu/profile/sample_scope.hpp"

#include <algorithm>

#include "common/event/event_spelling.hpp"
#include "common/frames/names.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::oncpu {

FrameId leaf_of(const Catalog& catalog, StackId stack) {
  const auto frames = catalog.stack(stack).frames;
  return frames.empty() ? FrameId::none : frames.back();
}

const CpuSample* SampleScope::sample_of(const Event& event) const {
  const auto* sample = event.as<CpuSample>();
  if (sample == nullptr || !timeline_.shows(event.cpu)) return nullptr;
  if (!timeline_.window().contains(event.time) || !timeline_.scope().time.contains(event.time))
    return nullptr;
  if (side_ == Side::both) return sample;
  const FrameId leaf = leaf_of(timeline_.catalog(), event.stack);
  if (leaf == FrameId::none) return nullptr;
  const bool in_kernel = timeline_.catalog().frame(leaf).space == Frame::Space::kernel;
  return in_kernel == (side_ == Side::kernel) ? sample : nullptr;
}

SampleScope::Activity SampleScope::activity_of(const Event& event) {
  if (event.tid != Tid::idle) return Activity::work;
  // A tracepoint's event happened, wherever that was.
  if (EventSpelling(timeline_.catalog().name(event.as<CpuSample>()->counter)).is_tracepoint())
    return Activity::work;
  const auto [known, is_new] = idle_stacks_.try_emplace(event.stack);
  if (is_new) known.value() = idle_task_activity(event.stack);
  return known->second;
}

SampleScope::Activity SampleScope::idle_task_activity(StackId stack) const {
  const Catalog& catalog = timeline_.catalog();
  const auto frames = catalog.stack(stack).frames;
  const auto any_has = [&](Traits traits) {
    return std::any_of(frames.begin(), frames.end(), [&](FrameId id) {
      return has_trait(catalog.name(catalog.frame(id).function), Frame::Space::kernel, traits);
    });
  };
  if (any_has(trait::interrupt_entry | trait::softirq_entry | trait::serves_interrupt)) return Activity::work;
  if (any_has(trait::idles)) return Activity::idling;
  // Without callers, any function but the idle loop's own is work.
  const bool named = !frames.empty() && catalog.frame(frames.back()).function != NameId::none;
  return named ? Activity::work : Activity::unnamed;
}

void SampleOwner::fold(const Folding& folding) {
  if (!folding.takes(thread)) return;
  const Thread& heir = folding.heir_of(*thread);
  if (comm == thread->comm) comm = heir.comm;
  thread = &heir;
}

SampleOwner SampleScope::owner_of(const Event& event, const Thread* thread) {
  if (thread == nullptr) return {.idle = event.tid == Tid::idle};
  return {.thread = thread, .comm = thread->comm, .selected = thread->selected};
}

bool SampleScope::is_reported(const SampleOwner& owner) const {
  const Target& target = timeline_.scope().target;
  if (owner.thread == nullptr) return target.everything();
  const Thread& thread = *owner.thread;
  if (owner.comm == NameId::none || owner.comm == thread.comm) return thread.selected;
  // --comm chooses by the name of the time. All else holds for a thread's whole life.
  const Catalog& catalog = timeline_.catalog();
  if (target.matches_comm(catalog.name(owner.comm))) return owner.selected;
  return thread.selected && (owner.selected || !target.matches_comm(catalog.name(thread.comm)));
}

ThreadName SampleScope::name_of(const SampleOwner& owner) const {
  if (owner.idle) return {.comm = "swapper"};
  ThreadName name = timeline_.name_of(owner.thread);
  if (owner.comm != NameId::none) name.comm = timeline_.catalog().name(owner.comm);
  return name;
}

}  // namespace tsuite::oncpu
