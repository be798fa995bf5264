// Finds a binary by its build id, and the separate file that holds its symbols.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/symbols/elf/elf_file.hpp"

namespace tsuite {

/// perf pads a short build id with zeros to 20 bytes, and cuts a longer one there.
bool same_build_id(std::string_view a, std::string_view b);

/// The ELF file at `path` under `root`, if it has this build id. An empty id accepts any.
std::unique_ptr<ElfFile> open_matching(const std::string& root, const std::string& path,
                                       std::string_view build_id);

/// The folder in perf's cache, ~/.debug, for a build id; empty if there can be none.
std::string perf_cache_folder(std::string_view build_id);

/// A binary of a process that is not at hand: under `symfs`, at its own path, or in perf's cache.
/// Without a build id only `symfs` is trusted.
std::unique_ptr<ElfFile> find_recorded_binary(const std::string& path, const std::string& build_id,
                                              const std::string& symfs);

struct DebugQuery {
  const ElfFile* binary = nullptr;  // for its debug link; may be null
  std::string path;                 // of the binary, as its process saw it
  std::string build_id;
  std::vector<std::string> roots;  // to search before this machine's own
};

/// By build id, then by debug link, then from debuginfod if DEBUGINFOD_URLS is set. Always verified.
std::unique_ptr<ElfFile> find_debug_file(const DebugQuery& query);

/// The symbols that a stripped binary keeps, compressed, in .gnu_debugdata.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary);

/// The vDSO that this kernel gives to 64-bit processes.
std::unique_ptr<ElfFile> open_own_vdso();

}  // namespace tsuite
