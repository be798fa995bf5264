#include "common/symbols/runtimes/go/goroutine_list.hpp"

#include <algorithm>

#include "common/base/hash_map.hpp"
#include "common/base/value_in.hpp"
#include "common/symbols/word.hpp"

namespace tsuite::go {
namespace {

constexpr std::uint64_t most_variable_bytes = 64U << 20U;
constexpr int most_candidates = 16'384;
constexpr std::uint64_t longest_plausible_list = 1U << 28U;

/// Offsets in the runtime's `g`.
namespace field {
constexpr std::size_t stack_begin = 0;
constexpr std::size_t stack_end = 8;
constexpr std::size_t stack_pointer = 56;
constexpr std::size_t pc = 64;
constexpr std::size_t self = 72;
// These count from its status.
constexpr std::size_t id = 8;
constexpr std::size_t wait_reason = 32;
/// The next two words hold a counter of the times that it has stopped running, whose place varies.
constexpr std::size_t tracking = 42;
constexpr std::size_t end = tracking + 2 * word_bytes;
}  // namespace field

/// Go 1.23 added a word before the status, and 1.25 took another away.
std::size_t status_offset(int release) { return release == 23 || release == 24 ? 152 : 144; }

constexpr std::uint32_t being_scanned = 0x1000;
constexpr std::uint32_t runnable = 1;
constexpr std::uint32_t waiting = 4;
constexpr std::uint32_t dead = 6;
constexpr std::uint64_t main_goroutine = 1;

}  // namespace

GoroutineList::GoroutineList(RuntimeProcess& process, const GoProgram& program)
    : process_(process), variables_(program.pointer_variables), status_at_(status_offset(program.release)) {}

std::size_t GoroutineList::record_size() const { return status_at_ + field::end; }

bool GoroutineList::Slice::is_plausible() const {
  return first != 0 && first % word_bytes == 0 && length != 0 && length <= capacity &&
         capacity <= longest_plausible_list;
}

/// The id of the first also proves that the fields are where this release is thought to have them.
bool GoroutineList::is_list(const Slice& slice) {
  const std::uint64_t first = process_.pointer(slice.first);
  return first != 0 && process_.pointer(first + status_at_ + field::id) == main_goroutine && read(first) &&
         read(process_.pointer(slice.first + (slice.length - 1) * word_bytes));
}

bool GoroutineList::find() {
  const std::uint64_t begin = process_.loaded(variables_.begin);
  const std::string bytes =
      process_.bytes(begin, std::min(variables_.end - variables_.begin, most_variable_bytes)).value_or("");
  std::uint64_t longest = 0;
  int candidates = 0;
  for (std::size_t at = 0; at < bytes.size() && candidates < most_candidates; at += word_bytes) {
    const auto slice = value_in<Slice>(bytes, at);
    if (!slice.is_plausible() || slice.length <= longest) continue;
    ++candidates;
    if (!is_list(slice)) continue;
    list_ = begin + at;
    longest = slice.length;
  }
  return found();
}

std::vector<std::uint64_t> GoroutineList::additions() {
  const Slice slice = process_.get<Slice>(list_).value_or(Slice());
  if (!slice.is_plausible()) return {};
  overflowed_ = overflowed_ || slice.length > most_goroutines;
  const std::size_t length = std::min<std::size_t>(slice.length, most_goroutines);
  if (length <= told_) return {};
  std::vector<std::uint64_t> records = process_.words(slice.first + told_ * word_bytes, length - told_);
  // The list may have moved meanwhile, and its length is raised before its last entry is filled in.
  if (process_.pointer(list_) != slice.first) return {};
  records.erase(std::ranges::find(records, 0), records.end());
  told_ += records.size();
  std::ranges::sort(records);
  return records;
}

std::optional<Goroutine> GoroutineList::read(std::uint64_t address) {
  return decode(address, process_.bytes(address, record_size()).value_or(""));
}

std::optional<Goroutine> GoroutineList::decode(std::uint64_t address, std::string_view record) const {
  const auto at = [&](std::size_t offset) { return value_in<std::uint64_t>(record, offset); };
  if (record.size() < record_size()) return std::nullopt;
  const std::uint32_t status = value_in<std::uint32_t>(record, status_at_) & ~being_scanned;
  if (status == dead) return Goroutine();
  if (at(field::self) != address) return std::nullopt;
  Goroutine goroutine{.state = Goroutine::State::active,
                      .pc = at(field::pc),
                      .stack_pointer = at(field::stack_pointer),
                      .stack_end = at(field::stack_end)};
  const std::uint64_t depth = goroutine.stack_end - goroutine.stack_pointer;
  goroutine.turn = hash_of(at(status_at_ + field::id), status, depth, at(status_at_ + field::tracking),
                           at(status_at_ + field::tracking + word_bytes));
  const AddressRange stack{at(field::stack_begin), goroutine.stack_end};
  if ((status == waiting || status == runnable) && stack.contains(goroutine.stack_pointer)) {
    goroutine.state = status == waiting ? Goroutine::State::parked : Goroutine::State::runnable;
    goroutine.shape =
        hash_of(status, goroutine.pc, depth, value_in<std::uint8_t>(record, status_at_ + field::wait_reason));
  }
  return goroutine;
}

}  // namespace tsuite::go
