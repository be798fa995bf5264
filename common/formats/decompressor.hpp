// Streaming decompression, within the limits.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "common/kernel_abi/bytes.hpp"

namespace tsuite {

/// `zlib` takes both gzip and zlib wrappers.
enum class Compression : std::uint8_t { zlib, zstd };

/// The compression that a file with these first four bytes has.
std::optional<Compression> compression_of(ByteSpan start);

/// Whether so few bytes should not have grown to so many.
bool grows_too_much(std::uint64_t packed, std::uint64_t plain);
/// Throws Error if so.
void check_expansion(std::uint64_t packed, std::uint64_t plain);

class Decompressor {
 public:
  static std::unique_ptr<Decompressor> make(Compression compression);
  virtual ~Decompressor() = default;

  /// Takes from the front of `input`, and returns how much of `output` it filled. It has more to give until
  /// it neither takes nor fills anything. Throws Error if the data grows past the limit.
  std::size_t run(ByteSpan& input, std::span<std::byte> output);
  /// Decompresses a whole frame that must fill `output` exactly.
  bool run_whole(ByteSpan input, std::span<std::byte> output);

  /// The data was not valid. Nothing more will come.
  bool failed() const { return failed_; }
  /// What was taken so far ends with a whole frame.
  bool at_frame_end() const { return at_frame_end_; }

 protected:
  struct Step {
    std::size_t taken = 0;
    std::size_t filled = 0;
    bool frame_ended = false;
    bool failed = false;
  };
  virtual Step step(ByteSpan input, std::span<std::byte> output) = 0;
  virtual void reset() = 0;

 private:
  std::uint64_t taken_ = 0;
  std::uint64_t filled_ = 0;
  bool failed_ = false;
  bool at_frame_end_ = false;
};

}  // namespace tsuite
