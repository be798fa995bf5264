#include "common/formats/text/remarks.hpp"

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/formats/text/pattern.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite::text {
namespace {

using Kind = Remark::Kind;

void set_cpus(std::uint64_t count, TraceInfo& info) {
  if (count <= max_cpus) info.cpus = std::max(info.cpus, static_cast<Cpu>(count));
}

Remark parse_comment(std::string_view line, TraceInfo& info) {
  Match match;
  if (line.starts_with("# tracer:")) return {Kind::tracer};
  if (match(line, "##### CPU %d buffer started")) return {Kind::ring_started, to_cpu(match.bits(0))};
  if (match(line, "# entries-in-buffer/entries-written: %d/%d #P:%d")) {
    set_cpus(match.bits(2), info);
    if (match.bits(1) > match.bits(0)) return {Kind::overwritten, no_cpu, match.bits(1) - match.bits(0)};
  }
  // The rest are from `perf script --header`.
  if (match(line, "# nrcpus online : %d")) set_cpus(match.bits(0), info);
  if (match(line, "# hostname : %s")) info.hostname = match.text(0);
  if (match(line, "# os release : %s")) info.kernel = match.text(0);
  if (match(line, "# arch : %s")) info.architecture = match.text(0);
  if (match(line, "# cpudesc : %s")) info.cpu_model = match.text(0);
  if (match(line, "# cmdline : %s")) info.command_line = match.text(0);
  return {};
}

}  // namespace

std::optional<Remark> parse_remark(std::string_view line, TraceInfo& info) {
  line = trim(line);
  if (line.starts_with('#')) return parse_comment(line, info);
  Match match;
  if (match(line, "CPU:%d [LOST %d EVENTS]") || match(line, "CPU:%d [%d EVENTS DROPPED]")) {
    return Remark{Kind::lost, to_cpu(match.bits(0)), match.bits(1)};
  }
  if (match(line, "CPU:%d [LOST EVENTS]") || match(line, "CPU:%d [EVENTS DROPPED]")) {
    return Remark{Kind::lost, to_cpu(match.bits(0))};
  }
  if (match(line, "cpus=%d")) {
    set_cpus(match.bits(0), info);
    info.format = "trace-cmd report text";
    return Remark{};
  }
  if (match(line, "version = %d") || match(line, "CPU %d is empty") || line == "TRACE:") return Remark{};
  return std::nullopt;
}

}  // namespace tsuite::text
