#include "why/report/estimates.hpp"

#include <fmt/core.h>

#include <cctype>

#include "common/event/doubt_table.hpp"
#include "why/report/phrases.hpp"

namespace tsuite::why {
namespace {

constexpr double least_share_noted = 0.005;
/// Less time without a stack shows in its own rows, and needs no warning.
constexpr double notable_share = 0.02;

Nanos unsure_part(const Cause& wait) {
  return wait.place->stack == StackId::none ? wait.time : wait.estimated;
}

}  // namespace

Nanos unsure_time(const ThreadTimes& times) {
  Nanos time;
  for (const Cause& wait : times.waits) time += unsure_part(wait);
  return time;
}

Leeway leeway_of(const Cause& wait, Nanos unsure) {
  return wait.place->stack == StackId::none ? Leeway{} : Leeway{wait.estimated, unsure - wait.estimated};
}

Leeway leeway_of(const CauseLine& line, Nanos unsure) {
  if (line.place().stack == StackId::none) return {};
  Nanos own;
  for (const CausePart& part : line.parts) own += unsure_part(*part.cause);
  return {own, unsure - own};
}

Estimates::Estimates(const WhyResult& result) {
  for (const ThreadTimes& times : result.threads) {
    if (result.sets_aside(times)) {
      const Nanos stackless = result.has_stacks ? times.no_stack_since(result.window.begin) : 0_ns;
      blocked_ += stackless;
      no_stack_ += stackless;
      continue;
    }
    blocked_ += times.blocked;
    stacks_ += times.estimated_stacks;
    causes_ += times.estimated_causes;
    // A trace with no stacks at all has a warning of its own.
    if (result.has_stacks) no_stack_ += times.no_stack();
  }
}

std::vector<Warning> Estimates::doubts() const {
  std::vector<Warning> found;
  if (ratio(stacks_, blocked_) >= least_share_noted)
    found.push_back(doubt("estimated_stacks:why", percent(stacks_, blocked_)));
  if (ratio(causes_, blocked_) >= least_share_noted)
    found.push_back(doubt("estimated_causes", percent(causes_, blocked_)));
  return found;
}

std::vector<Warning> Estimates::missing_stacks() const {
  if (ratio(no_stack_, blocked_) < notable_share) return {};
  return {doubt("missing_stacks:why", percent(no_stack_, blocked_))};
}

std::vector<std::string> Estimates::footer() const {
  std::vector<std::string> sentences;
  const bool lacks_stacks =
      ratio(no_stack_, blocked_) >= (stacks_ > 0_ns ? least_share_noted : notable_share);
  if (lacks_stacks) {
    sentences.push_back(
        fmt::format("Stacks are estimated or missing for {} of the blocked time: {} has none.",
                    percent(stacks_ + no_stack_, blocked_), percent(no_stack_, blocked_)));
  }
  for (const Warning& estimate : doubts()) {
    if (lacks_stacks && estimate.name == "estimated_stacks") continue;
    std::string& sentence = sentences.emplace_back(estimate.text() + ".");
    sentence.front() = static_cast<char>(std::toupper(sentence.front()));
  }
  return sentences;
}

}  // namespace tsuite::why
