// The table of functions that Go's runtime needs for itself, and that stripping therefore leaves.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tsuite {

/// Reads .gopclntab as Go has written it since 1.18, for 64-bit little-endian machines. It may be hostile.
class GoTable {
 public:
  struct Function {
    std::uint64_t entry = 0;
    std::uint64_t end = 0;
    std::size_t record = 0;  // where it is described
    bool outermost = false;
    bool moves_stack_pointer = false;  // by more than its table of frame sizes tells
  };
  struct Call {
    std::string_view function;  // as the linker has it
    std::string_view file;      // empty if it is not known
    std::uint32_t line = 0;
  };

  /// `text` is the address that the functions' offsets count from. Nothing for any other format.
  static std::optional<GoTable> open(std::string bytes, std::uint64_t text);

  /// Whether it has the format that came with Go 1.20.
  bool has_start_lines() const { return start_lines_; }
  std::uint64_t code_begin() const { return entry_of(0); }
  std::uint64_t code_end() const { return entry_of(count_); }

  /// Inlined calls are described outside the table. This is the offset of the last description there.
  std::uint32_t last_inline_tree() const;
  void set_inline_trees(std::string bytes) { inline_trees_ = std::move(bytes); }

  /// Nothing for C code that was linked in.
  std::optional<Function> function_at(std::uint64_t address) const;
  std::string_view name_of(const Function& function) const;
  /// How far the stack pointer lies below its value at the function's entry.
  std::optional<std::uint32_t> frame_size(const Function& function, std::uint64_t address) const;
  /// Innermost first. The last is the function itself, and the others were inlined into it.
  std::vector<Call> calls_at(const Function& function, std::uint64_t address) const;

 private:
  GoTable() = default;
  std::uint32_t word(std::size_t offset) const;
  std::string_view text_at(std::size_t offset) const;
  std::uint64_t entry_of(std::size_t index) const;
  std::size_t record_of(std::size_t index) const;
  std::size_t record_size() const;
  std::optional<std::uint32_t> inline_tree_of(std::size_t record) const;
  std::optional<std::uint32_t> value_at(std::uint32_t table, const Function& function,
                                        std::uint64_t address) const;
  std::optional<std::uint32_t> inline_index(const Function& function, std::uint64_t address) const;
  Call call_at(std::string_view name, const Function& function, std::uint64_t address) const;

  std::string bytes_;
  std::string inline_trees_;
  std::uint64_t text_ = 0;
  bool start_lines_ = false;
  std::uint8_t instruction_size_ = 1;
  std::size_t count_ = 0;
  // Where the parts of `bytes_` begin.
  std::size_t names_ = 0;
  std::size_t units_ = 0;
  std::size_t files_ = 0;
  std::size_t values_ = 0;
  std::size_t functions_ = 0;
};

}  // namespace tsuite
