#include "irq/latency.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/event/doubt_table.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::irq {
namespace {

using Kind = Interrupt::Kind;

}  // namespace

/// Gives the time since the CPU's last event to its innermost handler.
LatencyAnalysis::CpuState& LatencyAnalysis::advance(Cpu cpu, Nanos time) {
  CpuState& state = cpus_[cpu];
  if (!state.nest.empty()) state.nest.back().own += std::max(0_ns, time - state.since);
  state.since = time;
  return state;
}

void LatencyAnalysis::on_event(const Event& event, const Thread* thread) {
  if (event.as<Lost>() != nullptr) {
    if (event.cpu == no_cpu) cpus_.clear();
    cpus_.erase(event.cpu);
    suspended_.clear();
  }
  const auto* interrupt = event.as<Interrupt>();
  if (interrupt == nullptr || event.cpu == no_cpu) return;
  CpuState& state = advance(event.cpu, event.time);
  switch (interrupt->phase) {
    case Interrupt::Phase::raise: state.raised.try_emplace(interrupt->number, event.time); break;
    case Interrupt::Phase::enter: enter(state, event.time, *interrupt); break;
    case Interrupt::Phase::exit: leave(state, event, thread); break;
  }
}

void LatencyAnalysis::enter(CpuState& state, Nanos time, const Interrupt& interrupt) {
  // Nothing runs inside itself, nor a softirq inside anything, so those have ended unseen.
  const auto stale = std::ranges::find_if(state.nest, [&](const Running& run) {
    return interrupt.kind == Kind::soft ||
           (run.handler.kind == interrupt.kind && run.handler.number == interrupt.number);
  });
  unmatched_ += static_cast<std::uint64_t>(state.nest.end() - stale);
  state.nest.erase(stale, state.nest.end());
  Running& run = state.nest.emplace_back(Running{{interrupt.kind, interrupt.number, interrupt.name}, time});
  state.in_step = true;
  if (interrupt.kind != Kind::soft) return;
  if (const auto raised = state.raised.extract(interrupt.number))
    run.delay = std::max(0_ns, time - raised.mapped());
}

void LatencyAnalysis::leave(CpuState& state, const Event& event, const Thread* thread) {
  const Interrupt& interrupt = *event.as<Interrupt>();
  const Span window = timeline_.window();
  const auto found = std::ranges::find_if(state.nest, [&](const Running& run) {
    return run.handler.kind == interrupt.kind && run.handler.number == interrupt.number;
  });
  if (found == state.nest.end()) {
    unmatched_ += state.in_step && window.contains(event.time) ? 1U : 0U;
    return;
  }
  const Running run = *found;
  const bool innermost = found + 1 == state.nest.end();
  if (!innermost) unmatched_ += static_cast<std::uint64_t>(state.nest.end() - found);
  state.nest.erase(found, state.nest.end());
  if (!innermost || run.began < window.begin || event.time > window.end || !timeline_.shows(event.cpu))
    return;
  Totals& totals = sums_[{thread, run.handler, event.cpu}];
  totals.time.add(run.own);
  if (run.delay) totals.delay.add(*run.delay);
}

void LatencyAnalysis::on_handover(const Handover& handover) {
  std::vector<Running>& nest = advance(handover.cpu, handover.time).nest;
  if (handover.prev != nullptr && !nest.empty()) suspended_[*handover.prev] = nest;
  nest.clear();
  if (handover.next != nullptr && suspended_.find(*handover.next) != nullptr)
    nest.swap(suspended_[*handover.next]);
}

void LatencyAnalysis::on_fold(const Folding& folding) {
  folding.forget(suspended_);
  rekey(
      sums_, [&](Key& key) { folding.redirect(key.thread); },
      [](Totals& sum, const Totals& part) { sum.merge(part); });
}

LatencyResult LatencyAnalysis::result() const {
  const Catalog& catalog = timeline_.catalog();
  LatencyResult result;
  std::map<Handler, std::map<Cpu, Totals>> handlers;
  std::map<std::uint32_t, std::pair<ThreadRow, std::map<Handler, Nanos>>> threads;  // by index
  for (const auto& [key, totals] : sums_) {
    if (!timeline_.scope().target.everything() && (key.thread == nullptr || !key.thread->selected)) continue;
    handlers[key.handler][key.cpu].merge(totals);
    const Nanos time = totals.time.total();
    const bool soft = key.handler.kind == Kind::soft;
    if (key.thread == nullptr) {
      result.on_idle += time;
    } else if (soft && serves_softirqs(catalog.name(key.thread->comm))) {
      result.in_softirq_threads += time;
    } else {
      auto& [row, by_handler] = threads[key.thread->index];
      row.thread = timeline_.name_of(key.thread);
      row.count += totals.time.count();
      (soft ? row.soft : row.hard) += time;
      by_handler[key.handler] += time;
    }
  }
  for (const auto& [handler, cpus] : handlers) {
    HandlerRow& row = result.handlers.emplace_back(HandlerRow{.name = std::string(catalog.name(handler.name)),
                                                              .soft = handler.kind == Kind::soft,
                                                              .cpus = {cpus.begin(), cpus.end()}});
    if (handler.kind == Kind::device) row.irq = handler.number;
    for (const auto& [cpu, totals] : cpus) row.totals.merge(totals);
  }
  for (auto& [index, sums] : threads) {
    const auto worst =
        std::ranges::max_element(sums.second, {}, [](const auto& entry) { return entry.second; });
    ThreadRow& row = result.threads.emplace_back(std::move(sums.first));
    row.worst = catalog.name(worst->first.name);
    row.worst_time = worst->second;
  }
  sort_largest_first(result.handlers, [](const HandlerRow& row) { return row.totals.time.total(); });
  sort_largest_first(result.threads, [](const ThreadRow& row) { return row.hard + row.soft; });
  count_doubt(result.warnings, "unmatched_interrupts", unmatched_);
  return result;
}

}  // namespace tsuite::irq
