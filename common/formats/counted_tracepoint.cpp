#include "common/formats/counted_tracepoint.hpp"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/event_spelling.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite {
namespace {

class CountingSource final : public Source {
 public:
  CountingSource(std::unique_ptr<Source> source, std::string name, Catalog& catalog)
      : source_(std::move(source)), asked_(std::move(name)), catalog_(catalog), info_(source_->info()) {}

  const TraceInfo& info() const override { return info_; }
  double progress() const override { return source_->progress(); }

  std::span<const Event> next() override {
    const std::span<const Event> batch = source_->next();
    if (!std::exchange(started_, true) || batch.empty()) info_ = source_->info();
    if (asked_.empty() && info_.features.has(Feature::cpu_samples)) given_up_ = true;
    if (given_up_) return batch;
    if (batch.empty() && counted_ != NameId::none) info_.features.add(Feature::cpu_samples);
    events_.clear();
    for (const Event& event : batch) add(event);
    return events_;
  }

 private:
  void add(const Event& event) {
    const NameId counter = is_traced(event) ? counter_of(event) : NameId::none;
    const bool is_other = is_plain_tracepoint(event);
    // The timeline learns names and families from the event, and counts it and its sample as one.
    events_.push_back(event);
    if (asked_.empty() && is_traced(event) &&
        (!is_other || (counted_ != NameId::none && counter != counted_)))
      given_up_ = true;
    if (counter == NameId::none) return;
    counted_ = counter;
    events_.emplace_back(event).payload = CpuSample{.period = 1, .counter = counter};
  }

  /// `none` for an event that is not counted.
  NameId counter_of(const Event& event) {
    if (const Other* other = event.as<Other>()) {
      const auto [found, is_new] = others_.try_emplace(other->name);
      if (is_new) found.value() = counter_named(catalog_.name(other->name));
      return found->second;
    }
    if (is_plain_tracepoint(event)) return counter_named(tracepoint_name(event.payload, catalog_));
    const Tracepoint& tracepoint = tracepoint_of(event.payload);
    if (asked_.empty() || tracepoint.name != wanted_.short_name()) return NameId::none;
    return counter_named(fmt::format("{}:{}", tracepoint.system, tracepoint.name));
  }

  NameId counter_named(std::string_view name) {
    const EventSpelling event(name);
    if (!asked_.empty() && !wanted_.same_tracepoint(event)) return NameId::none;
    if (event.is_tracepoint()) return catalog_.intern(event.name);
    // ftrace's text leaves the system out.
    return wanted_.is_tracepoint() ? catalog_.intern(wanted_.name)
                                   : catalog_.intern(fmt::format("ftrace:{}", event.name));
  }

  std::unique_ptr<Source> source_;
  std::string asked_;
  EventSpelling wanted_{asked_};
  Catalog& catalog_;
  TraceInfo info_;
  HashMap<NameId, NameId> others_;
  std::vector<Event> events_;
  NameId counted_ = NameId::none;
  bool started_ = false;
  bool given_up_ = false;  // No tracepoint was named, and the trace has more than one kind of event.
};

}  // namespace

std::unique_ptr<Source> count_tracepoint(std::unique_ptr<Source> source, std::string name, Catalog& catalog) {
  return std::make_unique<CountingSource>(std::move(source), std::move(name), catalog);
}

}  // namespace tsuite
