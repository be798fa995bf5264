#include "oncpu/stat/counter_set.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/linux/access.hpp"
#include "common/linux/perf_event.hpp"
#include "common/linux/proc.hpp"

namespace tsuite::oncpu {
namespace {

/// Limited to user space, these would count 0 without complaint.
bool happens_only_in_kernel(const Counter& counter) {
  return counter.type == PERF_TYPE_TRACEPOINT ||
         (counter.type == PERF_TYPE_SOFTWARE && (counter.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 counter.config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

bool is_refusal(int error) { return error == EACCES || error == EPERM; }

bool is_absence(int error) {
  return error == ENOENT || error == EOPNOTSUPP || error == ENODEV || error == EINVAL || error == ENXIO;
}

}  // namespace

std::vector<Counter> default_counters(const StatTarget& target) {
  std::vector<Counter> counters;
  for (const char* name : {target.whole_machine ? "cpu-clock" : "task-clock", "context-switches",
                           "cpu-migrations", "page-faults", "cycles", "instructions", "branches",
                           "branch-misses", "cache-references", "cache-misses"}) {
    counters.push_back(find_counter(name));
  }
  return counters;
}

std::vector<CounterSet::Site> CounterSet::sites_of(const StatTarget& target) {
  std::vector<Site> sites;
  if (target.whole_machine) {
    for (const Cpu cpu : target.cpus.empty() ? list_cpus("online") : target.cpus)
      sites.push_back({.cpu = cpu});
    return sites;
  }
  const auto processes = target.is_command ? target.pids : processes_of(target, target.pids);
  const std::vector<LocalTid> followed = threads_of({}, processes);
  for (const LocalTid tid : threads_of(target, processes)) {
    sites.push_back({tid, no_cpu, std::binary_search(followed.begin(), followed.end(), tid)});
  }
  return sites;
}

CounterSet::CounterSet(const std::vector<Counter>& counters, const StatTarget& target)
    : is_command_(target.is_command) {
  // A thread born meanwhile may or may not have inherited the counters, so the only safe cure is to start
  // over.
  std::vector<Site> sites = sites_of(target);
  for (int attempt = 0; attempt == 0 || (raced_ && attempt < 5); ++attempt) {
    opened_.clear();
    reserve_descriptors(sites.size() * (counters.size() + 1));
    for (const Counter& counter : counters) opened_.push_back(open(counter, sites));
    const std::vector<Site> covered = std::exchange(sites, sites_of(target));
    raced_ = !std::includes(covered.begin(), covered.end(), sites.begin(), sites.end());
  }
}

CounterSet::Opened CounterSet::open(const Counter& counter, const std::vector<Site>& sites) const {
  perf_event_attr attributes{};
  attributes.type = counter.type;
  attributes.config = counter.config;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = 1;
  attributes.enable_on_exec = is_command_;
  attributes.exclude_kernel = attributes.exclude_hv = counter.user_only;
  attributes.exclude_user = counter.kernel_only;
  Opened opened{{.counter = counter}};
  for (const Site& site : sites) {
    attributes.inherit = site.inherit;
    Fd event = open_perf_event(attributes, site.tid, site.cpu);
    if (!event && is_refusal(errno) && opened.descriptors.empty() && !counter.kernel_only) {
      attributes.exclude_kernel = 1;
      attributes.exclude_hv = 1;
      event = open_perf_event(attributes, site.tid, site.cpu);
    }
    if (event) {
      opened.descriptors.push_back(std::move(event));
    } else if (is_absence(errno) && opened.descriptors.empty()) {
      return {{counter, Count::Status::not_supported}};
    } else if (errno != ESRCH) {
      throw perf_obstacle(errno, counter.name);
    }
  }
  const bool forced = attributes.exclude_kernel != 0 && !counter.user_only;
  if (forced && happens_only_in_kernel(counter)) return {{counter, Count::Status::not_permitted}};
  if (opened.descriptors.empty()) opened.count.status = Count::Status::not_counted;
  // The clocks run on in the kernel, whatever is excluded.
  opened.count.user_only = forced && !counter.is_clock();
  return opened;
}

void CounterSet::control(unsigned long request) {
  for (const Opened& opened : opened_) {
    for (const Fd& event : opened.descriptors) ioctl(event.get(), request, 0);
  }
}

void CounterSet::start() {
  if (!is_command_) control(PERF_EVENT_IOC_ENABLE);
}

std::vector<Count> CounterSet::stop() {
  control(PERF_EVENT_IOC_DISABLE);
  std::vector<Count> counts;
  for (const Opened& opened : opened_) {
    std::vector<Reading> readings;
    for (const Fd& event : opened.descriptors) {
      Reading reading;
      if (read(event.get(), &reading, sizeof reading) != sizeof reading) {
        throw errno_error("cannot read the counter " + opened.count.counter.name);
      }
      readings.push_back(reading);
    }
    counts.push_back(readings.empty() ? opened.count : add_up(opened.count.counter, readings));
    counts.back().user_only = opened.count.user_only;
  }
  return counts;
}

}  // namespace tsuite::oncpu
