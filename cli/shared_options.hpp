// The options that most commands share: where events come from, and where results go.
#pragma once

#include <vector>

#include "cli/options.hpp"
#include "common/capture/request.hpp"
#include "common/render/report/output.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::cli {

/// -p, -t, --comm, --cgroup, -a, -C, -d, --call-graph, --buffer-size, --budget, --self, and a trailing
/// duration.
void declare_live_options(Options& options);
/// Those, and -i, --time, --kallsyms and --symfs.
void declare_source_options(Options& options);
/// --follow, in the group that was declared last.
void declare_follow_option(Options& options);
/// -o, --format and -E. The first format is the default.
void declare_output_options(Options& options, const std::vector<Format>& formats);

/// The output that those options ask for.
Output::Settings output_settings(const Arguments& arguments, const std::vector<Format>& formats);
/// The target, CPUs and window that they name. Cgroups are as the user wrote them.
Scope read_scope(const Arguments& arguments);
/// -d, or the trailing number.
std::optional<Nanos> read_duration(const Arguments& arguments);

std::optional<CallGraph> read_call_graph(const Arguments& arguments);

/// --freq, in hertz.
std::optional<std::uint32_t> read_frequency(const Arguments& arguments);

}  // namespace tsuite::cli
