// Asking for memory ahead of its use.
#pragma once

#include <cstddef>

namespace tsuite {

inline constexpr std::size_t cache_line = 64;

/// Starts to bring all of an object into the cache.
template <typename Object>
void prefetch_whole(const Object* object) {
  const auto* bytes = reinterpret_cast<const char*>(object);
  for (std::size_t at = 0; at < sizeof(Object); at += cache_line) __builtin_prefetch(bytes + at);
  __builtin_prefetch(bytes + sizeof(Object) - 1);
}

}  // namespace tsuite
