// Reads Java objects. A collector may be moving them, so every step checks the class of what it finds.
#pragma once

#include <string>

#include "common/symbols/runtimes/java/classes.hpp"

namespace tsuite::java {

/// An object is its address, and 0 stands for null and for whatever cannot be read.
class Heap {
 public:
  Heap(Vm& vm, Classes& classes);

  /// The object that one of the JVM's own structures points to, from where that pointer lies.
  std::uint64_t root(std::uint64_t address) const;
  /// Such a pointer is direct in old versions, and goes through a handle in new ones.
  std::uint64_t behind_handle(std::uint64_t handle) const;
  std::uint64_t reference(std::uint64_t object, const Member& member);
  std::uint64_t number(std::uint64_t object, const Member& member, std::uint8_t width);
  /// In UTF-8.
  std::string text(std::uint64_t string);
  /// For the object that stands for a class, "com.example.Shop.class".
  std::string class_name(std::uint64_t object) const;
  /// False if the object's header shows that this is not its monitor.
  bool may_have_monitor(std::uint64_t object, std::uint64_t monitor) const;

 private:
  /// A pointer that is kept in 32 bits.
  struct Narrowing {
    bool used = false;
    Field base;
    Field shift;
  };

  std::uint64_t widen(std::uint64_t narrow, const Narrowing& how) const;
  std::uint64_t uncoloured(std::uint64_t pointer) const;
  std::uint64_t class_of(std::uint64_t object) const;

  const Vm& vm_;
  Classes& classes_;
  Narrowing objects_;
  Narrowing class_pointers_;
  bool compact_headers_;
  unsigned class_shift_in_header_;
  bool monitors_in_table_;
  bool coloured_;
  Field layout_helper_;
  Field mirrored_class_offset_;
};

}  // namespace tsuite::java
