#include "cli/inspect/inventory.hpp"

#include <algorithm>
#include <map>

#include "cli/inspect/event_name.hpp"

namespace tsuite::cli {
namespace {

/// Events with the same key have the same name.
std::uint64_t key_of(const Event& event) {
  const std::uint64_t variety =
      std::visit(Overloaded{
                     [](const HalfSwitch& change) -> std::uint64_t { return raw(change.state); },
                     [](const Wakeup& wakeup) -> std::uint64_t { return raw(wakeup.phase); },
                     [](const Fork& fork) -> std::uint64_t { return raw(fork.kind); },
                     [](const BlockIo& io) -> std::uint64_t { return raw(io.phase); },
                     [](const CpuSample& sample) -> std::uint64_t { return raw(sample.counter); },
                     [](const Other& other) -> std::uint64_t { return raw(other.name); },
                     [](const auto&) -> std::uint64_t { return 0; },
                 },
                 event.payload);
  return variety << 8U | event.payload.index();
}

std::vector<Inventory::Use> uses_of(Features features) {
  struct Need {
    bool met;
    std::string_view what;
  };
  const Need switches{features.has(Feature::switches), "sched_switch events"};
  const Need wakeups{features.has(Feature::wakeups), "sched_waking or sched_wakeup events"};
  const Need stacks{features.has(Feature::switch_stacks), "stacks at sched_switch"};
  const Need calls{features.has(Feature::calls), "futex calls, from tsuite record"};
  const Need locks{features.has(Feature::kernel_locks), "lock:contention_begin and _end events"};
  const Need block{features.has(Feature::block_io), "block_rq_issue and block_rq_complete events"};
  const Need samples{features.has(Feature::cpu_samples), "CPU samples"};

  const auto use = [](std::string_view command, Need need, std::initializer_list<Need> extras = {}) {
    if (!need.met) return Inventory::Use{command, false, need.what};
    const Need* extra =
        std::find_if(extras.begin(), extras.end(), [](const Need& each) { return !each.met; });
    return Inventory::Use{command, true, extra == extras.end() ? "" : extra->what};
  };
  return {use("sched latency", switches, {wakeups}),
          use("sched timehist", switches, {wakeups}),
          use("sched map", switches),
          use("export", switches),
          use("offcpu", switches.met ? stacks : switches, {wakeups}),
          use("why", switches, {wakeups, stacks}),
          use("lock report", {locks.met || calls.met, locks.what}, {locks, calls}),
          use("block latency", block),
          use("cpu report", samples)};
}

}  // namespace

void InventoryTaker::count(const Event& event) {
  const Span window = timeline_.window();
  if (!is_traced(event) || event.time < window.begin || event.time > window.end) return;
  Inventory::Kind& kind = kinds_[key_of(event)];
  if (kind.count++ == 0) kind.name = event_name(event, timeline_.catalog());
  if (event.stack != StackId::none) ++kind.with_stack;
}

Inventory InventoryTaker::result() const {
  Inventory inventory{timeline_.info(), timeline_.summary(), timeline_.threads().size()};
  std::map<std::string, Inventory::Kind> by_name;
  for (const auto& [key, kind] : kinds_) {
    Inventory::Kind& sum = by_name[kind.name];
    sum = {kind.name, sum.count + kind.count, sum.with_stack + kind.with_stack};
  }
  for (const auto& [name, kind] : by_name) inventory.kinds.push_back(kind);
  std::stable_sort(inventory.kinds.begin(), inventory.kinds.end(),
                   [](const Inventory::Kind& a, const Inventory::Kind& b) { return a.count > b.count; });
  inventory.uses = uses_of(inventory.info.features);
  return inventory;
}

}  // namespace tsuite::cli
