// Python's strings, types and dictionaries, read from memory that may be changing or hostile.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "common/base/value_in.hpp"
#include "common/symbols/runtimes/python/layout.hpp"
#include "common/symbols/word.hpp"

namespace tsuite::python {

/// Of every object: its type, and its first field after that.
inline constexpr std::uint64_t type_field = 8;
inline constexpr std::uint64_t first_field = 16;

/// From 3.14 a frame's references carry flags in their low bits.
constexpr std::uint64_t untagged(std::uint64_t reference) { return reference & ~std::uint64_t{3}; }

/// The start of a structure, taken in one read. What could not be read is 0.
class Header {
 public:
  Header(RuntimeProcess& process, std::uint64_t address) { process.read(address, bytes_); }
  explicit Header(std::span<const std::byte> bytes) {
    std::memcpy(bytes_.data(), bytes.data(), std::min(bytes.size(), bytes_.size()));
  }

  template <typename Value = std::uint64_t>
  Value at(std::uint64_t offset) const {
    return value_in<Value>(bytes_, offset);
  }

 private:
  std::array<std::byte, largest_header> bytes_{};
};

class Objects {
 public:
  struct Item {
    std::uint64_t key = 0;
    std::uint64_t value = 0;
  };

  Objects(RuntimeProcess& process, const Layout& layout) : process_(process), layout_(layout) {}

  bool is_type(std::uint64_t type, std::string_view name) const;
  bool is_a(std::uint64_t object, std::string_view type_name) const {
    return is_type(process_.pointer(object + type_field), type_name);
  }
  /// A str, as UTF-8. Nothing if it is too long for a name or a path.
  std::optional<std::string> text(std::uint64_t address) const;
  std::optional<std::string> bytes(std::uint64_t address, std::size_t most) const;
  /// The first `most` of a tuple's.
  std::vector<std::uint64_t> elements(std::uint64_t tuple, std::size_t most) const;
  std::vector<Item> items(std::uint64_t dictionary) const;
  /// Of an instance of a class that is written in Python.
  std::vector<Item> attributes(std::uint64_t object) const;

 private:
  /// `values` is 0 where the keys' own entries hold them.
  std::vector<Item> items(std::uint64_t keys, std::uint64_t values) const;

  RuntimeProcess& process_;
  const Layout& layout_;
};

}  // namespace tsuite::python
