// Follows block requests from their creation to their completion. The tracepoints carry no request id,
// so steps are matched by device, operation and sector.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/event/summary.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite::block {

enum class Operation : std::uint8_t { read, write, flush, discard, other };
std::string_view operation_name(Operation operation);

struct Request {
  std::uint32_t device = 0;
  Operation operation = Operation::other;
  std::uint64_t sector = 0;
  std::uint64_t bytes = 0;
  const Thread* submitter = nullptr;  // null if the trace does not say, or for an interrupt
  Cpu cpu = no_cpu;                   // where it was submitted
  std::optional<Nanos> created;
  std::optional<Nanos> issued;  // the last time, if it was requeued
  Nanos ended;
  std::uint32_t merges = 0;
  std::uint32_t requeues = 0;
  std::int16_t error = 0;

  /// A request has at least one of `created` and `issued`.
  Nanos began() const { return created ? *created : issued.value_or(ended); }
  Nanos latency() const { return ended - began(); }
  std::optional<Nanos> queue_time() const {
    return created && issued ? std::optional(*issued - *created) : std::nullopt;
  }
  std::optional<Nanos> service_time() const { return issued ? std::optional(ended - *issued) : std::nullopt; }
};

class RequestTracker {
 public:
  explicit RequestTracker(const Catalog& catalog) : catalog_(catalog) {}

  /// Takes every event of Observer::on_event, and returns the request that it finishes, if any.
  std::optional<Request> feed(const Event& event, const Thread* thread);
  /// The requests that have not finished, oldest first, as if they ended `now`.
  std::vector<Request> unfinished(Nanos now) const;
  void fold(const Folding& folding);

  /// "vda", or "254:0" where the trace has no name for it.
  std::string device_name(std::uint32_t device) const;
  std::vector<Warning> warnings() const;

 private:
  /// What the kernel's `rwbs` letters say.
  struct Letters {
    Operation operation = Operation::other;
    bool flush_first = false;
    bool force_unit_access = false;
  };
  struct Key {
    std::uint32_t device;
    Operation operation;
    std::uint64_t sector;

    auto operator<=>(const Key&) const = default;
  };
  enum class Stage : std::uint8_t { allocated, started, inserted, issued, flushing };
  struct Pending {
    Request request;
    Letters letters;
    Stage stage = Stage::allocated;
    std::uint32_t sectors = 0;  // that are still to complete
    bool completes_twice = false;
  };
  struct Flushes {
    std::deque<Request> asked;  // empty requests, which the device never sees
    std::deque<Request> sent;   // the flushes that serve them
    std::optional<Nanos> last_issue;
    const Thread* last_asker = nullptr;
  };
  struct Step {
    const BlockIo& io;
    Letters letters;
    Key key;
    Nanos time;
    Cpu cpu;
    const Thread* thread;
  };
  using Table = std::multimap<Key, Pending>;
  using Slot = Table::iterator;

  static Letters read_letters(std::string_view rwbs);
  static Request new_request(const Step& step);
  static void absorb(Pending& into, const Pending& other);

  std::optional<Request> on_step(const Step& step);
  std::optional<Request> on_flush_step(const Step& step);
  std::optional<Request> on_empty_write_step(const Step& step);
  void on_start(const Step& step);
  void on_issue(const Step& step);
  void on_merge(const Step& step);
  std::optional<Request> on_complete(const Step& step);

  Slot add(const Step& step, Stage stage);
  Slot find(const Key& key, Stage first, Stage last, std::uint32_t sectors);
  Slot find_ending_at(const Key& key);
  Slot claim(const Step& step, Stage last);
  Slot move_to(Slot slot, std::uint64_t sector);
  void forget_all();

  const Catalog& catalog_;
  Table pending_;
  std::map<std::uint32_t, Flushes> flushes_;
  HashMap<std::uint32_t, NameId> names_;
  Nanos hole_end_;
  std::uint64_t forgotten_ = 0;
};

}  // namespace tsuite::block
