#include "lock/report/details.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/base/text.hpp"

namespace tsuite::lock {
namespace {

constexpr std::size_t most_lines = 3;   // of each sort
constexpr double least_share = 0.05;    // of any line but the first
constexpr std::size_t text_width = 85;  // after the label and the share

std::string line(std::string_view label, Nanos time, const LockRow& row, std::string_view text) {
  return fmt::format("  {:<6}{:>4.0f}%  {}", label, 100 * (row.total == 0_ns ? 1 : ratio(time, row.total)),
                     text);
}

bool is_minor(std::size_t index, Nanos time, const LockRow& row) {
  return index == most_lines || (index > 0 && ratio(time, row.total) < least_share);
}

void add_threads(std::vector<ThreadTime>& threads, const std::vector<ThreadTime>& more) {
  std::map<std::optional<std::int32_t>, std::size_t> places;
  for (std::size_t i = 0; i < threads.size(); ++i) places[threads[i].tid] = i;
  for (const ThreadTime& thread : more) {
    const auto [place, is_new] = places.try_emplace(thread.tid, threads.size());
    if (is_new) {
      threads.push_back(thread);
    } else {
      threads[place->second].time += thread.time;
    }
  }
}

/// One party for each calling function, with the path of its longest stack.
std::vector<Party> by_caller(const std::vector<Party>& parties) {
  std::vector<Party> merged;
  std::map<std::pair<std::string, bool>, std::size_t> places;
  for (const Party& party : parties) {
    const auto [place, is_new] =
        places.try_emplace({party.path.empty() ? "" : party.path.front(), party.inferred}, merged.size());
    if (is_new) {
      merged.push_back(party);
      continue;
    }
    Party& into = merged[place->second];
    into.time += party.time;
    add_threads(into.threads, party.threads);
    // Only the callers that all of its stacks share are true of the whole.
    into.path.erase(
        std::mismatch(into.path.begin(), into.path.end(), party.path.begin(), party.path.end()).first,
        into.path.end());
  }
  std::stable_sort(merged.begin(), merged.end(),
                   [](const Party& a, const Party& b) { return a.time > b.time; });
  return merged;
}

/// "worker (907)", "worker x8", or "worker (907) +2".
std::string who(const std::vector<ThreadTime>& threads) {
  const ThreadTime& top =
      *std::max_element(threads.begin(), threads.end(),
                        [](const ThreadTime& a, const ThreadTime& b) { return a.time < b.time; });
  if (threads.size() == 1) return thread_label(top);
  const bool alike = std::all_of(threads.begin(), threads.end(),
                                 [&](const ThreadTime& thread) { return thread.comm == top.comm; });
  return alike ? fmt::format("{} x{}", top.comm, threads.size())
               : fmt::format("{} +{}", thread_label(top), threads.size() - 1);
}

std::string who_and_where(const Party& party) {
  const std::string_view mark = party.inferred ? " (inferred)" : "";
  std::string text = who(party.threads);
  for (std::size_t i = 0; i < party.path.size(); ++i) {
    const std::string longer = text + (i == 0 ? " in " : " < ") + party.path[i];
    if (i > 0 && longer.size() + mark.size() > text_width) break;
    text = longer;
  }
  return shortened(printable(text), text_width - mark.size()).append(mark);
}

void add_parties(std::vector<std::string>& lines, std::string_view label, const std::vector<Party>& parties,
                 const LockRow& row, const Catalog* stacks_from) {
  for (std::size_t i = 0; i < parties.size() && !is_minor(i, parties[i].time, row); ++i) {
    lines.push_back(line(label, parties[i].time, row, who_and_where(parties[i])));
    if (stacks_from == nullptr) continue;
    const std::vector<std::string> labels = stacks_from->labels(parties[i].stack);
    for (auto frame = labels.rbegin(); frame != labels.rend(); ++frame)
      lines.push_back(std::string(17, ' ') + *frame);
  }
}

}  // namespace

std::string thread_label(const ThreadTime& thread) {
  return thread.tid ? fmt::format("{} ({})", thread.comm, *thread.tid) : thread.comm;
}

std::vector<std::string> detail_lines(const LockRow& row, View view, const Catalog& catalog,
                                      bool whole_stacks) {
  std::vector<std::string> lines;
  if (view != View::lock && view != View::name) {
    for (std::size_t i = 0; i < row.locks.size() && !is_minor(i, row.locks[i].time, row); ++i) {
      lines.push_back(line("lock", row.locks[i].time, row, row.locks[i].name));
    }
  }
  const Catalog* stacks_from = whole_stacks ? &catalog : nullptr;
  add_parties(lines, "waiter", whole_stacks ? row.waiters : by_caller(row.waiters), row, stacks_from);
  add_parties(lines, row.idle ? "waker" : "holder", whole_stacks ? row.holders : by_caller(row.holders), row,
              stacks_from);
  return lines;
}

}  // namespace tsuite::lock
