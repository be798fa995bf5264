#include "common/linux/access.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/linux/libtracefs.hpp"

namespace tsuite {
namespace {

constexpr const char* usual_mount = "/sys/kernel/tracing";
constexpr const char* use_sudo = "run the same command with sudo";

bool is_writable_tracefs(const char* path) {
  struct statfs status {};
  return statfs(path, &status) == 0 && status.f_type == TRACEFS_MAGIC && (status.f_flags & MS_RDONLY) == 0;
}

bool in_user_namespace() {
  const std::string map = read_file("/proc/self/uid_map").value_or("4294967295");
  return map.find("4294967295") == std::string::npos;
}

/// For EPERM or EACCES.
Error refusal(const std::string& action) {
  if (lockdown_mode() == "confidentiality") {
    return Error(action + ": the kernel is in confidentiality lockdown, which forbids tracing",
                 "boot with lockdown=integrity");
  }
  if (geteuid() != 0) return Error(action + ": it needs root", use_sudo);
  if (in_user_namespace()) {
    return Error(action + ": this is root only inside a user namespace",
                 "run tsuite on the host, and name the container with -p or --cgroup");
  }
  if (!has_capability(CAP_SYS_ADMIN)) {
    return Error(action + ": this root lacks CAP_SYS_ADMIN",
                 "start the container with --privileged, or run tsuite on the host");
  }
  return Error(action + ": a seccomp filter or a security module refuses it, even to root",
               "start the container with --privileged, or see the audit log (dmesg) for the rule");
}

/// A mount that is attached nowhere, and ends with its descriptor. glibc has these calls only from 2.36.
Fd mount_privately() {
  const Fd context(static_cast<int>(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!context || syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
    return {};
  return Fd(static_cast<int>(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0)));
}

std::string find_or_mount() {
  if (is_writable_tracefs(usual_mount)) return usual_mount;
  static Fd private_mount;
  private_mount = mount_privately();
  if (private_mount) return fmt::format("/proc/self/fd/{}", private_mount.get());
  // Kernels before 5.2 have no other way.
  if (errno == ENOSYS && syscall(SYS_mount, "nodev", usual_mount, "tracefs", 0UL, nullptr) == 0)
    return usual_mount;
  if (errno == ENODEV) {
    throw Error("this kernel has no tracefs",
                "boot one with CONFIG_FTRACE, as the distributions' kernels are");
  }
  if (errno == EPERM || errno == EACCES) throw refusal("cannot mount tracefs");
  throw errno_error("cannot mount tracefs", fmt::format("try: mount -t tracefs nodev {}", usual_mount));
}

}  // namespace

const std::string& tracefs_directory() {
  static const std::string directory = [] {
    std::string found = find_or_mount();
    tracefs_set_tracing_dir(found.data());
    return found;
  }();
  return directory;
}

std::optional<Error> tracefs_obstacle() {
  try {
    const std::string instances = tracefs_directory() + "/instances";
    if (faccessat(AT_FDCWD, instances.c_str(), W_OK, AT_EACCESS) == 0 &&
        lockdown_mode() != "confidentiality") {
      return std::nullopt;
    }
    return refusal("cannot trace the scheduler");
  } catch (const Error& error) {
    return geteuid() == 0 ? error : refusal("cannot trace the scheduler");
  }
}

Error perf_obstacle(int error_number, const std::string& what) {
  const std::string action = "cannot open " + what;
  if (error_number == EPERM || error_number == EACCES) {
    if (geteuid() == 0) return refusal(action);
    const long paranoid = read_sysctl("kernel/perf_event_paranoid").value_or(2);
    if (paranoid <= 2) return refusal(action);
    return Error(
        fmt::format("{}: kernel.perf_event_paranoid is {}", action, paranoid),
        std::string(use_sudo) + ", or allow your own processes: sudo sysctl kernel.perf_event_paranoid=2");
  }
  if (error_number == ENOSYS) {
    return Error(action + ": this kernel or sandbox has no perf_event",
                 "boot a kernel with CONFIG_PERF_EVENTS");
  }
  if (error_number == ENOENT || error_number == EOPNOTSUPP) {
    return Error(action + ": this machine does not support it",
                 "choose a software event, such as -e cpu-clock");
  }
  errno = error_number;
  return errno_error(action,
                     error_number == EMFILE ? "raise the limit with ulimit -n" : "see: tsuite doctor");
}

bool has_capability(int capability) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  const auto bit = static_cast<unsigned>(capability);
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(bit / 32).effective >> bit % 32 & 1U) != 0;
}

std::optional<long> read_sysctl(const std::string& name, const Kernel& kernel) {
  return parse_integer<long>(trim(kernel.read_file("/proc/sys/" + name).value_or("")));
}

std::string lockdown_mode() {
  const std::string modes = read_file("/sys/kernel/security/lockdown").value_or("");
  const std::size_t open = modes.find('[');
  return open == std::string::npos ? "" : modes.substr(open + 1, modes.find(']') - open - 1);
}

bool in_pid_namespace() {
  constexpr ino_t initial_namespace = 0xEFFFFFFC;
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != initial_namespace;
}

}  // namespace tsuite
