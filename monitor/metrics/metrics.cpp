#include "monitor/metrics/metrics.hpp"

namespace tsuite::monitor {
namespace {

/// A series begins when it has something to say.
void add_if_any(Exposition& out, const std::string& labels, const Labels& more, Nanos time) {
  if (time > 0_ns) out.add(label_text(more, labels), time);
}

template <typename Kind, std::size_t size>
void add_by_kind(Exposition& out, const std::string& labels, const std::string& label,
                 const std::array<Nanos, size>& times, std::string_view (*name_of)(Kind)) {
  for (std::size_t kind = 0; kind < size; ++kind)
    add_if_any(out, labels, {{label, std::string(name_of(static_cast<Kind>(kind)))}}, times[kind]);
}

}  // namespace

void Metrics::add(const PeriodSums& period) {
  traced_ += period.length;
  unknown_ += period.unknown;
  for (const GroupSums& sums : period.groups) {
    Group& group = groups_.at(sums.name, sums.activity);
    group.times += sums.times;
    for (const auto& [name, time] : sums.behind) group.behind.at(name, time) += time;
    for (const auto& [name, time] : sums.quotas) group.quotas.at(name, time) += time;
  }
  groups_.age(period.living);
  groups_.change_each([&](Group& group) {
    group.behind.age(period.living);
    // A quota's cgroup need have no threads of its own, so its series lasts as long as the group's.
    Names quotas;
    group.quotas.for_each([&](const std::string& name, Nanos) { quotas.insert(name); });
    group.quotas.age(quotas);
  });
}

void Metrics::write(Exposition& out) const {
  std::vector<std::pair<std::string, const Group*>> rows;
  groups_.for_each([&](const std::string& name, const Group& group) {
    rows.emplace_back(label_text(labels_of(name, by_)), &group);
  });

  out.histogram("tsuite_runqueue_delay_seconds", "Single waits for a CPU, by length.");
  for (const auto& [labels, group] : rows) write_histogram(out, labels, group->times.delays);
  out.counter("tsuite_delay_seconds_total", "Time runnable but not running, by what was in the way.");
  for (const auto& [labels, group] : rows) write_delay(out, labels, *group);
  out.counter("tsuite_running_seconds_total", "Time on a CPU.");
  for (const auto& [labels, group] : rows) out.add(labels, group->times.running);
  out.counter("tsuite_blocked_seconds_total", "Time asleep, whether idle or held up, by reason.");
  for (const auto& [labels, group] : rows)
    add_by_kind(out, labels, "reason", group->times.blocked, activity_name);
  out.counter("tsuite_unsure_blocked_seconds_total", "Time asleep whose reason may be wrong.");
  for (const auto& [labels, group] : rows) {
    add_if_any(out, labels, {{"stack", "estimated"}}, group->times.estimated_stacks);
    add_if_any(out, labels, {{"stack", "missing"}}, group->times.missing_stacks);
  }
  out.counter("tsuite_held_seconds_total",
              "Time with work to do that could not be done, by kind of finding.");
  for (const auto& [labels, group] : rows)
    add_by_kind(out, labels, "kind", group->times.held, why::kind_name);

  out.counter("tsuite_unknown_seconds_total", "Threads' time of which the trace cannot tell.");
  out.add("", unknown_);
  out.counter("tsuite_traced_seconds_total", "The length of the trace that the other counters cover.");
  out.add("", traced_);
}

void Metrics::write_histogram(Exposition& out, const std::string& labels, const DelayBuckets& delays) {
  std::uint64_t count = 0;
  for (std::size_t bucket = 0; bucket < delays.counts.size(); ++bucket) {
    count += delays.counts[bucket];
    const bool last = bucket == DelayBuckets::bounds.size();
    out.add(label_text({{"le", last ? "+Inf" : seconds_text(DelayBuckets::bounds[bucket])}}, labels), count,
            "_bucket");
  }
  out.add(labels, delays.sum, "_sum");
  out.add(labels, count, "_count");
}

void Metrics::write_delay(Exposition& out, const std::string& labels, const Group& group) const {
  using enum sched::Share::Cause;
  const auto add = [&](sched::Share::Cause cause, const Labels& more, Nanos time) {
    add_if_any(out, label_text({{"cause", std::string(sched::cause_name(cause))}}, labels), more, time);
  };
  group.behind.for_each([&](const std::string& name, Nanos time) {
    Labels neighbour{{"behind", name}};
    if (by_ == GroupBy::cgroup) append(neighbour, identity_labels(name, "behind_"));
    add(thread, neighbour, time);
  });
  group.quotas.for_each([&](const std::string& name, Nanos time) {
    add(throttled, {{"behind", ""}, {"quota", name}}, time);
  });
  add(idle, {{"behind", ""}}, group.times.delay_while_idle);
  add(unknown, {{"behind", ""}}, group.times.delay_unexplained);
}

}  // namespace tsuite::monitor
