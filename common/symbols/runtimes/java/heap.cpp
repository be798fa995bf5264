#include "common/symbols/runtimes/java/heap.hpp"

#include <algorithm>
#include <bit>

#include "common/base/utf8.hpp"

namespace tsuite::java {
namespace {

constexpr Field header{0, 8};
constexpr Field wide_class{8, 8};
constexpr Field narrow_class{8, 4};
constexpr std::uint64_t tag_bits = 3;
constexpr std::uint64_t monitor_tag = 2;
constexpr std::uint64_t shift_bits = 63;
constexpr std::uint64_t longest_text = 256;
constexpr int first_with_only_generational_zgc = 24;

constexpr Member string_bytes{"java.lang.String", "value"};
constexpr Member string_is_wide{"java.lang.String", "coder"};

}  // namespace

Heap::Heap(Vm& vm, Classes& classes)
    : vm_(vm),
      classes_(classes),
      objects_{
          vm.flag("UseCompressedOops"),
          vm.need("CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base"),
          vm.need("CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift")},
      class_pointers_{vm.flag("UseCompressedClassPointers"),
                      vm.need("CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base "
                              "Universe::_narrow_klass._base"),
                      vm.need("CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift "
                              "Universe::_narrow_klass._shift")},
      compact_headers_(vm.flag("UseCompactObjectHeaders")),
      class_shift_in_header_(vm.constant("markWord::klass_shift").value_or(0) & shift_bits),
      monitors_in_table_(vm.flag("UseObjectMonitorTable")),
      coloured_(vm.flag("UseZGC") &&
                (vm.flag("ZGenerational") || vm.version() >= first_with_only_generational_zgc)),
      layout_helper_(vm.need("Klass::_layout_helper")),
      mirrored_class_offset_(vm.need("java_lang_Class::_klass_offset")) {}

std::uint64_t Heap::widen(std::uint64_t narrow, const Narrowing& how) const {
  return narrow == 0 ? 0 : vm_.get_static(how.base) + (narrow << (vm_.get_static(how.shift) & shift_bits));
}

// The generational ZGC sets one of four bits, and the address begins just above whichever it is.
std::uint64_t Heap::uncoloured(std::uint64_t pointer) const {
  constexpr unsigned first_colour_bit = 12;
  if (!coloured_) return pointer;
  const std::uint64_t colour = pointer >> first_colour_bit & 0xfU;
  return colour == 0 ? 0
                     : pointer >> (first_colour_bit + static_cast<unsigned>(std::countr_zero(colour)) + 1);
}

std::uint64_t Heap::root(std::uint64_t address) const { return uncoloured(vm_.process().pointer(address)); }

std::uint64_t Heap::behind_handle(std::uint64_t handle) const { return root(handle & ~tag_bits); }

std::uint64_t Heap::class_of(std::uint64_t object) const {
  if (compact_headers_) return widen(vm_.get(object, header) >> class_shift_in_header_, class_pointers_);
  return class_pointers_.used ? widen(vm_.get(object, narrow_class), class_pointers_)
                              : vm_.get(object, wide_class);
}

std::uint64_t Heap::number(std::uint64_t object, const Member& member, std::uint8_t width) {
  const std::optional<std::uint32_t> offset = classes_.offset_of(class_of(object), member);
  return offset ? vm_.get(object, {*offset, width}) : 0;
}

std::uint64_t Heap::reference(std::uint64_t object, const Member& member) {
  return objects_.used ? widen(number(object, member, sizeof(std::uint32_t)), objects_)
                       : uncoloured(number(object, member, sizeof(std::uint64_t)));
}

std::string Heap::text(std::uint64_t string) {
  const std::uint64_t array = reference(string, string_bytes);
  const std::uint64_t klass = class_of(array);
  if (classes_.name(klass) != "[B") return {};
  const std::uint64_t header_size = compact_headers_ ? 8 : (class_pointers_.used ? 12 : 16);
  const std::uint64_t length = vm_.get(array, {header_size, sizeof(std::uint32_t)});
  const std::uint64_t first_element = vm_.get(klass, layout_helper_) >> 16U & 0xffU;
  const std::string bytes =
      vm_.process().bytes(array + first_element, std::min(length, longest_text)).value_or("");
  return to_utf8(bytes, number(string, string_is_wide, 1) != 0 ? 2 : 1);
}

std::string Heap::class_name(std::uint64_t object) const {
  std::string name = classes_.name(class_of(object));
  if (name != "java.lang.Class") return name;
  const std::string mirrored =
      classes_.name(vm_.get(object, {vm_.get_static(mirrored_class_offset_), sizeof(std::uint64_t)}));
  return mirrored.empty() ? name : mirrored + ".class";
}

bool Heap::may_have_monitor(std::uint64_t object, std::uint64_t monitor) const {
  const std::uint64_t word = vm_.get(object, header);
  return monitors_in_table_ ? (word & tag_bits) == monitor_tag : word == (monitor | monitor_tag);
}

}  // namespace tsuite::java
