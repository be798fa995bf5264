#include "common/symbols/elf/probe_site.hpp"

#include <fmt/core.h>
#include <gelf.h>
#include <sys/utsname.h>

#include <cstdlib>
#include <map>
#include <set>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/frames/names.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/debug_files.hpp"

namespace tsuite {
namespace {

/// "libc" names "libc.so.6" and "libc-2.31.so".
bool is_called(std::string_view file, const std::string& name) {
  return file == name || glob_matches(name + ".so*", file) || glob_matches(name + "-[0-9]*.so", file);
}

/// Paths at which the binary may be, the likeliest first.
std::vector<std::string> candidates(const std::string& name, const std::vector<LocalTid>& processes) {
  std::vector<std::string> paths;
  std::vector<std::string> places;
  std::set<std::pair<dev_t, ino_t>> files;
  // These links lead to the very file, though it be in a container, or replaced on disk.
  for (const LocalTid pid : processes) {
    const std::string folder = fmt::format("/proc/{}/map_files/", raw(pid));
    for (const std::string& range : list_directory(folder)) {
      const std::string path(without_deleted(read_link(folder + range).value_or("")));
      if (path != name && !is_called(base_name(path), name)) continue;
      const std::optional<FoundFile> file = FoundFile::find("", folder + range);
      if (!file || !files.insert({file->status().st_dev, file->status().st_ino}).second) continue;
      paths.push_back(folder + range);
      places.push_back(fmt::format("/proc/{}/root{}", raw(pid), path));
    }
  }
  if (places.size() > 1) {
    throw UsageError(
        fmt::format("the target has {} files called {}, and a probe is on one", places.size(), name),
        fmt::format("narrow the target, or give a path such as {} or {}", places[0], places[1]));
  }
  paths.push_back(name);
  if (name.find('/') != std::string::npos) return paths;
  const char* programs = std::getenv("PATH");
  for (const std::string_view folder : split(programs != nullptr ? programs : "", ':'))
    paths.push_back(fmt::format("{}/{}", folder, name));
  utsname host{};
  uname(&host);
  for (const std::string& folder :
       {fmt::format("/usr/lib/{}-linux-gnu", host.machine), std::string("/usr/lib64"),
        std::string("/usr/lib"), std::string("/usr/local/lib")}) {
    for (const std::string& file : list_directory(folder)) {
      if (is_called(file, name)) paths.push_back(fmt::format("{}/{}", folder, file));
    }
  }
  return paths;
}

struct Function {
  std::string symbol;
  bool indirect = false;
};
using Functions = std::map<std::uint64_t, Function>;  // by address

/// The symbols with this name, either as it is or demangled. Old versions of a symbol are left out, and so
/// are a compiler's fragments and clones of a function, unless they are named in full.
Functions functions_called(const ElfFile& file, std::string_view wanted) {
  constexpr GElf_Versym hidden = 0x8000;
  Elf* elf = file.handle();
  Elf_Data* versions = nullptr;
  std::vector<std::pair<Elf_Scn*, GElf_Shdr>> tables;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type == SHT_GNU_versym) versions = elf_getdata(section, nullptr);
    if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) tables.emplace_back(section, header);
  }
  Functions exact;
  Functions demangled;
  for (const auto& [section, header] : tables) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; data != nullptr && gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      const int type = GELF_ST_TYPE(symbol.st_info);
      if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC)) continue;
      GElf_Versym version = 0;
      if (header.sh_type == SHT_DYNSYM && versions != nullptr) gelf_getversym(versions, index, &version);
      const char* text = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (text == nullptr || (version & hidden) != 0) continue;
      const std::string_view name = std::string_view(text).substr(0, std::string_view(text).find("@@"));
      const bool mangled =
          (name.starts_with("_Z") || name.starts_with("_R")) && name.find('.') == std::string_view::npos;
      if (name == wanted || (mangled && readable_name(name) == wanted))
        (name == wanted ? exact : demangled)[symbol.st_value] = {std::string(name), type == STT_GNU_IFUNC};
    }
  }
  return exact.empty() ? demangled : exact;
}

std::uint64_t address_of(const ElfFile& file, const std::string& path, const std::string& binary,
                         const std::string& function) {
  Functions found = functions_called(file, function);
  if (found.empty()) {
    if (const auto debug = find_debug_file({&file, path, file.build_id(), {}}))
      found = functions_called(*debug, function);
  }
  if (found.empty()) {
    throw UsageError(fmt::format("{} has no function called {}", binary, function),
                     "nm -C and nm -D list those that it has; one that is stripped needs its debug symbols");
  }
  if (found.size() > 1) {
    std::vector<std::string> symbols;
    for (const auto& [address, each] : found) symbols.push_back(each.symbol);
    throw UsageError(fmt::format("{} has {} functions called {}", binary, found.size(), function),
                     symbols.front() == symbols.back() ? "probe a caller whose name is its own"
                                                       : "name one by its symbol: " + join(symbols, ", "));
  }
  if (found.begin()->second.indirect) {
    throw UsageError(
        fmt::format("{} only picks an implementation at start-up, so its calls cannot be counted", function),
        "probe the implementation, by the name that tsuite cpu report shows for it");
  }
  return found.begin()->first;
}

}  // namespace

ProbeSite find_probe_site(std::string_view probe, const std::vector<LocalTid>& processes,
                          bool for_arguments) {
  probe.remove_prefix(probe.find(':') + 1);
  const std::string binary(probe.substr(0, probe.find(':')));
  const std::string function(probe.substr(binary.size() + 1));
  if (binary.empty() || function.empty() || function.ends_with("%return"))
    throw UsageError("a probe is probe:BINARY:FUNCTION, at the function's entry",
                     "such as probe:libc:malloc");
  for (const std::string& path : candidates(binary, processes)) {
    const std::optional<FoundFile> found = FoundFile::find("", path);
    const std::unique_ptr<ElfFile> file = found ? ElfFile::open(found->open()) : nullptr;
    if (!file) continue;
    const bool of_go = file->has_section(".go.buildinfo") && function.find('.') != std::string::npos;
    if (for_arguments && (of_go || gelf_getclass(file->handle()) != ELFCLASS64))
      throw UsageError("Go and 32-bit code pass arguments in their own ways", "leave out --sum-arg");
    const std::uint64_t address = address_of(*file, path, binary, function);
    for (const LoadLayout::Segment& segment : file->layout().segments) {
      if (segment.executable && address - segment.address < segment.size)
        return {found->open(), address - segment.address + segment.file_offset};
    }
    throw Error(fmt::format("{} lies outside the code of {}", function, binary),
                "name the binary, not its debug file");
  }
  throw UsageError(fmt::format("there is no program or library called {}", binary), "give its path");
}

}  // namespace tsuite
