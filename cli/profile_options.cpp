#include "cli/profile_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/shared_options.hpp"
#include "common/base/error.hpp"
#include "common/event/event_spelling.hpp"
#include "common/linux/uprobe.hpp"

namespace tsuite::cli {
namespace {

/// Commas part the counters, but for those in a path, a function's name or perf's terms.
std::vector<std::string> read_counters(const Arguments& arguments) {
  std::vector<std::string> counters;
  if (!arguments.has("event")) return counters;
  for (const std::string& value : arguments.values.at("event")) {
    std::string_view rest = value;
    while (!rest.empty()) {
      const bool whole =
          rest.starts_with("probe:") ? rest.find('<') < rest.find(',') : rest.find('/') < rest.find(',');
      const std::string name(rest.substr(0, whole ? rest.size() : rest.find(',')));
      rest.remove_prefix(std::min(rest.size(), name.size() + 1));
      if (!name.empty() && std::ranges::count(counters, name) == 0) counters.push_back(name);
    }
  }
  return counters;
}

}  // namespace

void declare_summed_argument(Options& options) {
  options.value("sum-arg", "N",
                "weigh a probe's calls by their Nth argument, from 1 to 6: 1 for malloc's bytes");
}

void declare_profile_options(Options& options, std::string_view default_frequency) {
  options.group("Samples");
  options.value("freq,F", "HZ", fmt::format("samples a second (default {})", default_frequency));
  options.value("event,e", "COUNTER",
                "what to sample: counters, or probe:BINARY:FUNCTION (default: cycles, or cpu-clock)");
  declare_summed_argument(options);
  options.value("sort,s", "KEYS", "a row for each comm, pid, tid, cpu, dso, symbol (default dso,symbol)");
  options.flag("children", "order the rows by Children, not by Self");
  options.flag("kernel", "only samples taken in the kernel");
  options.flag("user", "only samples taken in user space");
}

ProfileSettings read_profile_settings(const Arguments& arguments) {
  if (arguments.has("kernel") && arguments.has("user")) {
    throw UsageError("--kernel and --user exclude each other", "give neither to see both");
  }
  ProfileSettings settings{.grouping = oncpu::parse_grouping(arguments.list("sort"))};
  // A command may be over in a second, which at the usual rate is only a hundred samples.
  if (!arguments.command.empty() && !arguments.has("all")) settings.sampling.frequency = 999;
  if (const auto asked = read_frequency(arguments)) {
    settings.sampling.frequency = *asked;
  }
  const std::vector<std::string>& counters = settings.sampling.counters = read_counters(arguments);
  settings.sampling.summed_argument =
      static_cast<std::uint8_t>(arguments.integer("sum-arg", 1, Uprobe::most_arguments).value_or(0));
  const auto is_probe = [](const std::string& name) { return EventSpelling(name).is_probe(); };
  if (arguments.has("sum-arg") && std::ranges::none_of(counters, is_probe))
    throw UsageError("--sum-arg is for a probe", "name one: -e probe:libc:malloc --sum-arg 1");
  if (arguments.has("kernel")) settings.filter.side = oncpu::Side::kernel;
  if (arguments.has("user")) settings.filter.side = oncpu::Side::user;
  settings.filter.keep_cpus = settings.grouping.has(oncpu::SortKey::cpu);
  for (const std::string& counter : counters) {
    oncpu::SampleFilter& filter = settings.other_filters.emplace_back(settings.filter);
    filter.counter = counter;
    if (is_probe(counter)) filter.summed_argument = settings.sampling.summed_argument;
  }
  if (!counters.empty()) {
    settings.filter = settings.other_filters.front();
    settings.other_filters.erase(settings.other_filters.begin());
  }
  if (arguments.has("children")) settings.ranking = oncpu::Ranking::children;
  return settings;
}

}  // namespace tsuite::cli
