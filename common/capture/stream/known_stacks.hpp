// Finds the stack of a switch at which too little was taken to unwind it, among those that were unwound.
#pragma once

#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/symbols/symbolizer.hpp"
#include "common/symbols/unwind/architecture.hpp"

namespace tsuite {

/// The latest value, and how often it has changed.
template <typename Value>
struct Latest {
  Value value{};
  std::uint32_t seen = 0;
  std::uint32_t changes = 0;

  void see(Value next, bool same) {
    changes += seen++ != 0 && !same ? 1 : 0;
    value = next;
  }
  bool varies() const { return changes != 0; }
  bool often_varies() const { return changes > seen / 20; }
};

struct StackHalves {
  StackId user = StackId::none;
  StackId kernel = StackId::none;
  std::uint64_t kernel_names = 0;
};

/// A site is a user stack at one program counter and stack pointer. It is recognised by the return addresses
/// in a fingerprint. The kernel's part is that seen last at the site, in the same state and on the same kind
/// of object.
class KnownStacks {
 public:
  struct Found {
    StackId stack = StackId::none;
    CallId call = CallId::none;
    bool borrowed = false;  // the evidence fits other stacks too
  };

  /// The state in which a thread left the CPU; nothing where it woke another.
  using Occasion = std::optional<TaskState>;

  KnownStacks(Catalog& catalog, Symbolizer& symbolizer) : catalog_(catalog), symbolizer_(symbolizer) {}

  /// From a whole sample, just resolved. Returns the stack to use for it.
  StackId learn(const RawStack& sample, Occasion occasion, const Symbolizer::Resolved& resolved);
  /// For a fingerprint.
  Found recognise(const RawStack& sample, Occasion occasion);
  /// For a sample with registers and the kernel's stack alone: borrows the user frames of a like one, from
  /// any thread whose stack is laid out the same. `none` if there has been no such one.
  StackId complete(const RawStack& sample, const Symbolizer::Resolved& resolved);

  /// Descriptors may have changed their meaning since the last fingerprints.
  void begin_round() { answers_.clear(); }
  /// Code has been replaced.
  void clear();

 private:
  struct Return {
    std::uint64_t offset;  // from the stack pointer
    std::uint64_t address;
  };
  struct Site {
    std::uint64_t id = 0;
    std::vector<Return> returns;
    Latest<StackId> user;
    bool partial = false;       // only a fingerprint has been unwound, and not to the end
    std::uint64_t edition = 0;  // answers hold until it changes
  };

  Site* find_site(const RawStack& sample, const Registers& registers);
  Site& add_site(const RawStack& sample, const Registers& registers, const Symbolizer::Resolved& resolved);
  Found answer(const Site& site, const RawStack& sample, std::uint64_t pc, Occasion occasion);
  std::uint64_t kind_of(CallId id, Occasion occasion) const;
  StackHalves split(StackId id);
  StackId join(StackId user, StackId kernel);

  Catalog& catalog_;
  Symbolizer& symbolizer_;
  std::uint64_t site_count_ = 0;
  HashMap<std::uint64_t, std::vector<Site>> sites_;
  HashMap<std::uint64_t, Found> answers_;  // of this round, by all that they rest on
  // These two by a site's id, and by a program counter.
  HashMap<std::uint64_t, Latest<Syscall>> syscalls_;
  HashMap<std::uint64_t, Latest<StackHalves>> kernel_halves_;
  HashMap<std::uint64_t, StackId> lenders_;
  HashMap<StackId, StackHalves> halves_;
  HashMap<std::uint64_t, StackId> joined_;
};

}  // namespace tsuite
