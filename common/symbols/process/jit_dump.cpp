#include "common/symbols/process/jit_dump.hpp"

#include <fmt/core.h>

#include <cstring>

#include "common/base/strings.hpp"
#include "common/base/value_in.hpp"
#include "common/frames/names.hpp"

namespace tsuite {
namespace {

constexpr std::uint32_t magic = 0x4a695444;
constexpr std::uint32_t least_header = 40;
constexpr std::size_t header_size_at = 8;

enum class Record : std::uint32_t { load = 0, move = 1 };
constexpr std::uint32_t least_record = 16;
constexpr std::size_t size_at = 4;
constexpr std::size_t address_at = 32;
constexpr std::size_t load_size_at = 40;
constexpr std::size_t load_name_at = 56;
constexpr std::size_t move_target_at = 40;
/// All that is used of a record lies within this much.
constexpr std::size_t longest_head = 2048;

constexpr std::size_t piece_size = 64U << 10U;
constexpr std::uint64_t largest_dump = 1U << 30U;

}  // namespace

std::uint32_t JitDumpParser::add_record(std::string_view bytes) {
  const auto size = value_in<std::uint32_t>(bytes, size_at);
  if (size < least_record || bytes.size() < std::min<std::size_t>(size, longest_head)) return 0;
  bytes = bytes.substr(0, std::min<std::size_t>(size, longest_head));
  const auto address = value_in<std::uint64_t>(bytes, address_at);
  const auto kind = value_in<Record>(bytes, 0);
  if (kind == Record::load && bytes.size() > load_name_at) {
    symbols_.add(address, value_in<std::uint64_t>(bytes, load_size_at), text_in(bytes, load_name_at));
  } else if (const auto moved = kind == Record::move ? symbols_.find(address) : std::nullopt) {
    symbols_.add(value_in<std::uint64_t>(bytes, move_target_at), moved->size, std::string(moved->name));
  }
  return size;
}

bool JitDumpParser::add(std::string_view piece) {
  std::uint64_t used = 0;
  if (offset_ == 0) {
    used = value_in<std::uint32_t>(piece, header_size_at);
    if (value_in<std::uint32_t>(piece, 0) != magic || used < least_header) return false;
  }
  while (used < piece.size()) {
    const std::uint32_t size = add_record(piece.substr(used));
    if (size == 0) break;
    used += size;
  }
  offset_ += used;
  return used != 0;
}

std::shared_ptr<JitDump> JitDump::open(const Mapping& mapping, std::optional<LocalTid> live,
                                       const std::string& symfs) {
  if (!matches("jit-*.dump", base_name(mapping.path)) || (!live && symfs.empty())) return nullptr;
  const auto found = FoundFile::find(live ? fmt::format("/proc/{}/root", raw(*live)) : symfs, mapping.path);
  if (!found || (live && !found->is(mapping.device_major, mapping.device_minor, mapping.inode)))
    return nullptr;
  Fd file = found->open();
  return file ? std::make_shared<JitDump>(std::move(file)) : nullptr;
}

std::optional<Symbol> JitDump::find(std::uint64_t address) {
  if (const Nanos start = monotonic_now(); pacer_.affords(start)) {
    while (parser_.offset() < largest_dump &&
           parser_.add(read_at(file_.get(), parser_.offset(), piece_size))) {
    }
    pacer_.charge({start, monotonic_now()});
  }
  return parser_.symbols().find(address);
}

}  // namespace tsuite
