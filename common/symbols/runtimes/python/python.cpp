#include "common/symbols/runtimes/python/python.hpp"

#include <algorithm>

#include "common/event/doubt_table.hpp"
#include "common/frames/python_frames.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/runtimes/python/cold_loop.hpp"
#include "common/symbols/runtimes/python/stacks.hpp"

namespace tsuite::python {
namespace {

constexpr std::size_t most_frames_for_names = 100'000;
constexpr std::size_t most_keys_for_names = 10'000;
/// How far above a waiter's stack pointer its lock's methods keep their arguments.
constexpr std::size_t locking_words = 96;
constexpr std::uint64_t lowest_object = 1U << 16U;
/// In an RLock: its semaphore or from 3.14 its mutex is the first field, and this is the next.
constexpr std::uint64_t rlock_owner = first_field + word_bytes;

Warning unread(std::string_view build) { return doubt("unknown_runtime:python", build); }

class UnknownPython final : public Runtime {
 public:
  explicit UnknownPython(std::string build) : build_(std::move(build)) {}
  std::vector<Warning> doubts() override { return {unread(build_)}; }

 private:
  std::string build_;
};

class Python final : public Runtime {
 public:
  Python(RuntimeProcess& process, std::string build, const Layout& layout)
      : process_(process),
        build_(std::move(build)),
        layout_(layout),
        stacks_(std::make_shared<Stacks>(layout, process.catalog().intern(python_loop))),
        cold_loop_(process, process.symbol(python_loop).value_or(0), stacks_->loop()) {}

  std::shared_ptr<HeapStacks> heap_stacks() override { return stacks_; }

  bool name_frame(const Cursor& cursor, const CodeSite& site, ThreadMemory& /*memory*/,
                  std::vector<FrameId>& frames) override {
    const FrameId renamed = cold_loop_.rename(site.frame, cursor.registers.pc);
    if (renamed != FrameId::none) frames.push_back(renamed);
    return renamed != FrameId::none;
  }

  // From 3.13 a thread parks on a semaphore in its own stack. Before that come the address of the mutex, and
  // a pointer into the caller's frame.
  std::optional<std::uint64_t> lock_behind(std::uint64_t futex, ThreadMemory& memory) override {
    if (layout_.minor < 13 || futex % word_bytes != 0) return std::nullopt;
    const std::uint64_t argument = memory.word(futex - 2 * word_bytes).value_or(0);
    const std::uint64_t mutex = memory.word(futex - word_bytes).value_or(0);
    const auto is_near = [&](std::uint64_t address) { return address - futex + 512 < 1024; };
    return is_near(argument) && !is_near(mutex) && mutex >= lowest_object ? std::optional(mutex)
                                                                          : std::nullopt;
  }

  std::vector<NamedThread> thread_names() override {
    std::vector<NamedThread> named;
    std::vector<RawFrame> frames;
    std::size_t walked = 0;
    keys_left_ = most_keys_for_names;
    for (const ThreadState& state : interpreter_.threads().states) {
      const bool whole = interpreter_.walk(interpreter_.innermost_frame(state), frames);
      if ((walked += frames.size()) > most_frames_for_names || keys_left_ == 0) break;
      std::optional<std::string> name = whole && !frames.empty() ? name_of(frames.back()) : std::nullopt;
      if (const auto tid = name ? tid_of(state) : std::nullopt) named.push_back({*tid, *std::move(name)});
    }
    return named;
  }

  /// Only an RLock knows.
  std::optional<LocalTid> lock_owner(LocalTid /*waiter*/, const SyscallState& call) override {
    const std::uint64_t lock = rlock_of(call);
    const std::uint64_t owner = lock == 0 ? 0 : process_.pointer(lock + rlock_owner);
    if (owner == 0) return std::nullopt;
    const std::vector<ThreadState> states = interpreter_.threads().states;
    const auto found = std::ranges::find(states, owner, &ThreadState::pthread);
    return found == states.end() ? std::nullopt : tid_of(*found);
  }

  std::vector<Warning> doubts() override {
    if (stacks_->baffled()) return {unread("this build of " + build_)};
    std::vector<Warning> found;
    if (stacks_->saw_event_loop()) found.push_back(doubt("invisible_tasks:asyncio"));
    if (stacks_->saw_too_deep()) found.push_back(doubt("deep_python_stacks", Interpreter::most_frames));
    if (stacks_->out_of_names()) found.push_back(doubt("too_many_names"));
    return found;
  }

 private:
  std::optional<LocalTid> tid_of(const ThreadState& state) const {
    return interpreter_.tid_of(state,
                               [&](std::int32_t id) { return id > 0 ? process_.thread(id) : std::nullopt; });
  }

  /// A thread that `threading` has started begins in a method of its Thread. The main thread keeps the
  /// process's name, which says more than "MainThread".
  std::optional<std::string> name_of(const RawFrame& root) {
    const std::string function = objects_.text(process_.pointer(root.code + layout_.code.name)).value_or("");
    if (function != "Thread._bootstrap" && function != "_bootstrap") return std::nullopt;
    const std::vector<Objects::Item> attributes = objects_.attributes(interpreter_.local(root, 0));
    auto name = std::ranges::find(attributes, name_key_, &Objects::Item::key);
    if (name == attributes.end()) {
      keys_left_ -= std::min(keys_left_, attributes.size());
      name = std::ranges::find_if(attributes,
                                  [&](const auto& item) { return objects_.text(item.key) == "_name"; });
    }
    if (name == attributes.end()) return std::nullopt;
    name_key_ = name->key;
    return objects_.text(name->value);
  }

  /// The address of the RLock that a thread sleeps on, or 0.
  std::uint64_t rlock_of(const SyscallState& call) {
    std::array<std::uint64_t, locking_words> stack{};
    process_.read(call.stack_pointer, std::as_writable_bytes(std::span(stack)));
    const std::uint64_t futex = call.arguments[0];
    const auto is_rlock = [&](std::uint64_t object) { return objects_.is_a(object, "_thread.RLock"); };
    ThreadMemory memory(call.stack_pointer, std::as_bytes(std::span(stack)));
    if (const auto mutex = lock_behind(futex, memory))
      return is_rlock(*mutex - first_field) ? *mutex - first_field : 0;
    const auto* const found = std::ranges::find_if(stack, [&](std::uint64_t object) {
      const bool plausible = object >= lowest_object && object % (2 * word_bytes) == 0 &&
                             object - call.stack_pointer > lowest_object;
      return plausible && process_.pointer(object + first_field) == futex && is_rlock(object);
    });
    return found == stack.end() ? 0 : *found;
  }

  RuntimeProcess& process_;
  const std::string build_;
  const Layout layout_;
  const Objects objects_{process_, layout_};
  const Interpreter interpreter_{process_, layout_};
  std::shared_ptr<Stacks> stacks_;
  ColdLoop cold_loop_;
  std::uint64_t name_key_ = 0;  // the str "_name", which is interned
  std::size_t keys_left_ = 0;
};

}  // namespace
}  // namespace tsuite::python

namespace tsuite {

std::unique_ptr<Runtime> find_python(RuntimeProcess& process) {
  std::optional<python::Build> build = python::identify(process);
  if (!build) return nullptr;
  if (!build->layout) return std::make_unique<python::UnknownPython>(std::move(build->name));
  return std::make_unique<python::Python>(process, std::move(build->name), *build->layout);
}

}  // namespace tsuite
