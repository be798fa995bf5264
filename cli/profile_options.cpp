#include "cli/profile_options.hpp"

#include <fmt/core.h>

#include "common/base/error.hpp"

namespace tsuite::cli {

void declare_profile_options(Options& options, std::string_view default_frequency) {
  options.group("Samples");
  options.value("freq,F", "HZ", fmt::format("samples a second (default {})", default_frequency));
  options.value("event,e", "COUNTER",
                "what to sample (default: cycles where they are counted, else cpu-clock)");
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
  if (const auto asked = arguments.integer("freq", 1, 100'000)) {
    settings.sampling.frequency = static_cast<std::uint32_t>(*asked);
  }
  settings.sampling.counter = settings.filter.counter = arguments.text("event").value_or("");
  if (arguments.has("kernel")) settings.filter.side = oncpu::Side::kernel;
  if (arguments.has("user")) settings.filter.side = oncpu::Side::user;
  settings.filter.keep_cpus = settings.grouping.has(oncpu::SortKey::cpu);
  if (arguments.has("children")) settings.ranking = oncpu::Ranking::children;
  return settings;
}

}  // namespace tsuite::cli
