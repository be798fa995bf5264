#include "common/kernel_abi/syscall_traits.hpp"

#include <fmt/core.h>
#include <seccomp.h>

#include <cstdlib>
#include <initializer_list>
#include <memory>

namespace tsuite {
namespace {

using Effect = SyscallTraits::Effect;
using Flow = SyscallTraits::Flow;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Effect effect_of(std::string_view name) {
  if (name == "close") return Effect::closes_first;
  if (name == "dup2" || name == "dup3") return Effect::replaces_second;
  if (is_one_of(name, {"close_range", "execve", "execveat"})) return Effect::closes_many;
  const bool opens = is_one_of(name, {"open",
                                      "openat",
                                      "openat2",
                                      "creat",
                                      "open_by_handle_at",
                                      "socket",
                                      "accept",
                                      "accept4",
                                      "dup",
                                      "epoll_create",
                                      "epoll_create1",
                                      "eventfd",
                                      "eventfd2",
                                      "timerfd_create",
                                      "memfd_create",
                                      "inotify_init",
                                      "inotify_init1",
                                      "pidfd_open",
                                      "pidfd_getfd",
                                      "mq_open",
                                      "perf_event_open"});
  return opens ? Effect::opens : Effect::none;
}

Flow flow_of(std::string_view name) {
  if (name == "exit" || name == "exit_group") return Flow::ends_thread;
  if (name == "rt_sigreturn" || name == "sigreturn") return Flow::leaves_handler;
  if (is_one_of(name, {"clone", "clone3", "fork", "vfork"})) return Flow::forks;
  if (name == "execve" || name == "execveat") return Flow::execs;
  return name == "restart_syscall" ? Flow::resumes : Flow::returns;
}

}  // namespace

bool has_syscall_numbers(std::string_view architecture) {
  return is_one_of(architecture, {"x86_64", "aarch64", "arm64"});
}

std::string syscall_name(std::string_view architecture, std::int32_t number) {
  // The library gives negative numbers a meaning of its own.
  if (has_syscall_numbers(architecture) && number >= 0) {
    const std::uint32_t token = architecture == "x86_64" ? SCMP_ARCH_X86_64 : SCMP_ARCH_AARCH64;
    const std::unique_ptr<char, decltype(&std::free)> name(seccomp_syscall_resolve_num_arch(token, number),
                                                           &std::free);
    if (name) return name.get();
  }
  return fmt::format("syscall_{}", number);
}

std::string_view usual_syscall_name(std::string_view name) {
  if (is_one_of(name, {"newstat", "newlstat", "newfstat", "newuname"})) return name.substr(3);
  if (name == "sendfile64") return "sendfile";
  if (name == "fadvise64_64") return "fadvise64";
  if (name == "arm64_personality") return "personality";
  return name == "umount" ? "umount2" : name;
}

bool names_descriptor(std::string_view parameter) {
  return is_one_of(parameter, {"fd", "fildes", "epfd", "oldfd", "newfd", "ufd", "pidfd", "mqdes", "fd_in",
                               "fd_out", "in_fd", "out_fd", "fdin", "fdout"});
}

SyscallTraits SyscallTraitsCache::of(NameId name, NameId parameters) {
  const auto [found, is_new] = known_.try_emplace(std::uint64_t{raw(name)} << 32U | raw(parameters));
  if (is_new) {
    const std::string_view list = catalog_.name(parameters);
    found.value() = {effect_of(catalog_.name(name)), flow_of(catalog_.name(name)),
                     names_descriptor(list.substr(0, list.find(',')))};
  }
  return found->second;
}

}  // namespace tsuite
