// The bytes of a trace file or of standard input, with any gzip or zstd around them taken off.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/formats/decompressor.hpp"
#include "common/kernel_abi/bytes.hpp"

namespace tsuite {

/// A file that can be read at any offset.
class RandomFile {
 public:
  /// The file is the `size` bytes of `fd` from `base` on.
  RandomFile(Fd fd, std::uint64_t base, std::uint64_t size) : fd_(std::move(fd)), base_(base), size_(size) {}
  /// An empty file without a name, in $TMPDIR or /var/tmp.
  static RandomFile temporary();

  std::uint64_t size() const { return size_; }
  /// Returns how much it read, which is less than asked only at the end.
  std::size_t read_at(std::uint64_t offset, std::span<std::byte> into) const;
  /// For a temporary file.
  void write_at(std::uint64_t offset, ByteSpan bytes);

 private:
  Fd fd_;
  std::uint64_t base_;
  std::uint64_t size_;
};

/// A buffered stream. Everything here throws Error if reading fails or a limit is passed.
class Input {
 public:
  /// `path` is "-" for standard input.
  static std::unique_ptr<Input> open(const std::string& path);
  static std::unique_ptr<Input> from_bytes(std::string name, ByteSpan bytes);
  /// What is left of `packed`, decompressed.
  static std::unique_ptr<Input> decompressed(std::unique_ptr<Input> packed, Compression compression);
  ~Input();

  /// For messages: the path, or "standard input".
  const std::string& name() const { return name_; }

  /// The next `size` bytes, left in the stream; fewer only at its end. Valid until the next peek or read.
  ByteSpan peek(std::size_t size);
  /// Takes the next bytes. Returns how many, which is less than asked only at the end.
  std::size_t read(std::span<std::byte> into);
  std::uint64_t skip(std::uint64_t size);
  /// How many bytes have been taken, counted after decompression.
  std::uint64_t offset() const { return offset_; }
  /// The same in the file as it is stored, outside any compression.
  std::uint64_t stored_offset() const;
  /// From 0 to 1; negative for a pipe.
  double progress() const;
  /// Why the stream ended early, if the compression around it was cut or damaged; otherwise empty.
  std::string damage() const;

  Error damaged_at(std::uint64_t offset, std::string_view what) const;

  /// Makes file() available, by copying a pipe or compressed data to a temporary file. Call it at offset 0.
  void make_seekable();
  /// The same bytes by offset; null unless the input is a plain file or has been made seekable.
  const RandomFile* file() const { return file_.get(); }

  /// Where the bytes come from: a file, a pipe, or a decompressor over another Input.
  class Stream;

 private:
  Input(std::string name, std::unique_ptr<Stream> stream);
  static std::unique_ptr<Input> unwrap(std::unique_ptr<Input> input);

  std::string name_;
  std::shared_ptr<RandomFile> file_;
  std::unique_ptr<Stream> stream_;
  std::vector<std::byte> buffer_;
  std::size_t begin_ = 0;  // The bytes not yet taken are buffer_[begin_, end_).
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  std::string damage_;
};

}  // namespace tsuite
