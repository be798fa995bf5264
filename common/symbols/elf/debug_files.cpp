#include "common/symbols/elf/debug_files.hpp"

#include <elf.h>
#include <sys/auxv.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "common/base/strings.hpp"
#include "common/base/value_in.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/debuginfod.hpp"

namespace tsuite {
namespace {

constexpr std::size_t largest_mini_debug_info = 256U << 20U;
constexpr std::uint64_t largest_checksummed_file = 2ULL << 30U;

/// "ab/cdef", or nothing for text that is no build id: it may come from a trace file.
std::string build_id_path(std::string_view id) {
  if (id.size() < 4 || id.find_first_not_of("0123456789abcdef") != std::string_view::npos) return {};
  return std::string(id.substr(0, 2)) + "/" + std::string(id.substr(2));
}

bool has_checksum(const ElfFile& file, std::uint32_t wanted) {
  uLong checksum = crc32(0, nullptr, 0);
  for (std::uint64_t offset = 0; offset < largest_checksummed_file;) {
    const std::string block = read_at(file.descriptor(), offset, 1U << 20U);
    if (block.empty()) return checksum == wanted;
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(block.data()), block.size());
    offset += block.size();
  }
  return false;
}

std::unique_ptr<ElfFile> follow_debug_link(const DebugQuery& query, const std::string& root) {
  const std::string_view link = query.binary->section_bytes(".gnu_debuglink");
  const std::string name(text_in(link, 0));
  std::uint32_t checksum = 0;
  if (name.empty() || name.find('/') != std::string::npos || link.size() <= name.size() + sizeof checksum) {
    return nullptr;
  }
  std::memcpy(&checksum, link.data() + link.size() - sizeof checksum, sizeof checksum);
  const std::string folder = query.path.substr(0, query.path.size() - base_name(query.path).size());
  for (const std::string& place : {folder, folder + ".debug/", "/usr/lib/debug" + folder}) {
    auto file = open_matching(root, place + name, query.build_id);
    if (!file || !file->has_section(".symtab")) continue;
    if (!query.build_id.empty() || has_checksum(*file, checksum)) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> if_matching(std::unique_ptr<ElfFile> file, std::string_view build_id) {
  if (file && !build_id.empty() && !same_build_id(file->build_id(), build_id)) return nullptr;
  return file;
}

}  // namespace

bool same_build_id(std::string_view a, std::string_view b) {
  constexpr std::size_t perf_digits = 40;
  if (a.size() > b.size()) std::swap(a, b);
  if (a.empty() || !b.starts_with(a)) return false;
  return a.size() == perf_digits || b.find_first_not_of('0', a.size()) == std::string_view::npos;
}

std::unique_ptr<ElfFile> open_matching(const std::string& root, const std::string& path,
                                       std::string_view build_id) {
  const auto found = FoundFile::find(root, path);
  return found ? if_matching(ElfFile::open(found->open()), build_id) : nullptr;
}

std::string perf_cache_folder(std::string_view build_id) {
  const char* home = std::getenv("HOME");
  const std::string tail = build_id_path(build_id);
  return home == nullptr || tail.empty() ? std::string() : std::string(home) + "/.debug/.build-id/" + tail;
}

std::unique_ptr<ElfFile> find_recorded_binary(const std::string& path, const std::string& build_id,
                                              const std::string& symfs) {
  if (!symfs.empty()) {
    if (auto file = open_matching("", symfs + "/" + path, build_id)) return file;
  }
  if (build_id.empty()) return nullptr;
  if (auto file =
          path == "[vdso]" ? if_matching(open_own_vdso(), build_id) : open_matching("", path, build_id)) {
    return file;
  }
  std::vector<std::string> places;
  if (!symfs.empty()) places.push_back(symfs + "/" + std::string(base_name(path)));
  if (const std::string cache = perf_cache_folder(build_id); !cache.empty()) {
    places.insert(places.end(), {cache + "/elf", cache + "/vdso", cache});
  }
  for (const std::string& place : places) {
    if (auto file = open_matching("", place, build_id)) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> find_debug_file(const DebugQuery& query) {
  const std::string tail = build_id_path(query.build_id);
  std::vector<std::string> roots = query.roots;
  roots.emplace_back();
  for (const std::string& root : roots) {
    if (!tail.empty()) {
      if (auto file = open_matching(root, "/usr/lib/debug/.build-id/" + tail + ".debug", query.build_id))
        return file;
    }
    if (query.binary == nullptr) continue;
    if (auto file = follow_debug_link(query, root)) return file;
  }
  if (tail.empty()) return nullptr;
  if (const std::string cache = perf_cache_folder(query.build_id); !cache.empty()) {
    if (auto file = open_matching("", cache + "/debug", query.build_id)) return file;
  }
  return if_matching(ElfFile::open(ask_debuginfod(query.build_id)), query.build_id);
}

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary) {
  const std::string_view packed = binary.section_bytes(".gnu_debugdata");
  if (packed.empty()) return nullptr;
  const auto bytes = decompress_xz(packed, largest_mini_debug_info);
  return bytes ? ElfFile::open(memory_file(*bytes)) : nullptr;
}

std::unique_ptr<ElfFile> open_own_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number.
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return nullptr;
  // The section headers end the image.
  const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
  return ElfFile::open(memory_file({reinterpret_cast<const char*>(header), size}));
}

}  // namespace tsuite
