// softirq_storm steered | own
// In a network namespace of its own, `sender` floods the loopback device from CPU 0 for a second.
// With `steered`, RPS has CPU 1 receive the packets, on top of `cruncher`; with `own`, the sender does it.
// Prints the softirq time that /proc/stat counted on the receiving CPU. Exits with 77 if it cannot be set up.
#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "tests/workloads/offcpu_stopwatch.hpp"

namespace {

std::atomic<bool> done;

void require(bool possible) {
  if (!possible) std::_Exit(77);
}

void become(const char* name, unsigned cpu) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  require(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
  // Where that is allowed, the machine's other work does not thin the storm out.
  const sched_param lowest{1};
  sched_setscheduler(0, SCHED_FIFO, &lowest);
  pthread_setname_np(pthread_self(), name);
}

long softirq_ns(const std::string& cpu) {
  std::ifstream file("/proc/stat");
  for (std::string word; file >> word && word != cpu;) {
  }
  long ticks = 0;
  for (int column = 0; column < 7; ++column) file >> ticks;
  return ticks * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

/// A socket that sends to itself. Each send is cut into many packets on arrival, so receiving costs the most.
int open_loop() {
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  ifreq device{.ifr_ifrn = {"lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
  require(ioctl(fd, SIOCSIFFLAGS, &device) == 0);
  const sockaddr_in address{AF_INET, htons(9000), {htonl(INADDR_LOOPBACK)}, {}};
  const auto* own = reinterpret_cast<const sockaddr*>(&address);
  const int segment = 64;
  require(bind(fd, own, sizeof address) == 0 && connect(fd, own, sizeof address) == 0 &&
          setsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &segment, sizeof segment) == 0);
  return fd;
}

}  // namespace

extern "C" [[gnu::noinline]] void crunch() {
  while (!done.load(std::memory_order_relaxed)) {
  }
}

int main(int argc, char** argv) {
  const bool steered = argc > 1 && std::string(argv[1]) == "steered";
  require(unshare(CLONE_NEWNET | CLONE_NEWNS) == 0 &&
          mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
          mount("sysfs", "/sys", "sysfs", 0, nullptr) == 0);
  const int fd = open_loop();
  std::thread cruncher;
  if (steered) {
    require(static_cast<bool>(std::ofstream("/sys/class/net/lo/queues/rx-0/rps_cpus") << "2" << std::flush));
    cruncher = std::thread([] {
      become("cruncher", 1);
      crunch();
    });
  }
  become("sender", 0);
  const std::string receiver = steered ? "cpu1" : "cpu0";
  const long before = softirq_ns(receiver);
  const std::vector<char> bytes(64 * 60);
  for (const auto end = workload::read_clock(CLOCK_MONOTONIC) + 1'000'000'000;
       workload::read_clock(CLOCK_MONOTONIC) < end;) {
    for (int burst = 0; burst < 4; ++burst) send(fd, bytes.data(), bytes.size(), 0);
    if (steered) usleep(100);
  }
  std::printf("{\"softirq_ns\": %ld}\n", softirq_ns(receiver) - before);
  done = true;
  if (steered) cruncher.join();
}
