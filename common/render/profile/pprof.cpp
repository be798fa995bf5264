#include "common/render/profile/pprof.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <limits>
#include <memory>
#include <protozero/pbf_writer.hpp>

#include "common/base/error.hpp"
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
constexpr pbf_tag_type location_id = 1, value = 2;
}
namespace mapping {
constexpr pbf_tag_type id = 1, filename = 5, has_functions = 7;
}
namespace location {
constexpr pbf_tag_type id = 1, mapping_id = 2, line = 4;
}
namespace line {
constexpr pbf_tag_type function_id = 1;
}
namespace function {
constexpr pbf_tag_type id = 1, name = 2;
}

constexpr std::uint64_t user_mapping = 1;
constexpr std::uint64_t kernel_mapping = 2;

/// A frame's index in the tree is the id of both its location and its function.
class PprofWriter {
 public:
  PprofWriter() { add_string(""); }

  void add_header(const PprofOptions& options) {
    const std::int64_t type = add_string(options.type);
    const std::int64_t unit = add_string(options.unit);
    for (const pbf_tag_type field : {profile::sample_type, profile::period_type}) {
      pbf_writer message(profile_, field);
      message.add_int64(value_type::type, type);
      message.add_int64(value_type::unit, unit);
    }
    profile_.add_int64(profile::period, 1);
    profile_.add_int64(profile::duration_nanos, options.duration.count());
    if (options.wall_time > 0 && options.wall_time < Nanos::max().count() / (1_s).count()) {
      profile_.add_int64(profile::time_nanos, (1_s * options.wall_time).count());
    }
    for (const std::string& comment : options.comments) {
      profile_.add_int64(profile::comment, add_string(comment));
    }
  }

  /// `has_functions` keeps pprof from looking for a binary to take names from.
  void add_mapping(std::uint64_t id, std::string_view name) {
    const std::int64_t filename = add_string(name);
    pbf_writer message(profile_, profile::mapping);
    message.add_uint64(mapping::id, id);
    message.add_int64(mapping::filename, filename);
    message.add_bool(mapping::has_functions, true);
  }

  void add_frame(std::uint64_t id, const ProfileFrame& frame) {
    const std::int64_t name = add_string(frame.name);
    {
      pbf_writer message(profile_, profile::function);
      message.add_uint64(function::id, id);
      message.add_int64(function::name, name);
    }
    pbf_writer message(profile_, profile::location);
    message.add_uint64(location::id, id);
    message.add_uint64(location::mapping_id, frame.in_kernel() ? kernel_mapping : user_mapping);
    pbf_writer(message, location::line).add_uint64(line::function_id, id);
  }

  void add_sample(const std::vector<CallTree::Index>& frames_from_leaf, std::int64_t weight) {
    pbf_writer message(profile_, profile::sample);
    message.add_packed_uint64(sample::location_id, frames_from_leaf.begin(), frames_from_leaf.end());
    message.add_packed_int64(sample::value, &weight, &weight + 1);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  /// pprof prints strings as they are, so they are made printable here.
  std::int64_t add_string(std::string_view text) {
    profile_.add_string(profile::string_table, printable(text));
    return strings_++;
  }

  std::string bytes_;
  pbf_writer profile_{bytes_};
  std::int64_t strings_ = 0;
};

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

std::string render_pprof(const CallTree& tree, const PprofOptions& options) {
  PprofWriter writer;
  writer.add_header(options);
  writer.add_mapping(user_mapping, "[user]");
  writer.add_mapping(kernel_mapping, "[kernel]");
  for (CallTree::Index index = 1; index < tree.frames().size(); ++index) {
    writer.add_frame(index, tree.frames()[index]);
  }
  for (CallTree::Index index = 1; index < tree.nodes().size(); ++index) {
    const std::int64_t weight = tree.nodes()[index].self;
    if (weight != 0) writer.add_sample(tree.frames_from_leaf(index), weight);
  }
  return gzip(writer.bytes());
}

}  // namespace tsuite
