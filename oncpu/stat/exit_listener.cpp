#include "oncpu/stat/exit_listener.hpp"

#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/strings.hpp"
#include "common/linux/netlink.hpp"

namespace tsuite::oncpu {
namespace {

using namespace netlink;

/// Empty unless it is a message of this family.
std::string_view attributes_of(std::string_view message, std::uint16_t family) {
  constexpr std::size_t headers = sizeof(nlmsghdr) + sizeof(genlmsghdr);
  if (message.size() < headers || load<nlmsghdr>(message).nlmsg_type != family) return {};
  return message.substr(headers);
}

/// Sends a command with one attribute. The kernel has answered by the time that this returns.
bool request(int socket, std::uint16_t family, std::uint8_t command, std::uint16_t type, std::string value) {
  const nlattr header{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()), type};
  value.resize(aligned(value.size()));
  const std::string body = bytes_of(genlmsghdr{command, 1, 0}) + bytes_of(header) + value;
  const auto size = static_cast<std::uint32_t>(sizeof(nlmsghdr) + body.size());
  return write_all(socket, bytes_of(nlmsghdr{size, family, NLM_F_REQUEST, 0, 0}) + body);
}

// Version 12 added these two, and the build machine's headers may be older.
constexpr std::size_t process_id_offset = 368;  // of ac_tgid
constexpr std::uint8_t last_of_process = 0x20;  // AGROUP

struct ThreadRecord : taskstats {
  std::uint32_t process_id = 0;
};

ThreadRecord thread_record(std::string_view message, std::uint16_t family) {
  const std::string_view thread = attribute(attributes_of(message, family), TASKSTATS_TYPE_AGGR_PID);
  const std::string_view bytes = attribute(thread, TASKSTATS_TYPE_STATS);
  return {load<taskstats>(bytes),
          load<std::uint32_t>(bytes.substr(std::min(process_id_offset, bytes.size())))};
}

/// Judged by our own record, since version 15 moved the fields, and a kernel may leave the delay out.
bool has_usable_records(int socket, std::uint16_t family) {
  Buffer buffer;
  const auto self = static_cast<std::uint32_t>(getpid());
  if (!request(socket, family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_PID, bytes_of(self))) return false;
  const ThreadRecord own = thread_record(receive(socket, buffer).value_or(""), family);
  return own.version >= 12 && own.ac_pid == self && own.process_id == self && own.cpu_count > 0;
}

}  // namespace

std::optional<ExitListener> ExitListener::open() {
  Fd link(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC));
  // Exits are sent only to the first network namespace, which alone has this setting.
  if (!link || !path_exists("/proc/sys/net/core/netdev_max_backlog")) return std::nullopt;
  Buffer buffer;
  const std::string name(TASKSTATS_GENL_NAME, sizeof TASKSTATS_GENL_NAME);
  request(link.get(), GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME, name);
  const std::string_view answer = attributes_of(receive(link.get(), buffer).value_or(""), GENL_ID_CTRL);
  const auto family = load<std::uint16_t>(attribute(answer, CTRL_ATTR_FAMILY_ID));
  if (family == 0 || !has_usable_records(link.get(), family)) return std::nullopt;

  const int room = 16 << 20;  // some 20,000 exits
  setsockopt(link.get(), SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);
  const std::string cpus(trim(read_file("/sys/devices/system/cpu/possible").value_or("")));
  if (cpus.empty() ||
      !request(link.get(), family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, cpus + '\0')) {
    return std::nullopt;
  }
  // Only a refusal is answered.
  if (load<nlmsghdr>(receive(link.get(), buffer).value_or("")).nlmsg_type == NLMSG_ERROR) return std::nullopt;
  return ExitListener(std::move(link), family);
}

std::vector<ExitedThread> ExitListener::take() {
  const auto id = [](std::uint32_t number) { return static_cast<LocalTid>(number); };
  std::vector<ExitedThread> threads;
  Buffer buffer;
  while (true) {
    const auto message = receive(socket_.get(), buffer);
    if (!message && errno != ENOBUFS) return threads;
    if (!message) {
      overflowed_ = true;
    } else if (const ThreadRecord record = thread_record(*message, family_); record.ac_pid != 0) {
      threads.push_back({id(record.ac_pid), id(record.process_id), id(record.ac_ppid),
                         (record.ac_flag & last_of_process) != 0,
                         Nanos(static_cast<std::int64_t>(record.cpu_delay_total)), record.cpu_count});
    }
  }
}

}  // namespace tsuite::oncpu
