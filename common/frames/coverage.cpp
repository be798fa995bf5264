#include "common/frames/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/linking.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"

namespace tsuite {
namespace {

constexpr double notable_truncation = 0.01;
constexpr double notable_namelessness = 0.15;
constexpr std::size_t most_modules_named = 3;

std::string remedy(const Catalog& catalog, const Frame& frame) {
  if (frame.space == Frame::Space::jit) {
    return "have the runtime write /tmp/perf-PID.map (jcmd PID Compiler.perfmap, node --perf-basic-prof, "
           "python -X perf)";
  }
  const std::string_view path = catalog.name(frame.module);
  if (base_name(path).starts_with("libc.so")) return "install libc6-dbg or glibc-debuginfo";
  if (path.starts_with("/usr/") || path.starts_with("/lib") || path.starts_with("/bin/")) {
    return is_static_build()
               ? "install its -dbgsym or -debuginfo package, or use --symfs; this static tsuite cannot ask "
                 "debuginfod"
               : "install its -dbgsym or -debuginfo package, set DEBUGINFOD_URLS, or use --symfs";
  }
  return "keep it unstripped or its debug file beside it, or use --symfs";
}

/// Empty for the kernel, which has a warning of its own, and for a frame that nothing could name.
std::string module_of(const Catalog& catalog, const Frame& frame) {
  if (frame.space == Frame::Space::jit) return "JIT code";
  const std::string_view path = catalog.name(frame.module);
  return path.starts_with('[') ? std::string() : std::string(path);
}

}  // namespace

void StackCoverage::add(StackId stack, Nanos weight) {
  const Stack found = catalog_.stack(stack);
  total_ += weight;
  if (found.quality == Stack::Quality::truncated) {
    truncated_ += weight;
    ++truncated_stacks_;
  }
  for (const FrameId id : found.frames) {
    const Frame& frame = catalog_.frame(id);
    if (frame.function != NameId::none) continue;
    const std::string module = module_of(catalog_, frame);
    if (module.empty()) continue;
    Nameless& nameless = nameless_[module];
    nameless.weight += weight.seconds() / static_cast<double>(found.frames.size());
    nameless.example = frame;
  }
}

std::vector<Warning> StackCoverage::warnings() const {
  std::vector<Warning> found;
  if (total_ <= 0_ns) return found;
  if (truncated_share() >= notable_truncation) {
    count_doubt(found, "truncated_stacks", truncated_stacks_, 100 * truncated_share());
  }
  std::vector<std::pair<double, std::string>> worst;
  for (const auto& [module, nameless] : nameless_) {
    const double share = nameless.weight / total_.seconds();
    if (share >= notable_namelessness) worst.emplace_back(share, module);
  }
  std::sort(worst.rbegin(), worst.rend());
  worst.resize(std::min(worst.size(), most_modules_named));
  for (const auto& [share, module] : worst) {
    found.push_back(
        doubt("missing_symbols", 100 * share, module, remedy(catalog_, nameless_.at(module).example)));
  }
  return found;
}

}  // namespace tsuite
