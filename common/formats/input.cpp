#include "common/formats/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/formats/decompressor.hpp"

namespace tsuite {

class Input::Stream {
 public:
  virtual ~Stream() = default;
  /// Reads at least one byte, or none at the end.
  virtual std::size_t read_some(std::span<std::byte> into) = 0;
  /// Passes over as many bytes as it can without reading them.
  virtual std::uint64_t leap(std::uint64_t /*size*/) { return 0; }
  virtual double progress() const { return -1; }
  virtual std::string damage() const { return {}; }
  /// The input that it decompresses, if it does.
  virtual const Input* packed() const { return nullptr; }
};

namespace {

constexpr std::size_t chunk_size = 64 * limits::kib;
constexpr const char* temporary_hint = "set TMPDIR to a folder with room, or give tsuite a plain file";

class FileStream final : public Input::Stream {
 public:
  explicit FileStream(std::shared_ptr<RandomFile> file) : file_(std::move(file)) {}
  std::size_t read_some(std::span<std::byte> into) override {
    const std::size_t size = file_->read_at(offset_, into);
    offset_ += size;
    return size;
  }
  std::uint64_t leap(std::uint64_t size) override {
    size = std::min(size, file_->size() - offset_);
    offset_ += size;
    return size;
  }
  double progress() const override {
    return offset_ >= file_->size() ? 1 : static_cast<double>(offset_) / static_cast<double>(file_->size());
  }

 private:
  std::shared_ptr<RandomFile> file_;
  std::uint64_t offset_ = 0;
};

class PipeStream final : public Input::Stream {
 public:
  explicit PipeStream(Fd fd) : fd_(std::move(fd)) {}
  std::size_t read_some(std::span<std::byte> into) override {
    while (fd_) {
      const ssize_t size = ::read(fd_.get(), into.data(), into.size());
      if (size > 0) return static_cast<std::size_t>(size);
      if (size == 0) fd_.close();
      if (size < 0 && errno != EINTR) throw errno_error("cannot read the trace");
    }
    return 0;
  }

 private:
  Fd fd_;
};

class MemoryStream final : public Input::Stream {
 public:
  explicit MemoryStream(ByteSpan bytes) : bytes_(bytes.begin(), bytes.end()) {}
  std::size_t read_some(std::span<std::byte> into) override {
    const std::size_t size = std::min(into.size(), bytes_.size() - offset_);
    std::copy_n(bytes_.data() + offset_, size, into.data());
    offset_ += size;
    return size;
  }

 private:
  std::vector<std::byte> bytes_;
  std::size_t offset_ = 0;
};

class DecompressingStream final : public Input::Stream {
 public:
  DecompressingStream(std::unique_ptr<Input> packed, Compression compression)
      : packed_(std::move(packed)), decompressor_(Decompressor::make(compression)) {}

  std::size_t read_some(std::span<std::byte> into) override {
    while (!ended_) {
      if (offered_.empty()) offered_ = packed_->peek(chunk_size);
      const std::size_t before = offered_.size();
      const std::size_t filled = decompressor_->run(offered_, into);
      packed_->skip(before - offered_.size());
      filled_ += filled;
      // Layers multiply, so the limit also holds for all of them together.
      check_expansion(packed_->stored_offset(), filled_);
      if (filled != 0) return filled;
      ended_ = offered_.size() == before;
    }
    return 0;
  }
  double progress() const override { return packed_->progress(); }
  const Input* packed() const override { return packed_.get(); }
  std::string damage() const override {
    if (!ended_ || decompressor_->at_frame_end()) return packed_->damage();
    return fmt::format("the compressed file is {} at byte {}",
                       decompressor_->failed() ? "damaged" : "cut short", packed_->offset());
  }

 private:
  std::unique_ptr<Input> packed_;
  std::unique_ptr<Decompressor> decompressor_;
  ByteSpan offered_;  // in the buffer of `packed_`, which skipping leaves in place
  std::uint64_t filled_ = 0;
  bool ended_ = false;
};

}  // namespace

RandomFile RandomFile::temporary() {
  Fd fd = temporary_file();
  if (!fd) throw errno_error("cannot create a temporary file in " + temporary_folder(), temporary_hint);
  return {std::move(fd), 0, 0};
}

std::size_t RandomFile::read_at(std::uint64_t offset, std::span<std::byte> into) const {
  if (offset >= size_) return 0;
  const std::size_t wanted = std::min<std::uint64_t>(into.size(), size_ - offset);
  std::size_t done = 0;
  while (done < wanted) {
    const ssize_t size =
        pread(fd_.get(), into.data() + done, wanted - done, static_cast<off_t>(base_ + offset + done));
    if (size == 0) break;
    if (size > 0) done += static_cast<std::size_t>(size);
    if (size < 0 && errno != EINTR) throw errno_error("cannot read the trace");
  }
  return done;
}

void RandomFile::write_at(std::uint64_t offset, ByteSpan bytes) {
  if (lseek(fd_.get(), static_cast<off_t>(offset), SEEK_SET) < 0 || !write_all(fd_.get(), as_text(bytes))) {
    throw errno_error("cannot write a temporary file", temporary_hint);
  }
  size_ = std::max(size_, offset + bytes.size());
}

Input::Input(std::string name, std::unique_ptr<Stream> stream)
    : name_(std::move(name)), stream_(std::move(stream)) {}

Input::~Input() = default;

std::unique_ptr<Input> Input::open(const std::string& path) {
  const bool standard = path == "-";
  const std::string name = standard ? "standard input" : path;
  Fd fd(standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) {
    throw errno_error("cannot open " + name,
                      errno == EACCES ? "recordings are private: use sudo, or chown the file" : "");
  }
  if (S_ISDIR(status.st_mode)) {
    // That is where perf keeps its header, with --threads or --kcore.
    const std::string inner = path + (path.ends_with('/') ? "data" : "/data");
    if (!standard && stat(inner.c_str(), &status) == 0 && S_ISREG(status.st_mode)) return open(inner);
    throw Error(name + " is a directory",
                "name a trace file, or the folder that `perf record --threads` wrote");
  }
  if (isatty(fd.get()) != 0) throw Error(name + " is a terminal", "pipe a trace in, or name its file");
  // Files in tracefs and /proc say that they are empty.
  const off_t base = S_ISREG(status.st_mode) ? lseek(fd.get(), 0, SEEK_CUR) : -1;
  if (base < 0 || base >= status.st_size) {
    return unwrap(std::unique_ptr<Input>(new Input(name, std::make_unique<PipeStream>(std::move(fd)))));
  }
  auto file = std::make_shared<RandomFile>(std::move(fd), base, status.st_size - base);
  std::unique_ptr<Input> input(new Input(name, std::make_unique<FileStream>(file)));
  input->file_ = std::move(file);
  return unwrap(std::move(input));
}

std::unique_ptr<Input> Input::from_bytes(std::string name, ByteSpan bytes) {
  return unwrap(std::unique_ptr<Input>(new Input(std::move(name), std::make_unique<MemoryStream>(bytes))));
}

std::unique_ptr<Input> Input::unwrap(std::unique_ptr<Input> input) {
  for (int layers = 0;; ++layers) {
    const std::optional<Compression> compression = compression_of(input->peek(4));
    if (!compression) return input;
    if (layers == limits::compression_layers) {
      throw Error(fmt::format("{} is compressed more than {} times over", input->name(), layers),
                  "decompress it first");
    }
    input = decompressed(std::move(input), *compression);
  }
}

std::unique_ptr<Input> Input::decompressed(std::unique_ptr<Input> packed, Compression compression) {
  std::string name = packed->name();
  auto stream = std::make_unique<DecompressingStream>(std::move(packed), compression);
  return std::unique_ptr<Input>(new Input(std::move(name), std::move(stream)));
}

ByteSpan Input::peek(std::size_t size) {
  if (end_ - begin_ < size) {
    if (begin_ != 0) std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
    end_ -= begin_;
    begin_ = 0;
    while (end_ < size) {
      // The buffer grows with what is there, not with what a damaged header asks for.
      if (end_ == buffer_.size()) buffer_.resize(std::max(chunk_size, 2 * end_));
      const std::size_t added = stream_->read_some(std::span(buffer_).subspan(end_));
      if (added == 0) break;
      end_ += added;
    }
  }
  return ByteSpan(buffer_).subspan(begin_, std::min(size, end_ - begin_));
}

std::size_t Input::read(std::span<std::byte> into) {
  if (into.size() < chunk_size / 4) peek(into.size());
  std::size_t done = std::min(into.size(), end_ - begin_);
  std::copy_n(buffer_.data() + begin_, done, into.data());
  begin_ += done;
  while (done < into.size()) {
    const std::size_t added = stream_->read_some(into.subspan(done));
    if (added == 0) break;
    done += added;
  }
  offset_ += done;
  return done;
}

std::uint64_t Input::skip(std::uint64_t size) {
  std::uint64_t done = std::min<std::uint64_t>(size, end_ - begin_);
  begin_ += done;
  done += stream_->leap(size - done);
  while (done < size && (begin_ != end_ || !peek(1).empty())) {
    const std::size_t step = std::min<std::uint64_t>(size - done, end_ - begin_);
    begin_ += step;
    done += step;
  }
  offset_ += done;
  return done;
}

std::uint64_t Input::stored_offset() const {
  return stream_->packed() != nullptr ? stream_->packed()->stored_offset() : offset_;
}

double Input::progress() const { return stream_->progress(); }

std::string Input::damage() const { return damage_.empty() ? stream_->damage() : damage_; }

Error Input::damaged_at(std::uint64_t offset, std::string_view what) const {
  return Error(fmt::format("{} is damaged at byte {}: {}", name_, offset, what),
               "copy the file again, or record a new one");
}

void Input::make_seekable() {
  if (file_) return;
  auto copy = std::make_shared<RandomFile>(RandomFile::temporary());
  for (ByteSpan bytes = peek(chunk_size); !bytes.empty(); bytes = peek(chunk_size)) {
    copy->write_at(copy->size(), bytes);
    skip(bytes.size());
  }
  damage_ = stream_->damage();
  offset_ = 0;
  stream_ = std::make_unique<FileStream>(copy);
  file_ = std::move(copy);
}

}  // namespace tsuite
