// HotSpot's description of its own structures, which libjvm.so exports for debuggers, and reading by it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::java {

/// A member of one of the JVM's structures. False if this version has none.
struct Field {
  std::uint64_t offset = 0;  // or the address of a static one
  std::uint8_t width = 0;

  explicit operator bool() const { return width != 0; }
  /// From a copy of the structure; 0 if the copy lacks it.
  std::uint64_t in(std::string_view bytes) const;
};

class Vm {
 public:
  /// Nothing unless the binary exports the tables.
  static std::optional<Vm> read(RuntimeProcess& process);

  RuntimeProcess& process() const { return *process_; }

  // `names` are what one thing is called in different versions, between spaces. The first that exists holds.
  Field find(std::string_view names) const;
  /// The same, for what the reader cannot do without.
  Field need(std::string_view names);
  std::uint64_t need_size(std::string_view type);
  std::optional<std::uint64_t> constant(std::string_view name) const;
  /// The first thing that was needed and is not there; empty if there is none.
  const std::string& missing() const { return missing_; }

  /// 0 if the object is null, or the field is not there or cannot be read.
  std::uint64_t get(std::uint64_t object, Field field) const { return object == 0 ? 0 : at(object, field); }
  std::uint64_t get_static(Field field) const { return at(0, field); }
  /// Whether an -XX option is on.
  bool flag(std::string_view name) const { return flags_.contains(name); }
  /// The feature release, such as 17.
  int version() const { return version_; }

 private:
  template <typename Value>
  using Names = std::map<std::string, Value, std::less<>>;

  explicit Vm(RuntimeProcess& process) : process_(&process) {}
  std::uint64_t at(std::uint64_t base, Field field) const;
  bool read_fields();
  bool read_numbers();
  void read_flags();

  RuntimeProcess* process_;
  Names<Field> fields_;
  Names<std::uint64_t> sizes_;
  Names<std::uint64_t> constants_;
  Names<bool> flags_;
  std::string missing_;
  int version_ = 0;
};

/// Reads the numbers of one to five bytes in which HotSpot packs its tables.
class PackedNumbers {
 public:
  PackedNumbers(const Vm& vm, std::string_view bytes);

  /// Each gives 0 past the end.
  std::uint8_t byte();
  std::uint32_t next();
  std::int32_t next_signed();
  bool ran_out() const { return ran_out_; }

 private:
  std::string_view bytes_;
  std::uint32_t bias_;
  bool ran_out_ = false;
};

}  // namespace tsuite::java
