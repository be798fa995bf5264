#include "why/analysis/hot_functions.hpp"

#include <algorithm>
#include <map>

#include "common/base/ranges.hpp"
#include "common/frames/user/node_rules.hpp"

namespace tsuite::why {
namespace {

bool is_installed_library(std::string_view path) {
  return (path.starts_with("/usr/lib") || path.starts_with("/lib")) &&
         path.find(".so") != std::string_view::npos;
}

}  // namespace

std::uint64_t telling_samples(const std::vector<HotFunction>& functions) {
  constexpr std::uint64_t least = 5;
  std::uint64_t samples = 0;
  for (const HotFunction& function : functions) samples += function.samples;
  return samples >= least ? samples : 0;
}

bool is_time_sample(const Event& event) {
  const CpuSample* sample = event.as<CpuSample>();
  return sample != nullptr && sample->weight > 0_ns && event.stack != StackId::none;
}

std::vector<HotFunction> SampleReader::hottest(const SampleCounts& counts) {
  // Ids differ between a live run and its recording, so ties are settled by name.
  struct Sum {
    HotFunction function;
    std::uint64_t commonest = 0;
  };
  std::map<std::string, Sum> sums;
  for (const auto& [stack, count] : counts) {
    if (in_foreign_softirq(stack)) continue;
    Sum& sum = sums[function_of(stack)];
    sum.function.samples += count;
    if (count > sum.commonest ||
        (count == sum.commonest && catalog_.labels(stack) < catalog_.labels(sum.function.stack))) {
      sum.commonest = count;
      sum.function.stack = stack;
    }
  }
  std::vector<HotFunction> functions;
  functions.reserve(sums.size());
  for (const auto& [name, sum] : sums) functions.push_back({name, sum.function.stack, sum.function.samples});
  sort_largest_first(functions, &HotFunction::samples);
  return functions;
}

bool SampleReader::in_foreign_softirq(StackId stack) {
  return classifier_.passes_through(stack, trait::softirq_entry) &&
         classifier_.passes_through(stack, trait::interrupt_entry);
}

std::string SampleReader::function_of(StackId stack) {
  const std::span<const FrameId> frames = catalog_.stack(stack).frames;
  const CallSite site = classifier_.call_site(stack, {Activity::running});
  if (!site.functions.empty() && has_own_javascript(catalog_, frames)) return site.functions.front();
  // Code without names goes by its file: each of its addresses would have only a sample or two.
  if (site.nameless) return site.functions.front().substr(0, site.functions.front().rfind("+0x"));
  for (auto id = frames.rbegin(); id != frames.rend(); ++id) {
    if (const std::string& name = own_name(catalog_.frame(*id)); !name.empty()) return name;
  }
  if (!site.functions.empty()) return site.functions.front();
  return frames.empty() ? "[unknown]" : catalog_.label(frames.back());
}

const std::string& SampleReader::own_name(const Frame& frame) {
  const auto [entry, added] = own_names_.try_emplace(hash_of(frame.function, frame.module, frame.space));
  const std::string_view module = catalog_.name(frame.module);
  if (added && frame.space != Frame::Space::kernel && !is_installed_library(module)) {
    const FunctionMeaning meaning = meaning_of(catalog_.name(frame.function), frame.space, module);
    // Whatever main calls says more than main does.
    if (!meaning.is(trait::library | trait::boilerplate) && meaning.name != "main")
      entry.value() = meaning.name;
  }
  return entry->second;
}

}  // namespace tsuite::why
