#include "monitor/monitor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/periods.hpp"
#include "cli/why_plan.hpp"
#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::cli::monitor_command {
namespace {

constexpr Nanos shortest_interval = 100_ms;
constexpr std::int64_t intervals_in_a_profile = 3;
constexpr std::uint32_t usual_frequency = 19;
constexpr Nanos usual_last = 10_s;
constexpr std::uint64_t least_max_size = std::uint64_t{64} << 10U;

void declare(Options& options) {
  options.group("Metrics");
  options.value("listen", "IP:PORT", "serve /metrics and /healthz here, such as 127.0.0.1:9464");
  options.value("textfile", "FILE", "keep the metrics in this file, for node_exporter");
  options.value("by", "cgroup|comm", "sum threads by their cgroup (default) or their name");
  options.value("max-groups", "N", "sum all but the N busiest as \"other\" (default: 200)");
  declare_period_options(options, "bring the metrics up to date this often (default: 5s)");
  options.group("Incidents");
  options.value("stall", "DURATION", "print a finding, as JSON, when a thread is held up this long");
  options.value("save", "DIR", "keep the flight recording of each such stall in this folder");
  options.value("last", "DURATION", "how much of the past a recording holds (default: 10s)");
  options.value("max-stalls", "N", "keep about N stalls an hour at most (default: 30)");
  options.value("max-size", "SIZE", "of the recordings, and of the profiles; the oldest go (default: 256M)");
  options.group("Profiles");
  options.value("profiles", "DIR", "keep each service's on-CPU and off-CPU pprof in this folder");
  options.value("push", "URL", "send them to this Pyroscope server");
  options.value("push-tenant", "ID", "its tenant, for X-Scope-OrgID");
  options.value("push-credentials", "FILE", "USER:PASSWORD or a token (default: $TSUITE_PUSH_CREDENTIALS)");
  options.value("push-ca", "FILE", "trust these PEM certificates, in place of the system's");
  options.value("profile-interval", "DURATION", "the time that a profile covers (default: three intervals)");
  options.value("freq,F", "HZ", "CPU samples a second (default: 19)");
  declare_source_options(options);
}

void check_companions(const Arguments& arguments) {
  const auto needs = [&](const char* option, std::initializer_list<const char*> any) {
    const auto given = [&](const char* name) { return arguments.has(name); };
    if (given(option) && std::ranges::none_of(any, given))
      throw UsageError(fmt::format("--{} needs --{}", option, join({any.begin(), any.end()}, " or --")));
  };
  needs("stall", {"save"});
  for (const char* option : {"save", "last", "max-stalls"}) needs(option, {"stall"});
  for (const char* option : {"push-tenant", "push-credentials", "push-ca"}) needs(option, {"push"});
  needs("profile-interval", {"profiles", "push"});
  needs("freq", {"profiles", "push", "stall"});
  needs("max-size", {"save", "profiles"});
  for (const char* option : {"textfile", "save", "profiles", "push-credentials", "push-ca"}) {
    if (arguments.text(option) == "")
      throw UsageError(fmt::format("--{} is empty", option), "give it a path");
  }
}

monitor::FolderSettings read_folder(const Arguments& arguments, const std::string& option) {
  monitor::FolderSettings folder{arguments.text(option).value_or("")};
  folder.most_bytes = arguments.size("max-size").value_or(folder.most_bytes);
  if (folder.most_bytes < least_max_size)
    throw UsageError("--max-size must be at least 64K", "sizes are such as 100M or 2G");
  return folder;
}

monitor::IncidentSettings read_incidents(const Arguments& arguments, Nanos interval) {
  monitor::IncidentSettings settings{.stall = arguments.duration("stall", 1_ms).value_or(0_ns),
                                     .folder = read_folder(arguments, "save")};
  if (settings.stall < 1_ms) throw UsageError("--stall is shorter than 1 ms", "try --stall 100ms");
  settings.last =
      arguments.duration("last").value_or(std::max({usual_last, interval * 2, settings.stall * 2}));
  if (settings.last <= settings.stall)
    throw UsageError("--last is too short to hold a stall", "make it several times as long as --stall");
  settings.most_an_hour = arguments.integer("max-stalls", 1, 1'000'000).value_or(settings.most_an_hour);
  return settings;
}

monitor::ProfileSettings read_profiles(const Arguments& arguments, Nanos interval) {
  monitor::ProfileSettings settings{
      .interval = arguments.duration("profile-interval").value_or(interval * intervals_in_a_profile)};
  if (settings.interval < interval) {
    throw UsageError("--profile-interval is shorter than --interval, which is " + format_duration(interval),
                     "shorten --interval too");
  }
  if (arguments.has("profiles")) settings.folder = read_folder(arguments, "profiles");
  if (const auto url = arguments.text("push")) {
    settings.push = {*url, arguments.text("push-tenant").value_or(""),
                     arguments.text("push-credentials").value_or(""), arguments.text("push-ca").value_or("")};
  }
  return settings;
}

monitor::Settings read_settings(const Arguments& arguments) {
  check_companions(arguments);
  monitor::Settings settings{.listen = arguments.text("listen"), .textfile = arguments.text("textfile")};
  settings.interval = arguments.duration("interval").value_or(settings.interval);
  if (settings.interval < shortest_interval) throw UsageError("--interval must be at least 100ms");
  settings.grouping.by =
      static_cast<monitor::GroupBy>(arguments.choice("by", {"cgroup", "comm"}).value_or(0));
  if (const auto most = arguments.integer("max-groups", 1, 10'000))
    settings.grouping.most = static_cast<std::size_t>(*most);
  if (arguments.has("stall")) settings.incidents = read_incidents(arguments, settings.interval);
  if (arguments.has("profiles") || arguments.has("push"))
    settings.profiles = read_profiles(arguments, settings.interval);
  if (!settings.listen && !settings.textfile && !settings.incidents && !settings.profiles) {
    throw UsageError(
        "the monitor has nowhere to put its results",
        "give it --listen 127.0.0.1:9464, --textfile, --stall with --save, --profiles or --push");
  }
  if (settings.textfile && (settings.textfile->ends_with('/') || path_exists(*settings.textfile + "/.")))
    throw UsageError("--textfile names a folder", "add the file's name, such as tsuite.prom");
  if ((settings.incidents || settings.profiles) && read_call_graph(arguments) == CallGraph::none)
    throw UsageError("stalls and profiles need stacks, and --call-graph none takes none", "use fp or dwarf");
  return settings;
}

Plan make_plan(const Arguments& arguments, const monitor::Settings& settings) {
  Plan plan = lasting_why_plan(settings.interval);
  plan.sampling.frequency = read_frequency(arguments).value_or(usual_frequency);
  if (!settings.incidents && !settings.profiles) {
    plan.wants.remove(Feature::cpu_samples);
    plan.pace = Pace::frugal;
  }
  return plan;
}

int run(const Arguments& arguments) {
  const monitor::Settings settings = read_settings(arguments);
  const Plan plan = make_plan(arguments, settings);
  monitor::Monitor monitor(settings, inform);
  return play_sessions(arguments, plan, nullptr, [&](CommandSession& session) {
    monitor.watch(session);
    // A supervisor starts again what has failed.
    return session.timeline().summary().warns_of("memory_limit") ? 1 : session.command_status();
  });
}

const Registration registration({
    .name = "monitor",
    .summary = "Always on: metrics, a recording of each stall, and continuous profiles",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Runs the analyses of `why` for as long as it is left to, over the whole machine or a target.\n"
        "It serves Prometheus metrics of delay, of the neighbour behind it, and of hold-ups by kind; keeps\n"
        "a flight recording of each stall, and prints its finding; and writes or pushes pprof profiles.",
    .examples = "tsuite monitor --listen 127.0.0.1:9464\n"
                "tsuite monitor --textfile /var/lib/prometheus/node-exporter/tsuite.prom\n"
                "tsuite monitor --cgroup /system.slice/web.service --stall 100ms --save stalls\n"
                "tsuite monitor --profiles profiles --max-size 1G\n"
                "tsuite monitor --push https://pyroscope.example.com --push-credentials token.txt",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::monitor_command
