// Finds the piece of a JVM's generated code that holds an address.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"
#include "common/symbols/runtimes/java/frame_shape.hpp"
#include "common/symbols/runtimes/java/vm.hpp"
#include "common/symbols/unwind/unwind_rule.hpp"

namespace tsuite::java {

/// What is known of one address in a blob.
struct CodePoint {
  std::vector<FrameId> frames;  // innermost first
  FrameShape shape = FrameShape::sized;
  bool returns_here = false;  // it can be a return address
};

struct Blob {
  enum class Kind : std::uint8_t {
    interpreter,
    method,    // a compiled one, or the wrapper of a native one
    routines,  // hand-written, such as those that copy arrays
    stub,      // leads from compiled code to a method, or into the JVM
  };

  Kind kind = Kind::stub;
  std::string name;
  Nanos found_at = monotonic_now();
  AddressRange code;
  std::uint64_t frame_size = 0;  // in bytes, with the return address
  AddressRange prologue;

  // Of a method.
  std::uint64_t method = 0;
  std::uint64_t compile_id = 0;
  std::uint64_t stubs = 0;  // where the code begins that is outside its frame
  /// A frame that has been deoptimised returns to one of these, and keeps its true address in a slot.
  std::array<std::uint64_t, 2> deopt_handlers{};
  std::uint64_t true_pc_slot = 0;
  AddressRange pc_table;
  std::uint64_t scopes = 0;
  std::uint64_t metadata = 0;

  /// By twice the address, plus one if the code was interrupted there.
  HashMap<std::uint64_t, CodePoint> points;
};

class CodeCache {
 public:
  explicit CodeCache(Vm& vm);

  bool contains(std::uint64_t address) const { return bounds_.contains(address); }
  /// Null for memory that is free.
  std::shared_ptr<Blob> find(std::uint64_t address);
  /// Counts a new point towards the limit on memory.
  void charge(const CodePoint& point);

 private:
  struct Heap {
    AddressRange memory;
    std::uint64_t segment_map = 0;
    unsigned segment_bits = 0;
  };
  struct Known {
    std::shared_ptr<Blob> blob;
    std::uint64_t block = 0;
    std::uint64_t identity = 0;
    Nanos checked_at;
  };
  struct Layout {
    explicit Layout(Vm& vm);

    std::uint64_t block_size, method_size;
    Field used, name, size, frame_size, frame_complete, code_begin, code_offset, data_offset;
    Field method, compile_id, entry, entry_offset, stub_offset, true_pc_offset;
    Field deopt_begin, deopt_mh_begin, deopt_offset, deopt_mh_offset;
    Field pcs_offset, pcs_end_offset, scopes_begin, scopes_offset, metadata_offset;
    Field immutable_data, mutable_data, relocation_size;
  };

  void read_heaps(Vm& vm);
  std::optional<std::uint64_t> block_of(std::uint64_t address) const;
  std::string read_header(std::uint64_t block) const;
  std::uint64_t identity_of(std::string_view header, Blob::Kind kind) const;
  std::shared_ptr<Blob> read_blob(std::uint64_t start, std::string_view header) const;
  void read_method(std::uint64_t start, std::string_view header, Blob& blob) const;
  std::shared_ptr<Blob> add(std::uint64_t address, Nanos now);

  const Vm& vm_;
  Layout at_;
  AddressRange bounds_;
  std::vector<Heap> heaps_;
  std::map<std::uint64_t, Known> known_;  // by the end of their code
  std::size_t known_bytes_ = 0;
};

}  // namespace tsuite::java
