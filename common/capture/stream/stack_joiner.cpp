#include "common/capture/stream/stack_joiner.hpp"

#include <algorithm>

namespace tsuite {
namespace {

KnownStacks::Occasion occasion_of(const Event& event) {
  const Switch* change = event.as<Switch>();
  return change != nullptr ? std::optional(change->prev_state) : std::nullopt;
}

}  // namespace

RawStack StackJoiner::kernel_part(const PerfRecord::Sample& sample) {
  return {.callchain = {sample.callchain.begin(), std::ranges::find(sample.callchain, PERF_CONTEXT_USER)}};
}

RawStack StackJoiner::whole(const PerfRecord& record, const PerfRecord::Sample& sample) const {
  return {record.pid,       record.tid,    sample.callchain,           sample.register_mask,
          sample.registers, sample.memory, record.time + clock_offset_};
}

StackId StackJoiner::stack_of(const PerfRecord& record, const PerfRecord::Sample& sample) {
  return state_.symbolizer.resolve(has_user_frames(record.pid) ? whole(record, sample) : kernel_part(sample))
      .stack;
}

void StackJoiner::join(const PerfRecord& record, const PerfRecord::Sample& sample) {
  const ProbeSet& set = state_.plan.sets[sample.group];
  Event sampled{.time = record.time, .cpu = record.cpu};
  if (!state_.decoder.decode(sample.tracepoint, sampled)) return;
  const bool is_switch = sampled.as<Switch>() != nullptr;
  const bool newcomer = set.reach == ProbeSet::Reach::unlisted && state_.known.is_target(record.tid);
  const bool stranger = set.user_frames ? !state_.follows(record.pid) : !newcomer;
  if (is_switch && stranger && !state_.plan.features.has(Feature::bystander_stacks)) return;
  Event* twin = state_.merger.find_twin(sampled);
  if (twin == nullptr ? !is_switch : twin->stack != StackId::none) return;

  // An interrupt has no user frames: those are of the thread that it happened to land on.
  KnownStacks::Found found;
  const auto kernel_stack = [&] {
    RawStack in_kernel = kernel_part(sample);
    in_kernel.of_interrupt = sampled.context != Context::task && sampled.as<Wakeup>() != nullptr;
    return state_.symbolizer.resolve(in_kernel).stack;
  };
  const bool own_doing = sampled.context == Context::task ||
                         (!stranger && sampled.context == Context::softirq &&
                          state_.plan.features.has(Feature::sockets) && deliveries_.of(kernel_stack()).sent);
  if (stranger || !own_doing || !has_user_frames(record.pid)) {
    found.stack = kernel_stack();
  } else {
    found =
        newcomer ? resolve_newcomer(record, sample, sampled) : resolve_whole(whole(record, sample), sampled);
  }
  // Without a twin, the CPU stalled between the switch and its sample, as a virtual one can, and the switch
  // has been released.
  if (twin != nullptr) return attach(*twin, found);
  add_sleeper(record.time, sampled.tid, found);
}

KnownStacks::Found StackJoiner::resolve_whole(const RawStack& stack, const Event& sampled) {
  const Symbolizer::Resolved resolved = state_.symbolizer.resolve(stack);
  // What is learnt serves only fingerprints and newcomers.
  const bool needed = !state_.plan.frugal || state_.plan.late_copies_of;
  if (!needed || (sampled.as<Switch>() == nullptr && sampled.as<Wakeup>() == nullptr))
    return {resolved.stack, resolved.call};
  return {known_.learn(stack, occasion_of(sampled), resolved), resolved.call};
}

KnownStacks::Found StackJoiner::resolve_newcomer(const PerfRecord& record, const PerfRecord::Sample& sample,
                                                 const Event& sampled) {
  RawStack stack = whole(record, sample);
  const bool by_frame_pointers = state_.plan.sets[sample.group].attributes.exclude_callchain_user == 0;
  if (by_frame_pointers ||
      (!sample.memory.empty() && !state_.merger.may_have_run(sampled.tid, {record.time, sample.copied_at})))
    return resolve_whole(stack, sampled);
  stack.memory = {};
  const Symbolizer::Resolved resolved = state_.symbolizer.resolve(stack);
  const StackId completed = known_.complete(stack, resolved);
  return {completed != StackId::none ? completed : resolved.stack, resolved.call, true};
}

void StackJoiner::take(std::vector<Fingerprint> fingerprints) {
  known_.begin_round();
  for (const Fingerprint* early : std::span(in_order_).subspan(joined_)) fingerprints.push_back(*early);
  fingerprints_ = std::move(fingerprints);
  in_order_.clear();
  for (const Fingerprint& fingerprint : fingerprints_) in_order_.push_back(&fingerprint);
  std::ranges::stable_sort(in_order_, {}, &Fingerprint::time);
  joined_ = 0;
}

void StackJoiner::join_fingerprints(Nanos until) {
  for (; joined_ < in_order_.size() && in_order_[joined_]->time <= until; ++joined_)
    join(*in_order_[joined_]);
}

void StackJoiner::join(const Fingerprint& fingerprint) {
  Event* twin = nullptr;
  for (Event& event : state_.merger.neighbours(fingerprint.cpu, fingerprint.time, 1)) {
    const Wakeup* wakeup = event.as<Wakeup>();
    const bool same_kind = fingerprint.of_waker ? wakeup != nullptr && wakeup->phase == Wakeup::Phase::waking
                                                : event.as<Switch>() != nullptr;
    const bool nearer = twin == nullptr || event.time - fingerprint.time < fingerprint.time - twin->time;
    if (same_kind && nearer && state_.known.local_id(event.tid) == fingerprint.tid) twin = &event;
  }
  if (twin == nullptr || twin->stack != StackId::none || twin->context != Context::task ||
      !has_user_frames(fingerprint.pid))
    return;
  // A preempted thread can be anywhere.
  if (const Switch* change = twin->as<Switch>(); change != nullptr && is_runnable(change->prev_state)) return;
  const auto words = std::span(fingerprint.words).first(fingerprint.word_count);
  const RawStack stack{fingerprint.pid,
                       fingerprint.tid,
                       words.first(fingerprint.is_chain ? words.size() : 0),
                       state_.plan.sets[fingerprint.group].fingerprints->attributes.sample_regs_user,
                       std::span(fingerprint.registers).first(fingerprint.register_count),
                       std::as_bytes(words.first(fingerprint.is_chain ? 0 : words.size())),
                       fingerprint.time + clock_offset_};
  attach(*twin, known_.recognise(stack, occasion_of(*twin)));
}

// A borrowed stack of a wait follows its switch, so that the thread's own can still replace it. Any other is
// marked.
void StackJoiner::attach(Event& event, const KnownStacks::Found& found) {
  if (found.borrowed && event.as<Switch>() != nullptr) return add_sleeper(event.time, event.tid, found);
  event.stack = found.stack;
  event.call = found.call;
  if (!found.borrowed || state_.catalog.stack(found.stack).quality != Stack::Quality::whole) return;
  const std::span<const FrameId> known = state_.catalog.stack(found.stack).frames;
  const std::vector<FrameId> frames(known.begin(), known.end());
  event.stack = state_.catalog.intern(Stack{frames, Stack::Quality::inferred});
}

void StackJoiner::add_sleeper(Nanos since, Tid tid, const KnownStacks::Found& found) {
  state_.merger.add({.time = since + 1_ns,
                     .tid = tid,
                     .stack = found.stack,
                     .call = found.call,
                     .payload = SleeperStack{since, found.borrowed}});
}

}  // namespace tsuite
