// What the capture makes of kernels and devices that are not at hand.
#include "common/linux/device.hpp"
#include "common/symbols/calls/syscall_sites.hpp"
#include "session/session.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_kernel.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("the hidden paths of a multipath device are named, where the kernel gives their numbers",
          "[capture]") {
  SimulatedKernel kernel(1);
  kernel.files["/sys/class/block/nvme0n1/dev"] = "259:1\n";
  kernel.files["/sys/class/block/nvme0c0n1/hidden"] = "1\n";
  kernel.files["/sys/class/block/nvme0c1n1/hidden"] = "1\n";
  kernel.files["/proc/diskstats"] =
      " 259       0 nvme0c0n1 52 0 2088 9\n 259       1 nvme0n1 52 0 2088 9\n   0       0 nvme0c1n1 0 0 0 "
      "0\n";
  const std::vector<NamedDevice> devices = list_block_devices(kernel);
  REQUIRE(devices.size() == 2);
  CHECK((devices[0].name == "nvme0n1" && devices[0].number == (259U << 20U | 1U)));
  CHECK((devices[1].name == "nvme0c0n1" && devices[1].number == 259U << 20U));
}

TEST_CASE("a live rename without a pid finds its thread in /proc", "[capture][simulated]") {
  const Task first{1000, "app"};
  const Task second{1001, "app"};
  SimulatedKernel kernel(2);
  kernel.add_thread(1000, first, 'R', 0);
  kernel.add_thread(1000, second, 'R', 1);
  kernel.play({{SimulatedKernel::start_us + 50'000, 0, first, "task_rename", {"app", "worker", 0}}});
  Session session({.source = CaptureRequest{.duration = 200_ms, .kernel = &kernel},
                   .needs = {Feature::switches},
                   .scope = {.target = {.comms = {"worker"}}},
                   .on_start = [&] {
                     kernel.add_thread(1000, {1001, "worker"}, 'R', 1);
                   }});
  session.play({});
  CHECK(session.timeline().find(Tid{1001})->selected);
  CHECK_FALSE(session.timeline().find(Tid{1000})->selected);
}

TEST_CASE("a private futex call is told by its arguments", "[capture]") {
  CHECK(looks_like_private_futex(0x7f0000001004, 128));
  CHECK(looks_like_private_futex(0x404040, 128 + 256 + 9));
  CHECK_FALSE(looks_like_private_futex(3, 128));               // a descriptor
  CHECK_FALSE(looks_like_private_futex(0x7f0000001004, 0));    // nanosleep
  CHECK_FALSE(looks_like_private_futex(0x7f0000001001, 128));  // a path
  CHECK_FALSE(looks_like_private_futex(0x7f0000001000, 4096));
}

}  // namespace
}  // namespace tsuite::test
