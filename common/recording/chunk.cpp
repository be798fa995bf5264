#include "common/recording/chunk.hpp"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "common/event/ids.hpp"

namespace tsuite::recording {
namespace {

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(result)));
  return result;
}

ByteWriter header_before_checksum(const Chunk& chunk) {
  ByteWriter header;
  header.word(raw(chunk.type));
  header.word(static_cast<std::uint32_t>(chunk.stored.size()));
  header.word(chunk.plain_size);
  return header;
}

/// Files hold these keys. A list repeats its key for each item.
template <typename Info, typename Visit>
void for_each_field(Info& info, Visit visit) {
  visit(1, info.hostname);
  visit(2, info.kernel);
  visit(3, info.architecture);
  visit(4, info.cpu_model);
  visit(5, info.command_line);
  visit(6, info.wall_time);
  visit(7, info.cpus);
  visit(8, info.features.bits);
  visit(9, info.target.pids);
  visit(10, info.target.tids);
  visit(11, info.target.comms);
  visit(12, info.target.cgroups);
  visit(13, info.target_is_command);
  visit(14, info.pid_namespace);
  visit(15, info.marked_window);
  visit(16, info.shown_cpus);
}

void put(ByteWriter& out, std::uint64_t key, const std::string& text) {
  out.number(key);
  out.text(std::string_view(text).substr(0, max_text_size));
}

template <typename Integer>
void put(ByteWriter& out, std::uint64_t key, const Integer& value) {
  ByteWriter body;
  body.signed_number(static_cast<std::int64_t>(value));
  out.number(key);
  out.text(body.bytes());
}

template <typename Item>
void put(ByteWriter& out, std::uint64_t key, const std::vector<Item>& items) {
  for (const Item& item : items) put(out, key, item);
}

void get(std::string_view body, std::string& text) { text = body; }

template <typename Integer>
void get(std::string_view body, Integer& value) {
  const std::int64_t stored = ByteReader(body).signed_number();
  value = static_cast<Integer>(stored);
  if (static_cast<std::int64_t>(value) != stored) throw Damage("a fact about the trace is out of range");
}

template <typename Item>
void get(std::string_view body, std::vector<Item>& items) {
  if (items.size() == max_list_size) throw Damage("a list is too long");
  get(body, items.emplace_back());
}

}  // namespace

ChunkCompressor::ChunkCompressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1));
}

Chunk ChunkCompressor::compress(ChunkType type, const ByteWriter& body) {
  const std::string_view plain = body.bytes();
  if (plain.size() > max_chunk_size / 2) throw Error("a part of the recording is too large to store");
  if (plain.empty()) return {.type = type};
  // Short matches in byte planes are chance: they save nothing, and slow the reader.
  checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, type == ChunkType::events ? 7 : 0));
  checked(ZSTD_CCtx_setPledgedSrcSize(context_.get(), plain.size()));
  constexpr std::size_t block_overhead = 8;
  const std::size_t bound = ZSTD_compressBound(plain.size()) + block_overhead * body.cuts().size();
  if (buffer_.size() < bound) buffer_.resize(bound);

  ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
  ZSTD_inBuffer in{plain.data(), 0, 0};
  const auto compress_up_to = [&](std::size_t end, ZSTD_EndDirective directive) {
    in.size = end;
    if (checked(ZSTD_compressStream2(context_.get(), &out, &in, directive)) != 0) {
      throw Error("cannot compress: the result outgrew its bound");
    }
  };
  for (const std::size_t cut : body.cuts()) compress_up_to(cut, ZSTD_e_flush);
  compress_up_to(plain.size(), ZSTD_e_end);
  return {type, static_cast<std::uint32_t>(plain.size()), buffer_.substr(0, out.pos)};
}

ChunkDecompressor::ChunkDecompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

std::string_view ChunkDecompressor::decompress(const Chunk& chunk) {
  if (buffer_.size() < chunk.plain_size) buffer_.resize(chunk.plain_size);
  const std::size_t size = ZSTD_decompressDCtx(context_.get(), buffer_.data(), chunk.plain_size,
                                               chunk.stored.data(), chunk.stored.size());
  if (size != chunk.plain_size) throw Damage("a chunk does not decompress");
  return {buffer_.data(), size};
}

Checksum::Checksum(std::string_view file_header) { add(file_header); }

std::uint32_t Checksum::add(const Chunk& chunk) {
  add(header_before_checksum(chunk).bytes());
  add(chunk.stored);
  return value_;
}

void Checksum::add(std::string_view bytes) {
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  value_ = static_cast<std::uint32_t>(crc32_z(value_, data, bytes.size()));
}

std::string file_header(std::uint32_t format_version) {
  ByteWriter number;
  number.word(format_version);
  return std::string(magic).append(number.bytes());
}

std::string framed(const Chunk& chunk, Checksum& checksum) {
  ByteWriter header = header_before_checksum(chunk);
  header.word(checksum.add(chunk));
  return std::string(header.bytes()).append(chunk.stored);
}

ByteWriter encode_info(const TraceInfo& info) {
  ByteWriter out;
  for_each_field(info, [&](std::uint64_t key, const auto& value) { put(out, key, value); });
  return out;
}

TraceInfo decode_info(std::string_view chunk, Skipped& skipped) {
  TraceInfo info;
  for (ByteReader in(chunk); !in.done();) {
    const std::uint64_t wanted = in.number();
    const std::string_view body = in.text(max_text_size);
    bool known = false;
    for_each_field(info, [&](std::uint64_t key, auto& value) {
      if (key != wanted) return;
      get(body, value);
      known = true;
    });
    if (!known) ++skipped.parts;
  }
  if (info.cpus > max_cpus) throw Damage("it claims more than 8192 CPUs");
  const std::vector<Cpu>& shown = info.shown_cpus;
  if (!std::is_sorted(shown.begin(), shown.end()) || (!shown.empty() && shown.back() >= max_cpus)) {
    throw Damage("its list of CPUs is not valid");
  }
  return info;
}

}  // namespace tsuite::recording
