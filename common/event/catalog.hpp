// The names, frames, stacks and calls that events refer to, each kept once.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/ids.hpp"

namespace tsuite {

struct Frame {
  /// `jit` is any code that a runtime has made or interprets.
  enum class Space : std::uint8_t { user, kernel, jit };
  /// User: the offset in the module's file. Kernel, JIT and unmapped code: the address itself.
  /// Outside the leaf it is a return address.
  std::uint64_t address = 0;
  NameId function = NameId::none;  // demangled
  std::uint32_t offset = 0;        // from the start of the function
  NameId module = NameId::none;    // the path as the process saw it, "[vdso]", "[kernel]" or "[ext4]"
  NameId build_id = NameId::none;  // in hexadecimal
  Space space = Space::user;
  /// Only where a runtime tells them. For other code they are looked up in the binary, at the report.
  NameId file = NameId::none;
  std::uint32_t line = 0;

  bool operator==(const Frame&) const = default;
};

struct Stack {
  /// How far the user frames can be trusted.
  enum class Quality : std::uint8_t {
    whole,      // they reach the thread's entry point, or there are none to have
    truncated,  // frames nearer the root are missing
    inferred,   // whole, but some were found by scanning the stack
  };
  std::span<const FrameId> frames;  // root first: user frames, then kernel frames
  Quality quality = Quality::whole;
};

/// The system call that a thread is in, and what it acts on.
struct Call {
  NameId syscall = NameId::none;  // "futex", "read", "epoll_wait"
  /// For a descriptor: its file, "pipe:[1234]", "tcp 127.0.0.1:5432" or the like.
  /// For a futex: its data symbol, such as "cache+0x40", if it has one.
  NameId object = NameId::none;

  // The rest describes a futex.
  NameId mapping = NameId::none;  // "[heap]", "[anon]", "[stack]" or a path
  std::uint32_t operation = 0;    // with its flags
  std::uint32_t expected = 0;     // the value waited on; 3 stands for any above 2
  std::uint64_t address = 0;      // in the caller's address space; 0 if it cannot be told
  /// Two futexes are the same if these are. Private: the process and the address.
  /// Shared: a hash of the device and inode with the top bit set, and the offset in that file.
  std::uint64_t key_space = 0;
  std::uint64_t key_offset = 0;

  bool operator==(const Call&) const = default;
};

/// Ids count up from 1, and what a lookup returns stays valid for the catalog's life. Looking up `none`
/// gives an empty value. Threads may share a catalog.
class Catalog {
 public:
  Catalog();
  ~Catalog();
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  NameId intern(std::string_view name);
  FrameId intern(const Frame& frame);
  StackId intern(const Stack& stack);
  CallId intern(const Call& call);

  /// Names are kept for good, so once this many differ only in their numbers, new ones go by their pattern.
  static constexpr std::size_t most_numbered_names = 50'000;
  NameId intern_thread_name(std::string_view name);
  bool has_patterned_names() const;
  /// "Thread-*" for "Thread-8127". It may add that name, which changes no other.
  NameId pattern_of(NameId id) const;

  std::string_view name(NameId id) const;
  const Frame& frame(FrameId id) const;
  Stack stack(StackId id) const;
  const Call& call(CallId id) const;
  /// Where the kernel's part of a stack begins.
  std::size_t count_user_frames(std::span<const FrameId> frames) const;

  /// The function; without one `module+0xoffset`, the bare address, or "[unknown]".
  std::string label(FrameId id) const;
  /// The label of each frame, root first, after "[truncated]" or "[inferred]" where that applies.
  std::vector<std::string> labels(StackId id) const;

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

/// The pseudo-frame that marks a stack of this quality; empty for a whole one.
std::string_view quality_mark(Stack::Quality quality);

}  // namespace tsuite
