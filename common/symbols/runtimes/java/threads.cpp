#include "common/symbols/runtimes/java/threads.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/symbols/word.hpp"

namespace tsuite::java {
namespace {

constexpr std::uint64_t most_threads = 1U << 15U;
constexpr Nanos between_listings = 100_ms;
constexpr std::uint64_t deepest_lock_stack = 8;
/// The monitor's owner took the object's lock before it had a monitor, and does not know of it yet.
constexpr std::uint64_t anonymous_owner = 1;
constexpr std::uint64_t being_removed = 2;

constexpr Member thread_name{"java.lang.Thread", "name"};
constexpr Member native_thread{"java.lang.Thread", "eetop"};
constexpr Member park_blocker{"java.lang.Thread", "parkBlocker"};
constexpr Member exclusive_owner{"java.util.concurrent.locks.AbstractOwnableSynchronizer",
                                 "exclusiveOwnerThread"};
constexpr std::string_view carrier_class = "jdk.internal.misc.CarrierThread";

}  // namespace

Threads::Layout::Layout(Vm& vm)
    : first(vm.find("Threads::_thread_list")),
      next(first ? vm.need("JavaThread::_next") : Field()),
      list(first ? Field() : vm.need("ThreadsSMRSupport::_java_thread_list")),
      list_length(first ? Field() : vm.need("ThreadsList::_length")),
      list_items(first ? Field() : vm.need("ThreadsList::_threads")),
      os_thread(vm.need("JavaThread::_osthread Thread::_osthread")),
      id(vm.need("OSThread::_thread_id")),
      stack_base(vm.need("JavaThread::_stack_base")),
      stack_size(vm.need("JavaThread::_stack_size")),
      object(vm.need("JavaThread::_threadObj")),
      handle(vm.find("OopHandle::_obj")),
      anchor(vm.need("JavaThread::_anchor")),
      frame_pointer(vm.need("JavaFrameAnchor::_last_Java_fp")),
      pending_monitor(vm.need("JavaThread::_current_pending_monitor Thread::_current_pending_monitor")),
      monitor_object(vm.need("ObjectMonitor::_object")),
      monitor_owner(vm.need("ObjectMonitor::_owner")),
      stack_locker(vm.find("ObjectMonitor::_stack_locker")),
      owner_id(vm.find("JavaThread::_monitor_owner_id")),
      lock_stack(vm.find("JavaThread::_lock_stack")),
      lock_stack_top(vm.find("LockStack::_top")),
      lock_stack_base(vm.find("LockStack::_base[0]")) {}

Threads::Threads(Vm& vm, Heap& heap) : vm_(vm), heap_(heap), at_(vm) {}

std::vector<std::uint64_t> Threads::addresses() const {
  std::vector<std::uint64_t> found;
  if (at_.first) {
    for (std::uint64_t thread = vm_.get_static(at_.first); thread != 0 && found.size() < most_threads;
         thread = vm_.get(thread, at_.next))
      found.push_back(thread);
  } else {
    const std::uint64_t list = vm_.get_static(at_.list);
    found = vm_.process().words(vm_.get(list, at_.list_items),
                                std::min(vm_.get(list, at_.list_length), most_threads));
  }
  sort_unique(found);
  return found;
}

std::int32_t Threads::id_of(std::uint64_t thread) const {
  return static_cast<std::int32_t>(vm_.get(vm_.get(thread, at_.os_thread), at_.id));
}

void Threads::list(Nanos longest_trusted) {
  if (listed_at_ && monotonic_now() - *listed_at_ < longest_trusted) return;
  threads_.clear();
  for (const std::uint64_t thread : addresses()) {
    const std::uint64_t base = vm_.get(thread, at_.stack_base);
    threads_.push_back({thread, id_of(thread), {base - vm_.get(thread, at_.stack_size), base}});
  }
  listed_at_ = monotonic_now();
}

/// The list may be old, so the thread must still have its id. Valid until the next call.
template <typename Test>
const Threads::JavaThread* Threads::find(const Test& test) {
  for (const Nanos longest_trusted : {Nanos::max(), between_listings}) {
    list(longest_trusted);
    const auto found = std::ranges::find_if(threads_, test);
    if (found != threads_.end() && id_of(found->address) == found->own_id) return &*found;
  }
  return nullptr;
}

std::uint64_t Threads::object_of(std::uint64_t thread) const {
  return at_.handle ? heap_.behind_handle(vm_.get(thread, at_.object))
                    : heap_.root(thread + at_.object.offset);
}

std::vector<Runtime::NamedThread> Threads::names() {
  list(0_ns);
  std::vector<Runtime::NamedThread> names;
  for (const JavaThread& thread : threads_) {
    const std::uint64_t object = object_of(thread.address);
    if (heap_.number(object, native_thread, word_bytes) != thread.address) continue;
    has_virtual_threads_ = has_virtual_threads_ || heap_.class_name(object) == carrier_class;
    if (const std::optional<LocalTid> tid = vm_.process().thread(thread.own_id))
      names.push_back({*tid, heap_.text(heap_.reference(object, thread_name))});
  }
  return names;
}

std::optional<LocalTid> Threads::lock_owner(LocalTid waiter) {
  const std::optional<std::int32_t> own_id = vm_.process().own_id(waiter);
  const JavaThread* found = find([&](const JavaThread& thread) { return thread.own_id == own_id; });
  if (found == nullptr) return std::nullopt;
  const std::uint64_t waiting = found->address;
  const JavaThread* owner = nullptr;
  if (const std::uint64_t monitor = vm_.get(waiting, at_.pending_monitor)) {
    owner = monitor_owner(monitor);
    // A monitor is re-entrant, so its owner is asleep for something else.
    if (owner != nullptr && owner->address == waiting) return std::nullopt;
  } else {
    const std::uint64_t lock = heap_.reference(object_of(waiting), park_blocker);
    const std::uint64_t address =
        heap_.number(heap_.reference(lock, exclusive_owner), native_thread, word_bytes);
    if (address != 0) owner = find([&](const JavaThread& thread) { return thread.address == address; });
  }
  return owner == nullptr ? std::nullopt : vm_.process().thread(owner->own_id);
}

// The owner is a thread's address or, from Java 24, its id; or a place in its stack; or nobody in particular.
const Threads::JavaThread* Threads::monitor_owner(std::uint64_t monitor) {
  const std::uint64_t owner = vm_.get(monitor, at_.monitor_owner);
  if (owner == 0 || owner == being_removed) return nullptr;
  if (owner == anonymous_owner) {
    const std::uint64_t object = monitored_object(monitor);
    const std::uint64_t locker = vm_.get(monitor, at_.stack_locker);
    return find([&](const JavaThread& thread) {
      return locker != 0 ? thread.stack.contains(locker) : has_on_lock_stack(thread.address, object);
    });
  }
  return find([&](const JavaThread& thread) {
    return at_.owner_id ? vm_.get(thread.address, at_.owner_id) == owner
                        : thread.address == owner || thread.stack.contains(owner);
  });
}

bool Threads::has_on_lock_stack(std::uint64_t thread, std::uint64_t object) const {
  const std::uint64_t base = at_.lock_stack.offset + at_.lock_stack_base.offset;
  const std::uint64_t top = vm_.get(thread + at_.lock_stack.offset, at_.lock_stack_top);  // from the thread
  for (std::uint64_t slot = base; slot < std::min(top, base + deepest_lock_stack * word_bytes);
       slot += word_bytes) {
    if (object != 0 && vm_.process().pointer(thread + slot) == object) return true;
  }
  return false;
}

std::uint64_t Threads::monitored_object(std::uint64_t monitor) const {
  const std::uint64_t object = at_.handle ? heap_.behind_handle(vm_.get(monitor, at_.monitor_object))
                                          : heap_.root(monitor + at_.monitor_object.offset);
  return heap_.may_have_monitor(object, monitor) ? object : 0;
}

std::string Threads::monitor_class(std::uint64_t monitor) const {
  return heap_.class_name(monitored_object(monitor));
}

std::optional<std::uint64_t> Threads::last_frame_pointer(std::uint64_t stack_pointer) {
  const JavaThread* found =
      find([&](const JavaThread& thread) { return thread.stack.contains(stack_pointer); });
  if (found == nullptr) return std::nullopt;
  const std::uint64_t pointer = vm_.get(found->address + at_.anchor.offset, at_.frame_pointer);
  return pointer >= stack_pointer && found->stack.contains(pointer) ? std::optional(pointer) : std::nullopt;
}

}  // namespace tsuite::java
