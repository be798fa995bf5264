// ring_reader FILE: makes the file, and for a second reads it from the disk through io_uring.
// It prints "unsupported" where the kernel or the file system cannot.
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "tests/workloads/offcpu_stopwatch.hpp"

namespace {

constexpr unsigned size = 512 << 10;
alignas(4096) char buffer[size];

char* map(int ring, std::size_t bytes, off_t offset) {
  return static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset));
}

void advance(char* counter) { ++std::atomic_ref(*reinterpret_cast<unsigned*>(counter)); }

}  // namespace

int main(int count, char** words) {
  if (count != 2) return 2;
  io_uring_params layout{};
  const int ring = static_cast<int>(syscall(SYS_io_uring_setup, 1, &layout));
  const int file = open(words[1], O_CREAT | O_RDWR | O_DIRECT, 0600);
  if (ring < 0 || write(file, buffer, size) != size) {
    std::puts("unsupported");
    return 0;
  }
  char* rings = map(ring, 4096, IORING_OFF_SQ_RING);
  auto* request = reinterpret_cast<io_uring_sqe*>(map(ring, sizeof(io_uring_sqe), IORING_OFF_SQES));
  request->opcode = IORING_OP_READ;
  request->fd = file;
  request->addr = reinterpret_cast<std::uintptr_t>(buffer);
  request->len = size;
  const std::int64_t end = workload::read_clock(CLOCK_MONOTONIC) + 1'000'000'000;
  while (workload::read_clock(CLOCK_MONOTONIC) < end) {
    advance(rings + layout.sq_off.tail);
    if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0) != 1) return 1;
    advance(rings + layout.cq_off.head);
  }
}
