// The envelope of a chunk: its compression, header and checksum. And the body of an info chunk.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/event/source.hpp"
#include "common/recording/bytes.hpp"
#include "common/recording/format.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace tsuite::recording {

struct Chunk {
  ChunkType type = ChunkType::end;
  std::uint32_t plain_size = 0;
  std::string stored;  // one zstd frame; nothing for an empty body

  std::size_t size_in_file() const { return chunk_header_size + stored.size(); }
};

class ChunkCompressor {
 public:
  ChunkCompressor();
  Chunk compress(ChunkType type, const ByteWriter& body);

 private:
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  std::string buffer_;
};

class ChunkDecompressor {
 public:
  ChunkDecompressor();
  /// The body, valid until the next call. Throws Damage.
  std::string_view decompress(const Chunk& chunk);

 private:
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string buffer_;
};

/// A CRC-32 that runs through the whole file, so a chunk that is missing or out of place shows as damage.
class Checksum {
 public:
  explicit Checksum(std::string_view file_header);
  /// Takes in the next chunk, and returns the value that belongs in its header.
  std::uint32_t add(const Chunk& chunk);

 private:
  void add(std::string_view bytes);
  std::uint32_t value_ = 0;
};

std::string file_header(std::uint32_t format_version = version);
/// The chunk as it stands in a file.
std::string framed(const Chunk& chunk, Checksum& checksum);

/// An info chunk: the machine, and what was traced. Each replaces the one before.
/// All but TraceInfo::format, which describes the file that is being read.
ByteWriter encode_info(const TraceInfo& info);
/// Throws Damage.
TraceInfo decode_info(std::string_view chunk, Skipped& skipped);

}  // namespace tsuite::recording
