#include "common/frames/python_frames.hpp"

#include <algorithm>

#include "common/base/strings.hpp"

namespace tsuite {
namespace {

using enum LockKind;

constexpr NameRule signal(std::string_view names, LockKind kind, std::string_view lock_name,
                          Intent intent = Intent::unknown) {
  // Each wait for one of these has a lock of its own.
  return {.names = names,
          .intent = intent,
          .takes = kind,
          .lock_name = lock_name,
          .runtime = "CPython",
          .identity = LockIdentity::site};
}

/// Whatever else waits on a semaphore is taking a Lock or an RLock. These do it for their callers.
constexpr NameRule plain_lock{.names = "Condition.__enter__ SemLock.__enter__",
                              .takes = user_semaphore,
                              .lock_name = "Python lock",
                              .runtime = "CPython"};
/// It is written in C, so it has no frame of its own.
constexpr NameRule simple_queue = signal("SimpleQueue.get PySimpleQueue.get", condition, "Python queue");

/// They are built on each other. Of the frames that lead straight to the wait, the outermost holds.
constexpr NameRule library_waits[] = {
    plain_lock,
    simple_queue,
    signal("Condition.wait Condition.wait_for Condition._acquire_restore", condition, "Python condition"),
    signal("Event.wait", condition, "Python event"),
    signal("Queue.get Queue.join JoinableQueue.join", condition, "Python queue"),
    signal("Queue.put", condition, "Python queue", Intent::room),
    signal("Semaphore.acquire", condition, "Python semaphore", Intent::resource),
    signal("Future.result Future.exception as_completed ApplyResult.wait ApplyResult.get", condition,
           "Python future", Intent::reply),
    signal("Barrier._wait Barrier.wait", barrier, "Python barrier"),
    signal("Thread.join Thread._wait_for_tstate_lock _shutdown", join, "Python thread"),
    // An executor's idle worker, and a thread that waits for its child to begin.
    signal("_worker", park, "Python executor"),
    signal("Thread.start", park, "Python thread"),
};

const NameRule* library_wait(std::string_view function) {
  const auto* found = std::ranges::find_if(
      library_waits, [&](const NameRule& rule) { return matches(rule.names, function); });
  return found == std::end(library_waits) ? nullptr : found;
}

bool is_standard_extension(std::string_view module) {
  return module.find("/lib-dynload/") != std::string_view::npos;
}

}  // namespace

FunctionMeaning meaning_of_python(std::string_view function, std::string_view module) {
  FunctionMeaning meaning{.name = std::string(function)};
  if (module == python_module) return meaning;
  meaning.traits = trait::library | trait::locking;
  if (const NameRule* rule = library_wait(function)) meaning.intent = rule->intent;
  return meaning;
}

bool is_python_machinery(const FunctionMeaning& function, std::string_view module) {
  return (function.is(trait::cpython) && function.name != python_loop) || is_standard_extension(module);
}

const NameRule* python_wait(const Catalog& catalog, StackId stack) {
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  const auto module_of = [&](FrameId id) { return catalog.name(catalog.frame(id).module); };
  const auto function_of = [&](FrameId id) { return catalog.name(catalog.frame(id).function); };
  const auto innermost = std::find_if(frames.rbegin(), frames.rend(),
                                      [&](FrameId id) { return is_python_module(module_of(id)); });
  if (innermost == frames.rend()) return nullptr;

  const NameRule* found = &plain_lock;
  for (auto id = frames.rbegin(); id != innermost; ++id) {
    const FunctionMeaning native = meaning_of(function_of(*id), catalog.frame(*id).space, module_of(*id));
    // An extension has its own use for a semaphore.
    if (catalog.frame(*id).space != Frame::Space::kernel && !native.is(trait::library)) return nullptr;
    if (base_name(module_of(*id)).starts_with("_queue.") || matches("queue_SimpleQueue_get*", native.name))
      found = &simple_queue;
  }
  for (auto id = innermost; id != frames.rend() && module_of(*id) == python_library_module; ++id) {
    const NameRule* rule = library_wait(function_of(*id));
    if (rule == nullptr) break;
    found = rule;
  }
  return found;
}

std::vector<std::string> python_library_site(const Catalog& catalog, StackId stack, std::size_t most) {
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  std::vector<std::string> functions;
  for (auto id = frames.rbegin(); id != frames.rend() && functions.size() < most; ++id) {
    const Frame& frame = catalog.frame(*id);
    const std::string_view name = catalog.name(frame.function);
    if (catalog.name(frame.module) == python_library_module &&
        !has_trait(name, frame.space, trait::boilerplate))
      functions.emplace_back(name);
  }
  return functions;
}

}  // namespace tsuite
