#include "oncpu/profile/program_text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/linux/untrusted_file.hpp"

namespace tsuite::oncpu {
namespace {

/// What the program printed. There is no shell, since the words come from a trace.
std::string output_of(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  Pipe pipe = make_pipe();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe.write.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == ENOENT) throw Error("objdump is not installed", "install binutils");
  errno = failure;
  if (failure != 0) throw errno_error("cannot run objdump");

  pipe.write.close();
  std::string output = read_all(pipe.read.get()).value_or("");
  pipe.read.close();
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  return output;
}

/// Tabs become spaces, and "jne 1180 <hot(long)+0x10>" becomes "jne +0x10".
std::string tidied(std::string_view instruction, std::uint64_t begin, std::uint64_t end) {
  std::string text(trim(instruction));
  std::replace(text.begin(), text.end(), '\t', ' ');
  const std::size_t label = text.find(" <");
  if (label == std::string::npos) return text;
  const std::size_t start = text.rfind(' ', label - 1) + 1;
  std::string_view number = std::string_view(text).substr(start, label - start);
  if (number.starts_with("0x")) number.remove_prefix(2);
  const auto target = parse_integer<std::uint64_t>(number, 16);
  if (!target) return text;
  const bool inside = begin < *target && *target < end;
  return text.substr(0, start) + (inside ? fmt::format("+{:#x}", *target - begin) : text.substr(label + 1));
}

constexpr off_t largest_source = 64 << 20;

bool allows(const struct stat& status, uid_t user, mode_t to_anyone) {
  return status.st_uid == user || (status.st_mode & to_anyone) != 0;
}

/// Judged by where the open file really is, as its path may have held links.
bool can_reach(const Fd& file, uid_t user) {
  const std::optional<std::string> real_path = read_link(fmt::format("/proc/self/fd/{}", file.get()));
  if (!real_path) return false;
  for (std::filesystem::path place = *real_path; place.has_relative_path();) {
    place = place.parent_path();
    struct stat folder {};
    if (lstat(place.c_str(), &folder) != 0 || !S_ISDIR(folder.st_mode) || !allows(folder, user, S_IXOTH))
      return false;
  }
  return true;
}

}  // namespace

std::vector<Instruction> parse_disassembly(std::string_view listing, std::uint64_t begin, std::uint64_t end) {
  std::vector<Instruction> instructions;
  for (const std::string_view line : split(listing, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const auto address = parse_integer<std::uint64_t>(trim(line.substr(0, colon)), 16);
    if (!address || *address < begin || *address >= end) continue;
    instructions.push_back({*address, tidied(line.substr(colon + 1), begin, end)});
  }
  return instructions;
}

std::vector<Instruction> disassemble(const CodeLocation& function) {
  const std::string listing =
      output_of({"objdump", "--disassemble", "--demangle", "--no-show-raw-insn",
                 fmt::format("--start-address={:#x}", function.function_begin),
                 fmt::format("--stop-address={:#x}", function.function_end), "--", function.path});
  auto instructions = parse_disassembly(listing, function.function_begin, function.function_end);
  if (instructions.empty()) {
    throw Error(fmt::format("objdump cannot disassemble {}", function.path),
                "a binary of another architecture needs binutils-multiarch");
  }
  return instructions;
}

std::string read_source(const std::string& path, const std::string& binary) {
  struct stat program {};
  const std::optional<FoundFile> source = FoundFile::find("", path);
  if (!source || source->status().st_size > largest_source || stat(binary.c_str(), &program) != 0) return {};
  if (!allows(source->status(), program.st_uid, S_IROTH)) return {};
  const Fd file = source->open();
  if (!file || (program.st_uid != 0 && !can_reach(file, program.st_uid))) return {};
  return read_at(file.get(), 0, static_cast<std::size_t>(source->status().st_size));
}

}  // namespace tsuite::oncpu
