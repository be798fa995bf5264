#include "common/recording/schema.hpp"

#include <cstring>
#include <limits>
#include <type_traits>

namespace tsuite::recording {
namespace {

static_assert(std::is_trivially_copyable_v<Event> && sizeof(Event) % 8 == 0);

constexpr std::uint32_t first_payload_column = 16;

// The last value of each enumeration. A reader skips an event that has a later one.
constexpr auto last_of(Context) { return Context::nmi; }
constexpr auto last_of(TaskState) { return TaskState::blocked; }
constexpr auto last_of(Wakeup::Phase) { return Wakeup::Phase::created; }
constexpr auto last_of(Fork::Kind) { return Fork::Kind::thread; }
constexpr auto last_of(ThreadInfo::Role) { return ThreadInfo::Role::tracer; }
constexpr auto last_of(BlockIo::Phase) { return BlockIo::Phase::front_merge; }
constexpr auto last_of(SocketInfo::Role) { return SocketInfo::Role::connected; }
constexpr auto last_of(LimitStat::Kind) { return LimitStat::Kind::write_requests; }
constexpr auto last_of(Interrupt::Phase) { return Interrupt::Phase::raise; }
constexpr auto last_of(Interrupt::Kind) { return Interrupt::Kind::soft; }
constexpr auto last_of(Mark::Kind) { return Mark::Kind::tick; }

/// The type and range of a field that holds a `Value`.
template <typename Value>
constexpr EventField field_of() {
  if constexpr (std::is_same_v<Value, Cpu>) {
    return {.type = EventField::Type::cpu, .most = max_cpus - 1};
  } else if constexpr (std::is_same_v<Value, NameId>) {
    return {.type = EventField::Type::name, .most = UINT32_MAX};
  } else if constexpr (std::is_same_v<Value, StackId>) {
    return {.type = EventField::Type::stack, .most = UINT32_MAX};
  } else if constexpr (std::is_same_v<Value, CallId>) {
    return {.type = EventField::Type::call, .most = UINT32_MAX};
  } else if constexpr (std::is_same_v<Value, Tid> || std::is_same_v<Value, LocalTid>) {
    return {.least = -1, .most = INT32_MAX};
  } else if constexpr (std::is_same_v<Value, Nanos>) {
    return {.most = Nanos::max().count()};
  } else if constexpr (std::is_enum_v<Value>) {
    return {.most = raw(last_of(Value{}))};
  } else if constexpr (sizeof(Value) == 8) {
    return {.least = INT64_MIN, .most = INT64_MAX};
  } else {
    return {.least = std::numeric_limits<Value>::min(), .most = std::numeric_limits<Value>::max()};
  }
}

/// Finds where the fields lie by looking at the schema's blank event.
class SchemaBuilder {
 public:
  explicit SchemaBuilder(EventSchema& schema) : schema_(schema) {
    const Event& event = schema.blank;
    add(event.cpu, event.context, event.rationed, event.tid, event.stack, event.call);
    column_ = first_payload_column;
  }

  template <typename... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }

 private:
  void add_one(const Span& span) { add(span.begin, span.end); }
  template <typename Value>
  void add_one(const Value& value) {
    place(field_of<Value>(), &value, sizeof(value));
  }
  void place(EventField field, const void* address, std::size_t size) {
    field.column = column_++;
    field.offset = static_cast<std::size_t>(static_cast<const char*>(address) -
                                            reinterpret_cast<const char*>(&schema_.blank));
    field.size = size;
    std::memset(reinterpret_cast<char*>(schema_.mask.data()) + field.offset, 0xff, size);
    schema_.fields.push_back(field);
  }

  EventSchema& schema_;
  std::uint32_t column_ = 0;
};

template <typename Kind, typename... Members>
concept HasAnotherMember = requires(Members... members) {
  Kind{members..., {}};
};

using Schemas = std::array<EventSchema, std::variant_size_v<Payload>>;

template <typename Kind, typename... Members>
void describe(Schemas& all, std::uint32_t code, Members Kind::*... members) {
  static_assert(!HasAnotherMember<Kind, Members...>, "add the new field to the end of its list below");
  EventSchema& schema = all[Payload(Kind{}).index()];
  schema.code = code;
  SchemaBuilder builder(schema);
  const Kind& payload = schema.blank.payload.emplace<Kind>();
  builder.add(payload.*members...);
}

/// Files hold these codes, and number the columns in this order: only ever add to the end of a list.
Schemas make_schemas() {
  static_assert(std::variant_size_v<Payload> == 36, "give the new kind of event a code below");
  Schemas all;
  describe(all, 1, &Switch::next, &Switch::prev_comm, &Switch::next_comm, &Switch::prev_priority,
           &Switch::next_priority, &Switch::prev_state);
  describe(all, 2, &HalfSwitch::in, &HalfSwitch::state);
  describe(all, 3, &Wakeup::wakee, &Wakeup::comm, &Wakeup::priority, &Wakeup::target, &Wakeup::phase);
  describe(all, 4, &Migrate::moved, &Migrate::comm, &Migrate::priority, &Migrate::from, &Migrate::to);
  describe(all, 5, &Fork::child, &Fork::comm, &Fork::kind);
  describe(all, 6, &Exec::old_tid, &Exec::path);
  describe(all, 7, &Exit::comm, &Exit::priority);
  describe(all, 8, &LockBegin::address, &LockBegin::flags, &LockBegin::symbol);
  describe(all, 9, &LockEnd::address, &LockEnd::result);
  describe(all, 10, &LockRelease::address);
  describe(all, 11, &BlockIo::sector, &BlockIo::device, &BlockIo::sectors, &BlockIo::rwbs, &BlockIo::error,
           &BlockIo::phase);
  describe(all, 12, &CpuSample::period, &CpuSample::weight, &CpuSample::counter, &CpuSample::argument);
  describe(all, 13, &Other::name, &Other::text);
  describe(all, 14, &ThreadInfo::pid, &ThreadInfo::local_tid, &ThreadInfo::local_pid,
           &ThreadInfo::local_parent, &ThreadInfo::parent, &ThreadInfo::comm, &ThreadInfo::cgroup,
           &ThreadInfo::role);
  describe(all, 15, &Snapshot::state, &Snapshot::cpu, &Snapshot::priority);
  describe(all, 16, &SleeperStack::since, &SleeperStack::borrowed);
  describe(all, 17, &DeviceName::device, &DeviceName::name);
  describe(all, 18, &CgroupStat::cgroup, &CgroupStat::quota_us, &CgroupStat::period_us, &CgroupStat::periods,
           &CgroupStat::throttled, &CgroupStat::throttled_periods);
  describe(all, 19, &Lost::hole, &Lost::count);
  describe(all, 20, &Doubt::name, &Doubt::message, &Doubt::count);
  describe(all, 21, &Mark::kind);
  describe(all, 22, &LockOwner::since, &LockOwner::owner);
  describe(all, 23, &SocketInfo::socket, &SocketInfo::peer_pid, &SocketInfo::rtt_us, &SocketInfo::retransmits,
           &SocketInfo::sent, &SocketInfo::received, &SocketInfo::role, &SocketInfo::sent_last);
  describe(all, 24, &LimitStat::limit, &LimitStat::hits, &LimitStat::cgroup, &LimitStat::device,
           &LimitStat::kind);
  describe(all, 25, &CpuTimes::interrupts, &CpuTimes::softirqs, &CpuTimes::stolen);
  describe(all, 26, &CommandLine::text);
  describe(all, 27, &SavedStall::span);
  describe(all, 28, &Rename::from, &Rename::to);
  describe(all, 29, &RuntimeName::name);
  describe(all, 30, &RuntimePause::span, &RuntimePause::paused, &RuntimePause::pauses, &RuntimePause::cause);
  describe(all, 31, &TaskSample::object, &TaskSample::weight, &TaskSample::tasks, &TaskSample::unmoved,
           &TaskSample::reason, &TaskSample::name);
  describe(all, 32, &SyscallEnter::first, &SyscallEnter::second, &SyscallEnter::third, &SyscallEnter::name,
           &SyscallEnter::parameters);
  describe(all, 33, &SyscallArguments::fourth, &SyscallArguments::fifth, &SyscallArguments::sixth);
  describe(all, 34, &SyscallExit::result, &SyscallExit::name, &SyscallExit::numbered);
  describe(all, 35, &Interrupt::number, &Interrupt::name, &Interrupt::tracepoint, &Interrupt::phase,
           &Interrupt::kind);
  describe(all, 36, &DescriptorName::since, &DescriptorName::descriptor, &DescriptorName::name);
  return all;
}

/// Calls `action` with a value of the integer type that is as wide, and as signed, as the field.
template <typename Action>
void with_integer(const EventField& field, Action action) {
  const bool is_signed = field.least < 0;
  switch (field.size) {
    case 1: return is_signed ? action(std::int8_t{}) : action(std::uint8_t{});
    case 2: return is_signed ? action(std::int16_t{}) : action(std::uint16_t{});
    case 4: return is_signed ? action(std::int32_t{}) : action(std::uint32_t{});
    default: return action(std::int64_t{});
  }
}

}  // namespace

void EventField::load(std::span<const Event> events, std::span<std::int64_t> values) const {
  with_integer(*this, [events, values, at = offset](auto integer) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      std::memcpy(&integer, reinterpret_cast<const char*>(&events[row]) + at, sizeof(integer));
      values[row] = +integer;
    }
  });
}

void EventField::store(std::span<const std::int64_t> values, std::span<Event> events) const {
  with_integer(*this, [events, values, at = offset](auto integer) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      integer = static_cast<decltype(integer)>(values[row]);
      std::memcpy(reinterpret_cast<char*>(&events[row]) + at, &integer, sizeof(integer));
    }
  });
}

std::span<const EventSchema> schemas() {
  static const Schemas all = make_schemas();
  return all;
}

}  // namespace tsuite::recording
