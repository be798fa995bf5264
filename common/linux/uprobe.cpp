#include "common/linux/uprobe.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/strings.hpp"
#include "common/base/value_in.hpp"
#include "common/linux/access.hpp"

namespace tsuite {
namespace {

constexpr std::string_view group_prefix = "tsuite_";
/// A probe that is this old, and has no events, has no owner.
constexpr Nanos stale_after = 60_s;

/// Where the C calling convention puts integers.
#if defined(__x86_64__)
constexpr std::array<std::string_view, Uprobe::most_arguments> registers = {"di", "si", "dx",
                                                                            "cx", "r8", "r9"};
#elif defined(__aarch64__)
constexpr std::array<std::string_view, Uprobe::most_arguments> registers = {"x0", "x1", "x2",
                                                                            "x3", "x4", "x5"};
#else
constexpr std::array<std::string_view, Uprobe::most_arguments> registers;
#endif

/// Truncating the file would remove the probes of other tools.
bool send(const std::string& tracefs, const std::string& line) {
  const Fd file(open((tracefs + "/uprobe_events").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file && write_all(file.get(), line + "\n");
}

/// A probe is busy until the last of its events is closed, which a dying owner takes a moment to do.
void remove_probe(const std::string& tracefs, const std::string& group, int attempts) {
  while (!send(tracefs, fmt::format("-:{}/call", group)) && errno == EBUSY && --attempts > 0) usleep(20'000);
}

void remove_stale_probes() {
  for (const std::string& group : list_directory(tracefs_directory() + "/events")) {
    if (!group.starts_with(group_prefix)) continue;
    const auto made = parse_integer<std::int64_t>(std::string_view(group).substr(group.rfind('_') + 1));
    if (made && monotonic_now() - Nanos(*made) > stale_after) remove_probe(tracefs_directory(), group, 1);
  }
}

}  // namespace

Uprobe::Uprobe(const Fd& file, std::uint64_t offset, std::uint8_t argument)
    : group_(fmt::format("{}{}_{}", group_prefix, getpid(), monotonic_now().count())),
      watchdog_(tracefs_directory(), [group = group_] { remove_probe(".", group, 1500); }),
      argument_(argument) {
  // By descriptor, so that it is the file that was read, whatever its name holds.
  std::string line = fmt::format("p:{}/call /proc/self/fd/{}:{:#x}", group_, file.get(), offset);
  if (argument != 0) {
    const std::string_view place = registers.at(argument - 1U);
    if (place.empty()) throw Error("arguments can be read only on x86-64 and arm64", "leave out --sum-arg");
    line += fmt::format(" value=%{}:u64", place);
  }
  remove_stale_probes();
  if (!send(tracefs_directory(), line))
    throw errno_error("cannot set the probe", "it needs root, and a kernel with CONFIG_UPROBE_EVENTS");
  const auto id = read_file(fmt::format("{}/events/{}/call/id", tracefs_directory(), group_));
  id_ = parse_integer<std::uint64_t>(trim(id.value_or(""))).value_or(0);
}

Uprobe::~Uprobe() { remove_probe(tracefs_directory(), group_, 50); }

// It follows the common fields and the probe's address.
std::uint64_t Uprobe::argument_in(std::span<const std::byte> record) {
  return value_in<std::uint64_t>(record, 8 + sizeof(long));
}

}  // namespace tsuite
