#include "common/capture/stream/heap/like_waits.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace tsuite {
namespace {

constexpr std::size_t most_keys = 20'000;
/// How many classes away to look: first to twice or half the length, and then to eight times.
constexpr std::array<int, 2> reaches = {4, 12};

}  // namespace

int LikeWaits::class_of(Nanos length) {
  constexpr int first_doubling = 10;
  const auto count = static_cast<std::uint64_t>(std::max(length.count(), std::int64_t{1} << first_doubling));
  const int doubling = static_cast<int>(std::bit_width(count)) - 1;
  const auto quarter = static_cast<int>(count >> static_cast<unsigned>(doubling - 2) & 3U);
  return std::min((doubling - first_doubling) * 4 + quarter, classes - 1);
}

std::array<std::uint64_t, 4> LikeWaits::keys_of(const Wait& wait) {
  return {hash_of(wait.native, wait.tid, wait.call, 0), hash_of(wait.native, wait.pid, wait.call, 1),
          hash_of(wait.native, wait.tid, 2), hash_of(wait.native, wait.pid, 3)};
}

void LikeWaits::learn(const Wait& wait, StackId stack) {
  if (seen_.size() > most_keys) seen_.clear();
  for (const std::uint64_t key : keys_of(wait)) {
    Seen& seen = seen_[key];
    seen.by_length[static_cast<std::size_t>(class_of(wait.length))] = stack;
    seen.several = seen.several || (seen.only != StackId::none && seen.only != stack);
    seen.only = seen.several ? StackId::none : stack;
  }
}

StackId LikeWaits::estimate(const Wait& wait) const {
  const int own = class_of(wait.length);
  const auto nearest = [&](const Seen& seen, int reach) {
    for (int distance = 0; distance <= reach; ++distance) {
      for (const int index : {own - distance, own + distance}) {
        if (index < 0 || index >= classes) continue;
        if (const StackId stack = seen.by_length[static_cast<std::size_t>(index)]; stack != StackId::none)
          return stack;
      }
    }
    return reach == reaches.back() ? seen.only : StackId::none;
  };
  const auto keys = keys_of(wait);
  // Those on the same object, however unlike in length, come before any on another.
  for (const std::span<const std::uint64_t> pair : {std::span(keys).first(2), std::span(keys).last(2)}) {
    for (const int reach : reaches) {
      for (const std::uint64_t key : pair) {
        const auto seen = seen_.find(key);
        const StackId stack = seen == seen_.end() ? StackId::none : nearest(seen->second, reach);
        if (stack != StackId::none) return stack;
      }
    }
  }
  return StackId::none;
}

}  // namespace tsuite
