#include "common/capture/stream/cpu_times.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/base/strings.hpp"

namespace tsuite {

std::vector<Event> parse_cpu_times(std::string_view text, Nanos tick, Nanos time) {
  std::vector<Event> readings;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("cpu")) break;
    // cpuN user nice system idle iowait irq softirq steal
    const std::vector<std::string_view> words = split(line, ' ');
    const auto cpu = parse_integer<Cpu>(words[0].substr(3));
    if (words.size() < 9 || !cpu || *cpu >= max_cpus) continue;
    const auto column = [&](std::size_t index) {
      return tick * parse_integer<std::uint32_t>(words[index]).value_or(0);
    };
    readings.push_back({.time = time, .cpu = *cpu, .payload = CpuTimes{column(6), column(7), column(8)}});
  }
  return readings;
}

void CpuTimesReader::read(bool now_or_never) {
  if (!state_.plan.features.has(Feature::cpu_times)) return;
  const Nanos began = state_.kernel.now();
  if (began < next_reading_ && !now_or_never) return;
  const std::string text = state_.kernel.read_file("/proc/stat").value_or("");
  for (const Event& reading : parse_cpu_times(text, 1_s / sysconf(_SC_CLK_TCK), began))
    state_.merger.add(reading);
  // The file sums every interrupt over every CPU, which is slow on a large machine.
  next_reading_ =
      began + std::clamp((state_.kernel.now() - began) * 200, state_.plan.frugal ? 1_s : 250_ms, 1_s);
}

}  // namespace tsuite
