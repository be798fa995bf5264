#include "common/linux/device.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tsuite {

std::vector<NamedDevice> list_block_devices(const Kernel& kernel) {
  std::vector<NamedDevice> devices;
  bool any_hidden = false;
  for (const std::string& name : kernel.list_directory("/sys/class/block")) {
    const auto number = parse_device(kernel.read_file("/sys/class/block/" + name + "/dev").value_or(""));
    if (number) devices.push_back({*number, name});
    any_hidden = any_hidden || !number;
  }
  if (!any_hidden) return devices;
  // The paths of a multipath NVMe device carry its requests, and have no number in /sys.
  const std::string statistics = kernel.read_file("/proc/diskstats").value_or("");
  for (const std::string_view line : split(statistics, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 3) continue;
    const auto number = parse_device(fmt::format("{}:{}", words[0], words[1]));
    // Older kernels give them all 0:0.
    if (number.value_or(0) != 0 && std::ranges::count(devices, *number, &NamedDevice::number) == 0)
      devices.push_back({*number, std::string(words[2])});
  }
  return devices;
}

}  // namespace tsuite
