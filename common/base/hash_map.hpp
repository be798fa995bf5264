// The hash map for hot paths.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tsuite {

/// Spreads the bits of a number. The map masks its hashes, so aligned addresses would otherwise collide.
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 32U)) * 0x9e3779b97f4a7c15ULL;
  return value ^ (value >> 29U);
}

/// One hash of several integers or ids.
template <typename... Parts>
constexpr std::size_t hash_of(Parts... parts) {
  std::uint64_t hash = 0;
  ((hash = mix(hash + static_cast<std::uint64_t>(parts) + 1)), ...);
  return hash;
}

inline std::uint64_t hash_text(std::string_view text) { return std::hash<std::string_view>()(text); }

/// From 0 up to 1, as if at random, and always the same for one seed.
template <typename Integer>
constexpr double draw(Integer seed) {
  return static_cast<double>(mix(mix(static_cast<std::uint64_t>(seed))) >> 11U) * 0x1p-53;
}

/// Hashes integers and ids, types with a `hash()` member, and whatever std::hash knows.
struct Hasher {
  template <typename Key>
  std::size_t operator()(const Key& key) const {
    if constexpr (std::is_integral_v<Key> || std::is_enum_v<Key>) {
      return mix(static_cast<std::uint64_t>(key));
    } else if constexpr (requires { key.hash(); }) {
      return key.hash();
    } else {
      return std::hash<Key>()(key);
    }
  }
};

/// Open addressing: an insertion moves the values, and an iterator's value is changed through `.value()`.
template <typename Key, typename Value>
using HashMap = tsl::robin_map<Key, Value, Hasher>;

/// As `map[key]`, but a map that holds `most` starts afresh for a new key.
template <typename Key, typename Value>
Value& bounded_entry(HashMap<Key, Value>& map, const std::type_identity_t<Key>& key, std::size_t most) {
  if (map.size() >= most && !map.contains(key)) map.clear();
  return map[key];
}

/// Erases the entries for which `test(key, value)` holds.
template <typename Key, typename Value, typename Test>
void erase_where(HashMap<Key, Value>& map, const Test& test) {
  for (auto entry = map.begin(); entry != map.end();)
    entry = test(entry->first, entry.value()) ? map.erase(entry) : std::next(entry);
}

}  // namespace tsuite
