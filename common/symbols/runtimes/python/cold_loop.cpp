#include "common/symbols/runtimes/python/cold_loop.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/symbols/elf/binary.hpp"
#include "common/symbols/unwind/machine_code.hpp"

namespace tsuite::python {
namespace {

constexpr std::uint64_t largest_loop = 512U << 10U;
/// A tail call enters a function at one place, and a misread instruction seldom leads into the same twice.
constexpr std::ptrdiff_t least_entries = 16;

}  // namespace

std::vector<std::uint64_t> ColdLoop::find_exits(std::uint64_t file_start) {
  const std::optional<AddressRange> range = process_.binary()->function_at(loop_ - file_start);
  if (!range || Architecture::host() == nullptr) return {};
  const std::string code =
      process_.bytes(loop_, std::min(range->end - range->begin, largest_loop)).value_or("");
  std::vector<std::uint64_t> exits;
  for (const Branch& branch : find_branches(*Architecture::host(), code, loop_ - file_start)) {
    if (branch.kind == Branch::Kind::direct && !branch.call && !range->contains(branch.target))
      exits.push_back(branch.target);
  }
  sort_unique(exits);
  return exits;
}

FrameId ColdLoop::rename(FrameId id, std::uint64_t address) {
  Frame frame = process_.catalog().frame(id);
  if (frame.function != NameId::none || frame.module != module_ || process_.binary() == nullptr)
    return FrameId::none;
  if (const auto known = answers_.find(id); known != answers_.end()) return known->second;
  if (!exits_) exits_ = find_exits(address - frame.address);
  const AddressRange function = process_.binary()->function_at(frame.address - 1).value_or(AddressRange());
  const auto entries =
      std::ranges::lower_bound(*exits_, function.end) - std::ranges::lower_bound(*exits_, function.begin);
  frame.function = name_;
  return answers_[id] = entries >= least_entries ? process_.catalog().intern(frame) : FrameId::none;
}

}  // namespace tsuite::python
