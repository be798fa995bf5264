#include "common/formats/decompressor.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"

namespace tsuite {
namespace {

class Zlib final : public Decompressor {
 public:
  Zlib() {
    constexpr int either_wrapper = 32;
    if (inflateInit2(&stream_, MAX_WBITS + either_wrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Zlib() override { inflateEnd(&stream_); }
  Zlib(const Zlib&) = delete;
  Zlib& operator=(const Zlib&) = delete;

 private:
  Step step(ByteSpan input, std::span<std::byte> output) override {
    const auto offered = static_cast<uInt>(std::min(input.size(), limits::section_size));
    const auto room = static_cast<uInt>(std::min(output.size(), limits::section_size));
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = room;
    const int result = inflate(&stream_, Z_NO_FLUSH);
    const Step done{offered - stream_.avail_in, room - stream_.avail_out, result == Z_STREAM_END,
                    result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR};
    if (done.frame_ended) reset();
    return done;
  }
  void reset() override { inflateReset(&stream_); }

  z_stream stream_{};
};

class Zstd final : public Decompressor {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, limits::zstd_window_log);
  }

 private:
  Step step(ByteSpan input, std::span<std::byte> output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Error("the compressed data needs a window above the limit of 128 MiB",
                  "if you trust the file, pipe it in: zstd -dc --long=31 FILE | tsuite ... -i -");
    }
    return {from.pos, to.pos, result == 0, ZSTD_isError(result) != 0};
  }
  void reset() override { ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only); }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::optional<Compression> compression_of(ByteSpan start) {
  const std::string_view magic = as_text(start);
  if (magic.starts_with("\x1f\x8b\x08")) return Compression::zlib;
  // pzstd begins with a skippable frame.
  if (magic.starts_with("\x28\xb5\x2f\xfd") || magic.starts_with("\x50\x2a\x4d\x18"))
    return Compression::zstd;
  return std::nullopt;
}

bool grows_too_much(std::uint64_t packed, std::uint64_t plain) {
  return plain > limits::free_expansion && plain / limits::expansion_ratio > packed;
}

void check_expansion(std::uint64_t packed, std::uint64_t plain) {
  if (!grows_too_much(packed, plain)) return;
  throw Error(fmt::format("the compressed data grows more than {} times, which no trace does",
                          limits::expansion_ratio),
              "if you trust the file, decompress it first");
}

std::unique_ptr<Decompressor> Decompressor::make(Compression compression) {
  if (compression == Compression::zlib) return std::make_unique<Zlib>();
  return std::make_unique<Zstd>();
}

std::size_t Decompressor::run(ByteSpan& input, std::span<std::byte> output) {
  if (failed_ || (input.empty() && at_frame_end_)) return 0;
  const Step done = step(input, output);
  input = input.subspan(done.taken);
  failed_ = done.failed;
  at_frame_end_ = done.frame_ended;
  taken_ += done.taken;
  filled_ += done.filled;
  check_expansion(taken_, filled_);
  return done.filled;
}

bool Decompressor::run_whole(ByteSpan input, std::span<std::byte> output) {
  reset();
  failed_ = false;
  at_frame_end_ = false;
  while (!output.empty()) {
    const std::size_t before = input.size();
    const std::size_t filled = run(input, output);
    if (failed_ || (filled == 0 && input.size() == before)) return false;
    output = output.subspan(filled);
  }
  return true;
}

}  // namespace tsuite
