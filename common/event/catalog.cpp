#include "common/event/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "common/base/hash_map.hpp"
#include "common/base/strings.hpp"

namespace tsuite {
namespace {

struct FrameKey : Frame {
  std::size_t hash() const { return hash_of(address, function, module); }
};

struct CallKey : Call {
  std::size_t hash() const { return hash_of(syscall, object, operation, address, key_space); }
};

struct StackKey : Stack {
  std::size_t hash() const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(frames.data()), frames.size_bytes()});
  }
  bool operator==(const StackKey& other) const {
    return quality == other.quality &&
           std::equal(frames.begin(), frames.end(), other.frames.begin(), other.frames.end());
  }
};

struct StoredStack {
  std::vector<FrameId> frames;
  Stack::Quality quality = Stack::Quality::whole;
};

/// Entry 0 is the empty value. Keys may point into `values`, whose elements never move.
template <typename Id, typename Key, typename Value>
struct Table {
  std::deque<Value> values = std::deque<Value>(1);
  HashMap<Key, Id> ids;

  /// `store` appends the value for a new key, and returns the key to keep.
  template <typename Store>
  Id intern(const Key& key, Store store) {
    if (const auto found = ids.find(key); found != ids.end()) return found->second;
    const auto id = static_cast<Id>(values.size());
    ids.emplace(store(values), id);
    return id;
  }
};

}  // namespace

struct Catalog::Tables {
  Table<NameId, std::string_view, std::string> names;
  Table<FrameId, FrameKey, Frame> frames;
  Table<StackId, StackKey, StoredStack> stacks;
  Table<CallId, CallKey, Call> calls;
};

Catalog::Catalog() : tables_(std::make_unique<Tables>()) {}
Catalog::~Catalog() = default;

NameId Catalog::intern(std::string_view name) {
  return tables_->names.intern(name,
                               [&](auto& values) { return std::string_view(values.emplace_back(name)); });
}

FrameId Catalog::intern(const Frame& frame) {
  return tables_->frames.intern({frame}, [&](auto& values) { return FrameKey{values.emplace_back(frame)}; });
}

StackId Catalog::intern(const Stack& stack) {
  if (stack.frames.empty() && stack.quality == Stack::Quality::whole) return StackId::none;
  return tables_->stacks.intern({stack}, [&](auto& values) {
    values.push_back({{stack.frames.begin(), stack.frames.end()}, stack.quality});
    return StackKey{{values.back().frames, stack.quality}};
  });
}

CallId Catalog::intern(const Call& call) {
  return tables_->calls.intern({call}, [&](auto& values) { return CallKey{values.emplace_back(call)}; });
}

std::string_view Catalog::name(NameId id) const { return tables_->names.values[raw(id)]; }

const Frame& Catalog::frame(FrameId id) const { return tables_->frames.values[raw(id)]; }

Stack Catalog::stack(StackId id) const {
  const StoredStack& stored = tables_->stacks.values[raw(id)];
  return {stored.frames, stored.quality};
}

const Call& Catalog::call(CallId id) const { return tables_->calls.values[raw(id)]; }

std::string Catalog::label(FrameId id) const {
  const Frame& found = frame(id);
  if (found.function != NameId::none) return std::string(name(found.function));
  if (found.module != NameId::none && found.space == Frame::Space::user) {
    return fmt::format("{}+{:#x}", base_name(name(found.module)), found.address);
  }
  return found.address == 0 ? "[unknown]" : fmt::format("{:#x}", found.address);
}

std::vector<std::string> Catalog::labels(StackId id) const {
  const Stack found = stack(id);
  std::vector<std::string> names;
  if (found.quality != Stack::Quality::whole) names.emplace_back(quality_mark(found.quality));
  for (const FrameId frame_id : found.frames) names.push_back(label(frame_id));
  return names;
}

std::string_view quality_mark(Stack::Quality quality) {
  if (quality == Stack::Quality::truncated) return "[truncated]";
  return quality == Stack::Quality::inferred ? "[inferred]" : "";
}

}  // namespace tsuite
