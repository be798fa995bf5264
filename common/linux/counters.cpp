#include "common/linux/counters.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <array>
#include <cerrno>
#include <optional>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/event/event_spelling.hpp"
#include "common/linux/access.hpp"

namespace tsuite {
namespace {

struct Named {
  std::string_view name;
  std::string_view alias;
  std::uint32_t type;
  std::uint64_t config;
};

constexpr auto named_counters = std::to_array<Named>({
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
});

// Both in the order of the kernel's numbers: perf_hw_cache_id, and perf_hw_cache_op_id by result.
constexpr auto caches =
    std::to_array<std::string_view>({"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"});
constexpr auto cache_outcomes = std::to_array<std::string_view>(
    {"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses"});

std::optional<Counter> find_cache_counter(std::string_view name) {
  for (std::uint64_t cache = 0; cache < caches.size(); ++cache) {
    for (std::uint64_t outcome = 0; outcome < cache_outcomes.size(); ++outcome) {
      if (name != fmt::format("{}-{}", caches[cache], cache_outcomes[outcome])) continue;
      return Counter{std::string(name), PERF_TYPE_HW_CACHE,
                     cache | (outcome / 2) << 8U | (outcome % 2) << 16U};
    }
  }
  return std::nullopt;
}

std::optional<Counter> find_builtin(std::string_view name) {
  for (const Named& known : named_counters) {
    if (name == known.name || (!name.empty() && name == known.alias)) {
      return Counter{std::string(known.name), known.type, known.config};
    }
  }
  if (name.starts_with('r')) {
    if (const auto code = parse_integer<std::uint64_t>(name.substr(1), 16)) {
      return Counter{std::string(name), PERF_TYPE_RAW, *code};
    }
  }
  return find_cache_counter(name);
}

Counter find_tracepoint(std::string_view name) {
  const std::size_t colon = name.find(':');
  if (std::optional<Counter> counter = find_builtin(name.substr(0, colon))) {
    const std::string_view modifier = name.substr(colon);
    if (modifier != ":u" && modifier != ":k" && modifier != ":uk" && modifier != ":ku") {
      throw UsageError(fmt::format("'{}' has a modifier that tsuite does not take", name),
                       "the modifiers are :u for user space and :k for the kernel");
    }
    counter->user_only = modifier == ":u";
    counter->kernel_only = modifier == ":k";
    if (counter->user_only || counter->kernel_only) counter->name += modifier;
    return *counter;
  }
  if (EventSpelling(name).is_probe()) {
    throw UsageError(fmt::format("'{}' is a probe, and not a counter", name), "give it to tsuite cpu report");
  }
  const std::string& root = tracefs_directory();
  const auto text =
      read_file(fmt::format("{}/events/{}/{}/id", root, name.substr(0, colon), name.substr(colon + 1)));
  if (!text && errno == EACCES) {
    throw errno_error(fmt::format("cannot look up the tracepoint {} in {}", name, root), "run it with sudo");
  }
  const auto id = parse_integer<std::uint64_t>(trim(text.value_or("")));
  if (!id || name.find_first_of("/.") != std::string_view::npos) {
    throw UsageError(
        fmt::format("this kernel has no tracepoint {}", name),
        "/sys/kernel/tracing/available_events lists those that it has; a probe is probe:BINARY:FUNCTION");
  }
  return {std::string(name), PERF_TYPE_TRACEPOINT, *id};
}

std::string known_names() {
  std::vector<std::string> names;
  names.reserve(named_counters.size());
  for (const Named& known : named_counters) names.emplace_back(known.name);
  return fmt::format(
      "the counters are {}; a cache ({}) with -loads, -load-misses, -stores, -store-misses, -prefetches or "
      "-prefetch-misses; a raw code such as r01c2; and tracepoints such as sched:sched_switch",
      join(names, ", "), join({caches.begin(), caches.end()}, ", "));
}

}  // namespace

bool Counter::is_clock() const {
  return type == PERF_TYPE_SOFTWARE &&
         (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
}

Counter find_counter(std::string_view name) {
  if (auto counter = find_builtin(name)) return *counter;
  if (name.find(':') != std::string_view::npos) return find_tracepoint(name);
  throw UsageError(fmt::format("there is no counter called '{}'", name), known_names());
}

}  // namespace tsuite
