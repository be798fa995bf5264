// Follows which open file each descriptor of a process stands for, through its system calls.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/kernel_abi/syscall_traits.hpp"

namespace tsuite {

/// One use of a descriptor's number, up to its closing.
struct OpenFile {
  NameId name = NameId::none;
  std::int32_t descriptor = 0;
  bool closed = false;  // or lost track of: no name will come
  bool sought = false;  // a live trace is reading its name
};

/// Names are read late, and numbers are reused. So a reading counts only if nothing that could have changed
/// the descriptor was under way between its start and its end.
class DescriptorTable {
 public:
  using File = std::shared_ptr<OpenFile>;

  DescriptorTable() = default;
  /// Readings that began before `settled` are not trusted.
  explicit DescriptorTable(Nanos settled) : settled_(settled) {}

  /// These two give the file that the call acts on, or has opened; null if there is none.
  File on_enter(Tid thread, const SyscallEnter& call, SyscallTraits traits);
  File on_exit(Nanos time, Tid thread, const SyscallExit& call, SyscallTraits traits);
  void on_reading(const DescriptorName& reading);
  /// The thread is in no call any more.
  void settle(Nanos time, Tid thread);
  /// Any descriptor may have changed, up to this time.
  void forget(Nanos until);

 private:
  struct Slot {
    File file;
    Nanos settled;  // its last change had ended by then
  };
  /// A call that closes a descriptor, or any number of them, and has not returned.
  struct Change {
    Tid thread = Tid::none;
    std::optional<std::int32_t> descriptor;
  };

  File file_of(std::int32_t descriptor);
  void close(std::int32_t descriptor, Nanos settled);
  bool is_changing(std::int32_t descriptor) const;

  HashMap<std::int32_t, Slot> slots_;
  std::vector<Change> changes_;
  Nanos settled_;
};

}  // namespace tsuite
