// Made-up names and addresses. They are numbered in order of appearance, so nothing can be worked back from
// them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/base/hash_map.hpp"

namespace tsuite::redact {

/// Equal things get equal stand-ins, and each keeps as much of its shape as the reports go by.
class StandIns {
 public:
  /// "function-a", "function-b" and so on, for the kind "function".
  std::string name(std::string_view kind, std::string_view text);
  /// Threads of one pool stay one: "thread-c-1", "thread-c-2".
  std::string thread(std::string_view comm);
  /// Each part has its own, so what lay inside a folder or cgroup still does.
  std::string path(std::string_view text, bool keep_last = false);
  /// A function's name, but for the folders of any source file in it.
  std::string without_folders(std::string_view function);
  /// A thread's name, but for any path, URL or IPv4 address in it.
  std::string without_places(std::string_view comm);
  /// As in Call::object. Ports, inodes and loopback addresses stay.
  std::string descriptor(std::string_view text);
  /// Only the offset in its page stays, and whether it is the kernel's.
  std::uint64_t address(std::uint64_t real);

 private:
  std::size_t number(std::string_view kind, std::string_view text);
  std::string endpoint(std::string_view text);

  std::map<std::string, HashMap<std::string, std::size_t>, std::less<>> numbers_;
  HashMap<std::uint64_t, std::uint64_t> pages_;
};

/// A doubt's message with only numbers and the words of tsuite's own table of doubts.
std::string without_details(std::string_view message);

}  // namespace tsuite::redact
