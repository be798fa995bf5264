// confined MODE FILE MEBIBYTES: uses that much of a file, or of memory, until it is killed or for two
// minutes. It says "ready" once it has prepared the file, or at once if there is none to prepare.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string_view>

namespace {

constexpr std::size_t piece = 65536;
alignas(4096) char buffer[piece];

void require(bool ok) {
  if (ok) return;
  std::perror("confined");
  std::exit(1);
}

void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

void write_piece(int file, std::size_t at) {
  require(pwrite(file, buffer, piece, static_cast<off_t>(at)) > 0);
}
void read_piece(int file, std::size_t at) { require(pread(file, buffer, piece, static_cast<off_t>(at)) > 0); }
void drop_cache(int file) { require(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0); }

/// Past the cache, which is left empty.
int filled_file(const char* path, std::size_t size) {
  const int direct = open(path, O_CREAT | O_WRONLY | O_DIRECT, 0600);
  for (std::size_t at = 0; at < size; at += piece) write_piece(direct, at);
  close(direct);
  return open(path, O_RDONLY);
}

[[gnu::noinline]] void look_up(int file, std::size_t size, bool mapped) {
  const volatile char* map = static_cast<char*>(mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0));
  require(map != MAP_FAILED && madvise(const_cast<char*>(map), size, MADV_RANDOM) == 0);
  for (std::size_t at = 0; at < size; at += piece) read_piece(file, at);
  say_ready();
  for (std::minstd_rand random(std::random_device{}());;) {
    if (mapped) {
      buffer[0] = map[random() % size];
    } else {
      read_piece(file, random() % (size / piece) * piece);
    }
  }
}

/// Each pass is as if it were the first.
[[gnu::noinline]] void stream(int file, std::size_t size) {
  // A read-ahead as large as the limit would be evicted before its use, and truly read back.
  require(posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM) == 0);
  say_ready();
  for (;; drop_cache(file)) {
    for (std::size_t at = 0; at < size; at += piece) read_piece(file, at);
  }
}

[[gnu::noinline]] void write_log(int file, std::size_t size) {
  say_ready();
  for (std::size_t at = 0;; at = (at + piece) % size) write_piece(file, at);
}

[[gnu::noinline]] void hoard(std::size_t size) {
  volatile char* memory =
      static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(memory != MAP_FAILED);
  say_ready();
  for (std::size_t at = 0;; at = (at + 4096) % size) memory[at] = 1;
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return 2;
  alarm(120);
  std::memset(buffer, 'x', piece);
  const std::string_view mode = words[1];
  const char* path = words[2];
  const std::size_t size = std::strtoul(words[3], nullptr, 10) << 20U;
  if (mode == "read" || mode == "map") look_up(filled_file(path, size), size, mode == "map");
  if (mode == "stream") stream(filled_file(path, size), size);
  if (mode == "direct") write_log(open(path, O_CREAT | O_WRONLY | O_DIRECT, 0600), size);
  if (mode == "buffered") write_log(open(path, O_CREAT | O_WRONLY, 0600), size);
  if (mode == "hoard") hoard(size);
  return 2;
}
