// A JVM's threads: their names, and who holds the locks that they wait for.
#pragma once

#include <optional>
#include <vector>

#include "common/symbols/runtimes/java/heap.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite::java {

class Threads {
 public:
  Threads(Vm& vm, Heap& heap);

  std::vector<Runtime::NamedThread> names();
  /// As far as names() has seen.
  bool has_virtual_threads() const { return has_virtual_threads_; }
  std::optional<LocalTid> lock_owner(LocalTid waiter);
  /// The class of the object that has this monitor; empty if it is no monitor, or not any more.
  std::string monitor_class(std::uint64_t monitor) const;
  /// Of the innermost Java frame of the thread whose stack holds this address, while it is in native code.
  std::optional<std::uint64_t> last_frame_pointer(std::uint64_t stack_pointer);

 private:
  struct JavaThread {
    std::uint64_t address = 0;
    std::int32_t own_id = 0;
    AddressRange stack;
  };
  struct Layout {
    explicit Layout(Vm& vm);

    Field first, next, list, list_length, list_items;
    Field os_thread, id, stack_base, stack_size, object, handle, anchor, frame_pointer;
    Field pending_monitor, monitor_object, monitor_owner, stack_locker, owner_id;
    Field lock_stack, lock_stack_top, lock_stack_base;
  };

  std::vector<std::uint64_t> addresses() const;
  void list(Nanos longest_trusted);
  template <typename Test>
  const JavaThread* find(const Test& test);
  std::int32_t id_of(std::uint64_t thread) const;
  std::uint64_t object_of(std::uint64_t thread) const;
  std::uint64_t monitored_object(std::uint64_t monitor) const;
  const JavaThread* monitor_owner(std::uint64_t monitor);
  bool has_on_lock_stack(std::uint64_t thread, std::uint64_t object) const;

  const Vm& vm_;
  Heap& heap_;
  Layout at_;
  std::vector<JavaThread> threads_;
  std::optional<Nanos> listed_at_;
  bool has_virtual_threads_ = false;
};

}  // namespace tsuite::java
