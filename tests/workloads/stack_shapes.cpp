// Blocks under a known stack: stack_shapes SHAPE [MILLISECONDS [ARGUMENT...]].
// It prints "ready" first. With 0 milliseconds, or none, it blocks for ever in a read from a pipe.
#include <alloca.h>
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

// Each keeps its own frame: it is not inlined, and its last call is no tail call.
#define FRAME extern "C" __attribute__((noinline))
#define STAY() asm volatile("" ::: "memory")

pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
/// Large, so that its lock lies in the anonymous part of .bss.
struct {
  char entries[0x10000];
  pthread_mutex_t lock;
} cache;

namespace {

int milliseconds = 0;
int never_written[2];
pthread_barrier_t both_locked;

void announce() {
  std::puts("ready");
  std::fflush(stdout);
}

}  // namespace

FRAME void wait_here() {
  announce();
  char byte = 0;
  if (milliseconds != 0) {
    poll(nullptr, 0, milliseconds);
  } else if (read(never_written[0], &byte, 1) < 0) {
    std::abort();
  }
  STAY();
}

namespace shapes {

__attribute__((always_inline)) inline void folded_in() {
  wait_here();  // the inner line
  STAY();
}

__attribute__((noinline)) void middle(int) {
  folded_in();  // the outer line
  STAY();
}

}  // namespace shapes

FRAME void outer() {
  shapes::middle(milliseconds);
  STAY();
}

FRAME void recurse(int depth) {
  volatile char filler[4000];
  filler[0] = 0;
  depth == 1 ? wait_here() : recurse(depth - 1);
  filler[1] = filler[0];
}

FRAME void do_nothing() { STAY(); }

/// Leaves return addresses on the stack, where a later frame's uninitialised variables will be.
FRAME void litter(int depth, void (*leaf)()) {
  volatile char filler[100];
  filler[0] = 0;
  depth == 0 ? leaf() : litter(depth - 1, leaf);
  do_nothing();
  filler[1] = filler[0];
}

/// With a frame of unknown size, even its unwind rule needs the frame pointer.
FRAME void variable_frame(std::size_t size) {
  void* room = alloca(size);
  asm volatile("" : : "r"(room) : "memory");
  wait_here();
  STAY();
}

FRAME void tail_caller(std::size_t size) { variable_frame(size + 16); }

FRAME void over_litter(std::size_t size) {
  void (*volatile leaf)() = do_nothing;
  litter(12, leaf);
  tail_caller(size);
  STAY();
}

FRAME void on_signal(int) {
  wait_here();
  STAY();
}

FRAME void interrupted() {
  std::signal(SIGUSR1, on_signal);
  std::raise(SIGUSR1);
  STAY();
}

FRAME void lock_both(pthread_mutex_t* one, pthread_mutex_t* other) {
  pthread_mutex_lock(one);
  if (pthread_barrier_wait(&both_locked) != 0) announce();
  pthread_mutex_lock(other);
  STAY();
}

FRAME void* backwards(void*) {
  lock_both(&cache.lock, &first_lock);
  STAY();
  return nullptr;
}

FRAME void deadlock() {
  pthread_barrier_init(&both_locked, nullptr, 2);
  pthread_t thread;
  pthread_create(&thread, nullptr, backwards, nullptr);
  lock_both(&first_lock, &cache.lock);
  STAY();
}

/// Prints the address of generated code, and names it in a map unless told "unnamed".
FRAME void through_jit(bool named) {
#if defined(__x86_64__)
  // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
  const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
  // stp x29, x30, [sp, #-32]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #32; ret
  const std::uint32_t code[] = {0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
#endif
  auto* page =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(page, code, sizeof code);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  __builtin___clear_cache(page, page + sizeof code);
  std::printf("%p\n", static_cast<void*>(page));
  char path[64];
  std::snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  if (named) {
    unlink(path);
    const int map = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    dprintf(map, "%p %zx Script::run hot\n", static_cast<void*>(page), sizeof code);
    close(map);
  }
  reinterpret_cast<void (*)(void (*)())>(page)(wait_here);
  STAY();
}

FRAME void through_plugin(const char* path, const char* function) {
  void* library = dlopen(path, RTLD_NOW);
  if (library == nullptr) std::abort();
  reinterpret_cast<void (*)(void (*)())>(dlsym(library, function))(wait_here);
  dlclose(library);
  STAY();
}

/// Prints its port, and then that of the other end.
FRAME void receive() {
  sockaddr_in server{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  sockaddr_in client = server;
  socklen_t size = sizeof server;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  auto* address = reinterpret_cast<sockaddr*>(&server);
  if (bind(listener, address, size) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, address, &size) != 0 || connect(connection, address, size) != 0 ||
      getsockname(connection, reinterpret_cast<sockaddr*>(&client), &size) != 0) {
    std::abort();
  }
  std::printf("%d %d\n", ntohs(client.sin_port), ntohs(server.sin_port));
  announce();
  char byte = 0;
  recv(connection, &byte, 1, 0);
}

/// Waits on the word at 0x1040 in a file, through a mapping that starts at `offset`.
FRAME void share_futex(const char* path, long offset) {
  auto* bytes =
      static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), offset));
  announce();
  syscall(SYS_futex, bytes + 0x1040 - offset, FUTEX_WAIT, 0, nullptr);
  STAY();
}

/// For a debugger to step through: lazy binding, the PLT, the vDSO, prologues and epilogues.
FRAME void exercise(const char* text) {
  std::raise(SIGSTOP);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  litter(static_cast<int>(std::strtoul(text, nullptr, 10)), do_nothing);
  _exit(0);
}

int main(int count, char** words) {
  if (count < 2 || pipe(never_written) != 0) return 2;
  const std::string_view shape = words[1];
  milliseconds = count > 2 ? std::atoi(words[2]) : 0;
  if (shape == "nested" || shape == "exec" || shape == "unlink") {
    if (shape == "unlink") unlink(words[0]);
    outer();
    if (shape == "exec") execv(words[3], words + 3);
  }
  if (shape == "deep") recurse(30);
  if (shape == "litter") over_litter(static_cast<std::size_t>(count) * 1000);
  if (shape == "signal") interrupted();
  if (shape == "deadlock") deadlock();
  if (shape == "jit" || shape == "unnamed") through_jit(shape == "jit");
  for (int at = 3; shape == "plugins" && at + 1 < count; at += 2) through_plugin(words[at], words[at + 1]);
  if (shape == "socket") receive();
  if (shape == "shared") share_futex(words[3], std::atol(words[4]));
  if (shape == "steps") exercise("2");
  if (shape == "spin") announce();
  while (shape == "spin") do_nothing();
  return 0;
}
