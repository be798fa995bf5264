#include "common/symbols/runtimes/go/parked_stacks.hpp"

#include <algorithm>

#include "common/base/value_in.hpp"
#include "common/symbols/elf/binary.hpp"
#include "common/symbols/word.hpp"

namespace tsuite::go {
namespace {

constexpr std::size_t most_frames = 256;
constexpr std::size_t most_sites = 100'000;

/// The innermost rule holds, but the writers of a RWMutex first queue on a mutex at its start.
void name_wait(const std::vector<const WaitRule*>& rules, std::uint64_t argument, ParkedStack& parked) {
  if (rules.empty()) return;
  parked.wait = rules.front()->wait;
  if (argument != 0) parked.object = argument - rules.front()->offset;
  if (parked.wait == TaskWait::mutex && rules.size() > 1 && rules[1]->wait == TaskWait::write_lock)
    parked.wait = TaskWait::write_lock;
}

}  // namespace

ParkedStacks::ParkedStacks(RuntimeProcess& process, const GoProgram& program)
    : process_(process),
      program_(program),
      like_{.module = process.catalog().intern(process.path())},
      load_bias_(process.loaded(0)) {
  if (Binary* binary = process.binary(); binary != nullptr && !binary->file().build_id().empty())
    like_.build_id = process.catalog().intern(binary->file().build_id());
}

ParkedStacks::Site ParkedStacks::describe(std::uint64_t linked) {
  const std::optional<UnwindRule> rule = program_.rule_at(linked, true);
  if (!rule) return {};
  Catalog& catalog = process_.catalog();
  like_.address = linked + program_.code_offset;
  Site site{.frames = program_.frames_at(linked, true, like_, catalog),
            .frame_size = rule->frame_address.offset,
            .outermost = rule->outermost};
  for (const FrameId frame : site.frames) {
    const std::string_view name = catalog.name(catalog.frame(frame).function);
    if (const WaitRule* wait = wait_rule(name)) site.waits.push_back(wait);
    site.of_runtime = site.of_runtime && is_runtime(name);
    site.takes_object = takes_object(name);  // Only the last has arguments on the stack.
  }
  return site;
}

const ParkedStacks::Site& ParkedStacks::site_at(std::uint64_t pc) {
  if (const auto known = sites_.find(pc); known != sites_.end()) return known->second;
  if (sites_.size() == most_sites) sites_.clear();
  return sites_[pc] = describe(pc - load_bias_);
}

std::optional<ParkedStack> ParkedStacks::unwind(const Goroutine& goroutine, std::string_view copy) {
  ParkedStack parked{.left_out = true};
  std::vector<FrameId> frames;
  std::vector<const WaitRule*> rules;
  std::uint64_t argument = 0;
  bool whole = false;
  std::uint64_t height = 0;
  for (std::uint64_t pc = goroutine.pc; !whole && frames.size() < most_frames;
       pc = value_in<std::uint64_t>(copy, height - word_bytes)) {
    const Site& site = site_at(pc);
    if (site.frames.empty()) break;
    frames.insert(frames.end(), site.frames.begin(), site.frames.end());
    height += site.frame_size;
    // An argument that came in a register is saved in the caller's frame, just above the return address.
    if (site.takes_object && rules.empty()) argument = value_in<std::uint64_t>(copy, height);
    rules.insert(rules.end(), site.waits.begin(), site.waits.end());
    parked.left_out = parked.left_out && site.of_runtime;
    whole = site.outermost;
  }
  if (frames.empty()) return std::nullopt;
  name_wait(rules, argument, parked);
  // As for a thread, the wait for a lock lasts until the waiter runs again.
  if (goroutine.state == Goroutine::State::runnable && !is_lock(parked.wait))
    return ParkedStack{.left_out = true};
  std::ranges::reverse(frames);
  parked.stack =
      process_.catalog().intern(Stack{frames, whole ? Stack::Quality::whole : Stack::Quality::truncated});
  return parked;
}

}  // namespace tsuite::go
