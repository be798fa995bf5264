#include "common/event/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>

#include "common/base/hash_map.hpp"
#include "common/base/strings.hpp"

namespace tsuite {
namespace {

struct FrameKey : Frame {
  std::size_t hash() const { return hash_of(address, function, module, line); }
};

struct CallKey : Call {
  std::size_t hash() const { return hash_of(syscall, object, operation, address, key_space); }
};

struct StackKey : Stack {
  std::size_t hash() const {
    return hash_text({reinterpret_cast<const char*>(frames.data()), frames.size_bytes()});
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

/// A list whose elements never move, and may be read while another thread appends. It begins with an
/// empty value.
template <typename Value>
class StableList {
 public:
  StableList() { append({}); }

  std::size_t size() const { return size_; }
  const Value& operator[](std::size_t index) const {
    return starts_[segment_of(index)][index + 1 - std::bit_floor(index + 1)];
  }
  const Value& append(Value value) {
    const std::size_t segment = segment_of(size_++);
    if (starts_[segment] == nullptr) {
      segments_[segment].reserve(std::size_t{1} << segment);
      starts_[segment] = segments_[segment].data();
    }
    return segments_[segment].emplace_back(std::move(value));
  }

 private:
  /// Each is twice as long as the one before.
  static std::size_t segment_of(std::size_t index) {
    return static_cast<std::size_t>(std::bit_width(index + 1)) - 1;
  }

  std::array<const Value*, 33> starts_{};
  std::array<std::vector<Value>, 33> segments_;
  std::size_t size_ = 0;
};

/// Keys may point into `values`.
template <typename Id, typename Key, typename Value>
struct Table {
  StableList<Value> values;
  HashMap<Key, Id> ids;
  std::mutex adding;

  /// `store` appends the value for a new key, and returns the key to keep.
  template <typename Store>
  Id intern(const Key& key, Store store) {
    const std::lock_guard lock(adding);
    if (const auto found = ids.find(key); found != ids.end()) return found->second;
    const auto id = static_cast<Id>(values.size());
    ids.emplace(store(values), id);
    return id;
  }
};

std::string with_stars_for_numbers(std::string_view name) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  std::string pattern;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (at == 0 || !is_digit(name[at]) || !is_digit(name[at - 1]))
      pattern += is_digit(name[at]) ? '*' : name[at];
  }
  return pattern;
}

}  // namespace

struct Catalog::Tables {
  NameId intern(std::string_view name) {
    return names.intern(name,
                        [&](auto& values) { return std::string_view(values.append(std::string(name))); });
  }

  Table<NameId, std::string_view, std::string> names;
  Table<FrameId, FrameKey, Frame> frames;
  Table<StackId, StackKey, StoredStack> stacks;
  Table<CallId, CallKey, Call> calls;
  HashMap<std::string, std::size_t> names_by_pattern;  // under the lock of `names`
  std::atomic<bool> has_patterned_names = false;
};

Catalog::Catalog() : tables_(std::make_unique<Tables>()) {}
Catalog::~Catalog() = default;

NameId Catalog::intern(std::string_view name) { return tables_->intern(name); }

NameId Catalog::intern_thread_name(std::string_view name) {
  std::unique_lock lock(tables_->names.adding);
  if (const auto known = tables_->names.ids.find(name); known != tables_->names.ids.end())
    return known->second;
  const std::string pattern = with_stars_for_numbers(name);
  const bool too_many = pattern != name && ++tables_->names_by_pattern[pattern] > most_numbered_names;
  lock.unlock();
  if (too_many) tables_->has_patterned_names = true;
  return intern(too_many ? std::string_view(pattern) : name);
}

bool Catalog::has_patterned_names() const { return tables_->has_patterned_names; }

NameId Catalog::pattern_of(NameId id) const {
  return id == NameId::none ? id : tables_->intern(with_stars_for_numbers(name(id)));
}

FrameId Catalog::intern(const Frame& frame) {
  return tables_->frames.intern({frame}, [&](auto& values) { return FrameKey{values.append(frame)}; });
}

StackId Catalog::intern(const Stack& stack) {
  if (stack.frames.empty() && stack.quality == Stack::Quality::whole) return StackId::none;
  return tables_->stacks.intern({stack}, [&](auto& values) {
    const StoredStack& stored = values.append({{stack.frames.begin(), stack.frames.end()}, stack.quality});
    return StackKey{{stored.frames, stack.quality}};
  });
}

CallId Catalog::intern(const Call& call) {
  return tables_->calls.intern({call}, [&](auto& values) { return CallKey{values.append(call)}; });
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

std::size_t Catalog::count_user_frames(std::span<const FrameId> frames) const {
  const auto in_kernel = [&](FrameId id) { return frame(id).space == Frame::Space::kernel; };
  return static_cast<std::size_t>(std::ranges::find_if(frames, in_kernel) - frames.begin());
}

}  // namespace tsuite
