// All that the reader of a runtime may know of its process. A test or a fuzzer can stand in for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/event/catalog.hpp"

namespace tsuite {

class Binary;

/// A process, and one of its binaries that may hold a runtime. The process is never stopped or written to,
/// so its memory changes during a read, and it may be hostile: trust no count, size or pointer in it.
class RuntimeProcess {
 public:
  virtual ~RuntimeProcess() = default;

  virtual Catalog& catalog() = 0;
  virtual LocalTid pid() const = 0;
  /// Of the binary, as the process sees it.
  virtual std::string_view path() const = 0;
  /// Null for a stand-in that has no file.
  virtual Binary* binary() { return nullptr; }
  /// Where a virtual address of the binary, as it was linked, lies in the process.
  virtual std::uint64_t loaded(std::uint64_t linked) = 0;
  /// The address in the process of one of the binary's variables or functions, by its name in the file.
  virtual std::optional<std::uint64_t> symbol(std::string_view name) = 0;

  /// From the id by which the process knows one of its threads, which differs in a container; and back.
  virtual std::optional<LocalTid> thread(std::int32_t own_id) = 0;
  virtual std::optional<std::int32_t> own_id(LocalTid thread) = 0;

  /// Fills `into` as far as the memory can be read, and says how far that is. It costs about 2 us.
  virtual std::size_t read(std::uint64_t address, std::span<std::byte> into) = 0;

  template <typename Value>
  std::optional<Value> get(std::uint64_t address) {
    static_assert(std::is_trivially_copyable_v<Value>);
    Value value{};
    if (read(address, std::as_writable_bytes(std::span(&value, 1))) != sizeof value) return std::nullopt;
    return value;
  }
  /// A pointer; 0 if it cannot be read.
  std::uint64_t pointer(std::uint64_t address) { return get<std::uint64_t>(address).value_or(0); }
  /// As many as can be read. The caller bounds `most`.
  std::string some_bytes(std::uint64_t address, std::size_t most);
  std::vector<std::uint64_t> words(std::uint64_t address, std::size_t most);
  /// All of them, or nothing. The caller bounds `size`.
  std::optional<std::string> bytes(std::uint64_t address, std::size_t size);
  /// Text that ends in a NUL within `most` bytes.
  std::optional<std::string> text(std::uint64_t address, std::size_t most);
};

}  // namespace tsuite
