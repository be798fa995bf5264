// The names of a JIT compiler's code, from /tmp/perf-PID.map.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/units.hpp"
#include "common/event/ids.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/symbol_table.hpp"

namespace tsuite {

/// Lines of "START SIZE name". A later line replaces those that it overlaps.
class JitSymbols {
 public:
  /// Returns the bytes used: a line without its end is left for the next time.
  std::size_t add_lines(std::string_view text);
  void add(std::uint64_t start, std::uint64_t size, std::string_view name);
  std::optional<Symbol> find(std::uint64_t address) const;

 private:
  struct Code {
    std::uint64_t size;
    std::string name;
  };
  void add_line(std::string_view line);

  std::map<std::uint64_t, Code> code_;  // by start
};

/// Follows the file as the process adds to it.
class JitMap {
 public:
  /// Of a live process. Make it early: only while the process lives can its map be told from a planted one.
  explicit JitMap(LocalTid pid);
  /// Of a recorded process, from the tmp folder under `symfs`, if there is one.
  JitMap(LocalTid pid, std::string symfs);

  std::optional<Symbol> find(std::uint64_t address);
  /// Whether a file was there that could not be trusted.
  bool refused() const { return refused_; }

 private:
  struct Owner {
    uid_t user = 0;
    std::int64_t started = 0;  // in seconds since 1970
    dev_t tmp_device = 0;      // of its /tmp
    ino_t tmp_inode = 0;
  };
  std::optional<FoundFile> locate();
  bool trusted(const struct stat& status) const;
  void refresh();

  bool live_;
  std::string root_;
  std::string path_;  // under the root
  std::optional<Owner> owner_;
  bool refused_ = false;

  Nanos next_refresh_;
  ino_t inode_ = 0;
  std::uint64_t used_ = 0;
  std::string last_bytes_;  // of those used, to tell a file that was rewritten from one that grew
  JitSymbols symbols_;
};

}  // namespace tsuite
