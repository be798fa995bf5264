// The memory of a small Java 17, with a layout of its own, for the reader's tests and its fuzzer.
#pragma once

#include <string>
#include <vector>

#include "common/symbols/runtimes/runtime.hpp"
#include "tests/support/fake_process.hpp"

namespace tsuite::test {

/// The thread "till-operator" (11) is in the interpreted Shop.serve, at line 12. That has called the compiled
/// Shop.checkOut, which at line 21 has Cart.total inlined, at line 31. The thread waits for the monitor of a
/// Cart, which "stock-keeper" (12) holds while it is parked on a lock that the first one owns.
class FakeJvm : public FakeProcess {
 public:
  static constexpr std::uint64_t base = 0x100000;

  /// The field `without` is left out of its description.
  explicit FakeJvm(int version = 17, std::string_view without = "");

  /// The frames from `innermost` outwards, as the walker would ask for them.
  std::vector<FrameId> walk(Runtime& runtime, std::optional<Nanos> copied_at = {});
  /// As the compiler would, when it gives the place of freed code to another method.
  void recompile(std::string_view class_name, std::string_view method_name);
  /// As the sweeper would, before it frees any code.
  void search_stacks();
  void set_counter(std::string_view name, std::uint64_t value);

  Cursor innermost;
  std::uint64_t stack = 0;
  std::uint64_t first_object = 0;  // what lies below is the JVM's description of itself
  std::uint64_t end = 0;
  std::uint64_t thread = 0;
  std::uint64_t scopes = 0;

 private:
  std::uint64_t allocate(std::size_t size);
  std::uint64_t add_bytes(std::string_view bytes);
  std::uint64_t add_words(const std::vector<std::uint64_t>& words);
  std::uint64_t add_symbol(std::string_view text);
  std::uint64_t add_pool(std::uint64_t klass, const std::vector<std::string_view>& texts);
  std::uint64_t add_class(std::string_view name, const std::vector<std::string_view>& fields = {});
  std::uint64_t add_method(std::string_view class_name, std::string_view name, std::uint8_t first_line);
  void set(std::uint64_t object, std::string_view field, std::uint64_t value);
  std::uint64_t make(std::initializer_list<std::pair<std::string_view, std::uint64_t>> fields);
  void add_table(const std::string& kind, const std::vector<std::string>& columns,
                 const std::vector<std::uint64_t>& cells);
  void describe(std::string_view without);
  void add_code();
  void add_threads();
  void add_counters();

  std::map<std::string_view, std::uint64_t> places_;
  std::map<std::string_view, std::uint64_t> counters_;
  std::uint64_t compiled_ = 0;
  std::uint64_t compilations_ = 0;
};

}  // namespace tsuite::test
