// The names and fields of a JVM's classes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/symbols/runtimes/java/vm.hpp"

namespace tsuite::java {

/// A field of Java objects, by the class that declares it: a subclass may have another of the same name.
struct Member {
  std::string_view holder;
  std::string_view name;
};

class Classes {
 public:
  explicit Classes(Vm& vm);

  /// "com.example.Shop", without what differs from run to run in a generated class. Empty if unreadable.
  std::string name(std::uint64_t klass) const;
  /// The text at an index of a constant pool.
  std::string constant(std::uint64_t pool, std::uint64_t index) const;
  /// Nothing unless the class is the member's holder, or extends it.
  std::optional<std::uint32_t> offset_of(std::uint64_t klass, const Member& member);

 private:
  std::string symbol(std::uint64_t address) const;
  std::optional<std::uint32_t> declared_offset(std::uint64_t klass, std::string_view name) const;
  std::optional<std::uint32_t> offset_in_rows(std::uint64_t klass, std::string_view name) const;
  std::optional<std::uint32_t> offset_in_stream(std::uint64_t klass, std::string_view name) const;
  std::string array(std::uint64_t address, std::size_t element_size) const;

  const Vm& vm_;
  Field symbol_length_;
  Field symbol_body_;
  Field name_;
  Field super_;
  Field pool_;
  Field pool_length_;
  std::uint64_t pool_size_;
  Field field_table_;
  Field field_count_;  // only where the table is of rows
  HashMap<std::uint64_t, std::optional<std::uint32_t>> offsets_;
};

}  // namespace tsuite::java
