// Asking for memory ahead of its use.
#pragma once

#include <cstddef>

namespace tsuite {

inline constexpr std::size_t cache_line = 64;

inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // Or the compiler may drop a caller that does nothing else.
}

/// Starts to bring all of an object into the cache.
template <typename Object>
void prefetch_whole(const Object* object) {
  static_assert(alignof(Object) == cache_line);
  const auto* bytes = reinterpret_cast<const char*>(object);
  for (std::size_t at = 0; at < sizeof(Object); at += cache_line) prefetch_line(bytes + at);
}

}  // namespace tsuite
