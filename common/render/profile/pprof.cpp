#include "common/render/profile/pprof.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

using protozero::pbf_tag_type;
using protozero::pbf_writer;

// The field numbers of profile.proto.
namespace profile {
constexpr pbf_tag_type sample_type = 1, sample = 2, mapping = 3, location = 4, function = 5, string_table = 6,
                       time_nanos = 9, duration_nanos = 10, period_type = 11, period = 12, comment = 13;
}
namespace value_type {
constexpr pbf_tag_type type = 1, unit = 2;
}
namespace sample {
constexpr pbf_tag_type location_id = 1, value = 2, label = 3;
}
namespace label {
constexpr pbf_tag_type key = 1, text = 2, number = 3;
}
namespace mapping {
constexpr pbf_tag_type id = 1, memory_start = 2, memory_limit = 3, filename = 5, build_id = 6,
                       has_functions = 7, has_filenames = 8, has_line_numbers = 9, has_inline_frames = 10;
}
namespace location {
constexpr pbf_tag_type id = 1, mapping_id = 2, address = 3, line = 4;
}
namespace line {
constexpr pbf_tag_type function_id = 1, number = 2;
}
namespace function {
constexpr pbf_tag_type id = 1, name = 2, filename = 4;
}

/// A user frame has an offset in its file, the same in every process. So each file is given this much room in
/// one imaginary address space.
constexpr std::uint64_t room_for_a_file = std::uint64_t{1} << 36U;

/// Adds a message whose fields are all whole numbers. A 0 is left out, as protobuf allows.
void add_message(pbf_writer& parent, pbf_tag_type tag,
                 std::initializer_list<std::pair<pbf_tag_type, std::uint64_t>> fields) {
  std::string bytes;
  for (const auto& [field, value] : fields) {
    if (value != 0) pbf_writer(bytes).add_uint64(field, value);
  }
  parent.add_message(tag, bytes);
}

std::string gzip(std::string_view bytes) {
  constexpr int gzip_window_bits = MAX_WBITS + 16;
  constexpr int memory_level = 8;
  if (bytes.size() > std::numeric_limits<uInt>::max()) throw Error("the profile is too large for pprof");
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw Error("cannot start to compress the profile");
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());

  std::string compressed;
  std::array<char, 16384> chunk{};
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = deflate(&stream, Z_FINISH);
    if (status != Z_OK && status != Z_STREAM_END) throw Error("cannot compress the profile");
    compressed.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  return compressed;
}

}  // namespace

PprofWriter::PprofWriter(const Catalog* catalog, LineFinder find_lines)
    : catalog_(catalog), find_lines_(std::move(find_lines)) {
  string_id("");
}

/// pprof prints strings as they are, so they are made printable here.
std::uint64_t PprofWriter::string_id(std::string_view text) {
  const auto [place, added] = strings_.try_emplace(std::string(text), strings_.size());
  if (added) pbf_writer(bytes_).add_string(profile::string_table, printable(text));
  return place->second;
}

std::uint64_t PprofWriter::function_id(std::string_view name, std::string_view file) {
  const std::pair key{string_id(name), string_id(file)};
  const auto [place, added] = functions_.try_emplace(key, functions_.size() + 1);
  pbf_writer out(bytes_);
  if (added) {
    add_message(
        out, profile::function,
        {{function::id, place->second}, {function::name, key.first}, {function::filename, key.second}});
  }
  return place->second;
}

std::pair<PprofWriter::Mapping*, std::uint64_t> PprofWriter::place_of(const ProfileFrame& frame) {
  const Frame code = frame.id == FrameId::none ? Frame{} : catalog_->frame(frame.id);
  const bool has_module = code.module != NameId::none;
  const std::string_view kind = frame.in_kernel()                 ? "[kernel]"
                                : code.space == Frame::Space::jit ? "[jit]"
                                                                  : "[user]";
  const MappingKey key = has_module ? MappingKey(catalog_->name(code.module), catalog_->name(code.build_id))
                                    : MappingKey(kind, "");
  Mapping& found = mappings_.try_emplace(key, Mapping{.id = mappings_.size() + 1}).first->second;
  const std::uint64_t base = has_module && code.space == Frame::Space::user ? found.id * room_for_a_file : 0;
  const std::uint64_t address = base + code.address;
  if (address != 0) {
    found.start = std::min(found.limit == 0 ? address : found.start, base != 0 ? base : address);
    found.limit = std::max(found.limit, address + 1);
  }
  return {&found, address};
}

std::uint64_t PprofWriter::location_id(const ProfileFrame& frame) {
  const auto [place, added] = locations_.try_emplace(
      {frame.id, frame.leaf, frame.in_kernel(), frame.id == FrameId::none ? string_id(frame.name) : 0},
      locations_.size() + 1);
  if (!added) return place->second;

  const auto [its_mapping, address] = place_of(frame);
  std::string bytes;
  pbf_writer message(bytes);
  message.add_uint64(location::id, place->second);
  message.add_uint64(location::mapping_id, its_mapping->id);
  message.add_uint64(location::address, address);
  std::span<const SourceLine> lines;
  if (find_lines_ && frame.id != FrameId::none) lines = find_lines_(frame.id, frame.leaf);
  its_mapping->has_lines = its_mapping->has_lines || !lines.empty();
  if (lines.empty()) add_message(message, location::line, {{line::function_id, function_id(frame.name, "")}});
  // One location holds all that was inlined there, innermost first.
  for (auto at = lines.rbegin(); at != lines.rend(); ++at) {
    add_message(message, location::line,
                {{line::function_id, function_id(at->function, at->file)}, {line::number, at->line}});
  }
  pbf_writer(bytes_).add_message(profile::location, bytes);
  return place->second;
}

void PprofWriter::add(std::span<const ProfileFrame> frames, std::span<const std::int64_t> values,
                      const ThreadName& thread) {
  std::vector<std::uint64_t> ids;
  ids.reserve(frames.size());
  for (const ProfileFrame& frame : frames) ids.push_back(location_id(frame));
  std::string bytes;
  pbf_writer message(bytes);
  message.add_packed_uint64(sample::location_id, ids.rbegin(), ids.rend());
  message.add_packed_int64(sample::value, values.begin(), values.end());
  const auto add_label = [&](std::string_view key, pbf_tag_type field, std::uint64_t value) {
    add_message(message, sample::label, {{label::key, string_id(key)}, {field, value}});
  };
  if (thread.comm) add_label("comm", label::text, string_id(*thread.comm));
  if (thread.tid) add_label("tid", label::number, static_cast<std::uint64_t>(*thread.tid));
  if (thread.pid) add_label("pid", label::number, static_cast<std::uint64_t>(*thread.pid));
  if (thread.host_ids) add_label("host_ids", label::text, string_id("true"));
  pbf_writer(bytes_).add_message(profile::sample, bytes);
}

void PprofWriter::write_mappings() {
  // pprof takes the first for the program, so libraries and the likes of "[kernel]" come later.
  const auto rank = [](const auto& entry) {
    const std::string_view file = base_name(entry.first.first);
    return std::tuple(file.starts_with('['), file.find(".so") != std::string_view::npos, entry.second.id);
  };
  std::vector<std::pair<MappingKey, Mapping>> sorted(mappings_.begin(), mappings_.end());
  std::sort(sorted.begin(), sorted.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  pbf_writer out(bytes_);
  for (const auto& [key, entry] : sorted) {
    // `has_functions` keeps pprof from looking for a binary to take names from.
    add_message(out, profile::mapping,
                {{mapping::id, entry.id},
                 {mapping::memory_start, entry.start},
                 {mapping::memory_limit, entry.limit},
                 {mapping::filename, string_id(key.first)},
                 {mapping::build_id, string_id(key.second)},
                 {mapping::has_functions, true},
                 {mapping::has_filenames, entry.has_lines},
                 {mapping::has_line_numbers, entry.has_lines},
                 {mapping::has_inline_frames, entry.has_lines}});
  }
}

std::string PprofWriter::finish(std::span<const SampleType> types, std::span<const std::string> comments,
                                const TraceSummary& trace) && {
  write_mappings();
  pbf_writer out(bytes_);
  const auto add_type = [&](pbf_tag_type field, const SampleType& type) {
    add_message(out, field,
                {{value_type::type, string_id(type.name)}, {value_type::unit, string_id(type.unit)}});
  };
  for (const SampleType& type : types) add_type(profile::sample_type, type);
  add_type(profile::period_type, types.back());
  out.add_int64(profile::period, 1);
  out.add_int64(profile::duration_nanos, trace.window.length().count());
  if (trace.wall_time > 0 && trace.wall_time < Nanos::max().count() / (1_s).count()) {
    out.add_int64(profile::time_nanos, (1_s * trace.wall_time).count());
  }
  for (const std::string& comment : comments) out.add_uint64(profile::comment, string_id(comment));
  return gzip(bytes_);
}

}  // namespace tsuite
