#include "common/symbols/elf/elf_file.hpp"

#include <gelf.h>

#include <algorithm>
#include <cstring>

#include "common/base/text.hpp"
#include "common/base/value_in.hpp"
#include "common/linux/untrusted_file.hpp"

namespace tsuite {
namespace {

// A sparse or compressed file can claim any size at no cost to its owner.
constexpr std::uint64_t largest_section = 512U << 20U;
constexpr std::uint64_t most_debug_data = 1536U << 20U;
constexpr std::uint64_t largest_notes = 64U << 10U;
constexpr std::size_t most_segments = 256;
/// Each variable gets a copy of its name, though millions may share one in the file.
constexpr std::size_t most_variable_name_bytes = 128U << 20U;

GElf_Shdr header_of(Elf_Scn* section) {
  GElf_Shdr header{};
  return section != nullptr && gelf_getshdr(section, &header) != nullptr ? header : GElf_Shdr{};
}

Elf_Data* data_of(Elf_Scn* section) {
  const GElf_Shdr header = header_of(section);
  if (header.sh_size == 0 || header.sh_size > largest_section) return nullptr;
  Elf_Data* data = (header.sh_flags & SHF_COMPRESSED) != 0 ? nullptr : elf_getdata(section, nullptr);
  return data != nullptr && data->d_buf != nullptr ? data : nullptr;
}

std::string_view bytes_of(Elf_Scn* section) {
  const Elf_Data* data = data_of(section);
  return data == nullptr ? std::string_view()
                         : std::string_view(static_cast<char*>(data->d_buf), data->d_size);
}

std::vector<GElf_Phdr> program_headers(Elf* elf) {
  GElf_Ehdr header{};
  if (gelf_getehdr(elf, &header) == nullptr || header.e_phnum > most_segments) return {};
  std::vector<GElf_Phdr> found;
  for (int index = 0; index < header.e_phnum; ++index) {
    GElf_Phdr segment{};
    if (gelf_getphdr(elf, index, &segment) != nullptr) found.push_back(segment);
  }
  return found;
}

/// libelf allocates for every section at once, and only object files have more than the header can count.
template <typename Header>
bool counts_its_sections(std::string_view bytes) {
  Header header{};
  if (bytes.size() < sizeof header) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header.e_shnum != 0 || header.e_shoff == 0;
}

}  // namespace

std::optional<std::uint64_t> LoadLayout::code_address(std::uint64_t file_offset) const {
  for (const Segment& segment : segments) {
    const std::uint64_t inside = file_offset - segment.file_offset;
    if (segment.executable && inside <= segment.size) return segment.address + inside;
  }
  return std::nullopt;
}

bool LoadLayout::contains(std::uint64_t address) const {
  return std::any_of(segments.begin(), segments.end(),
                     [&](const Segment& segment) { return address - segment.address < segment.size; });
}

std::unique_ptr<ElfFile> ElfFile::open(Fd fd) {
  if (!fd || elf_version(EV_CURRENT) == EV_NONE) return nullptr;
  const std::string start = read_at(fd.get(), 0, sizeof(Elf64_Ehdr));
  if (!start.starts_with(ELFMAG) || start.size() <= EI_CLASS) return nullptr;
  const bool wide = start[EI_CLASS] == ELFCLASS64;
  if (!(wide ? counts_its_sections<Elf64_Ehdr>(start) : counts_its_sections<Elf32_Ehdr>(start)))
    return nullptr;
  Elf* elf = elf_begin(fd.get(), ELF_C_READ, nullptr);
  if (elf == nullptr) return nullptr;
  std::unique_ptr<ElfFile> file(new ElfFile(std::move(fd), elf));
  return elf_kind(elf) == ELF_K_ELF ? std::move(file) : nullptr;
}

ElfFile::ElfFile(Fd fd, Elf* elf) : fd_(std::move(fd)), elf_(elf) {
  std::size_t names_index = 0;
  if (elf_getshdrstrndx(elf_, &names_index) != 0) return;
  const std::string_view names = bytes_of(elf_getscn(elf_, names_index));
  for (Elf_Scn* section = elf_nextscn(elf_, nullptr); section != nullptr;
       section = elf_nextscn(elf_, section)) {
    const GElf_Shdr header = header_of(section);
    if (header.sh_type == SHT_NOBITS || header.sh_name >= names.size()) continue;
    sections_.emplace_back(text_in(names, header.sh_name, 64), section);
  }
}

ElfFile::~ElfFile() { elf_end(elf_); }

void ElfFile::detach() {
  elf_cntl(elf_, ELF_C_FDDONE);
  fd_.close();
}

Elf_Scn* ElfFile::find_section(std::string_view name) const {
  for (const auto& [candidate, section] : sections_) {
    if (candidate == name) return section;
  }
  return nullptr;
}

std::string_view ElfFile::section_bytes(std::string_view name) const { return bytes_of(find_section(name)); }

std::uint64_t ElfFile::section_address(std::string_view name) const {
  return header_of(find_section(name)).sh_addr;
}

std::string ElfFile::build_id() const {
  std::string id = build_id_in_notes(section_bytes(".note.gnu.build-id"));
  for (const GElf_Phdr& segment : program_headers(elf_)) {
    if (!id.empty() || segment.p_type != PT_NOTE) continue;
    id = build_id_in_notes(read_at(fd_.get(), segment.p_offset, std::min(segment.p_filesz, largest_notes)));
  }
  return id;
}

LoadLayout ElfFile::layout() const {
  LoadLayout layout;
  for (const GElf_Phdr& segment : program_headers(elf_)) {
    if (segment.p_type != PT_LOAD) continue;
    layout.segments.push_back(
        {segment.p_offset, segment.p_vaddr, segment.p_memsz, (segment.p_flags & PF_X) != 0});
  }
  if (GElf_Ehdr header{}; gelf_getehdr(elf_, &header) != nullptr) layout.entry_point = header.e_entry;
  return layout;
}

bool ElfFile::unwind_tables_are_bounded() const {
  if (section_bytes(".eh_frame").empty()) {
    // Then libdw goes by the program headers, and reads the whole file.
    struct stat status {};
    return fstat(fd_.get(), &status) == 0 && static_cast<std::uint64_t>(status.st_size) <= largest_section;
  }
  return std::all_of(sections_.begin(), sections_.end(), [](const auto& section) {
    return !section.first.starts_with(".eh_frame") || header_of(section.second).sh_size <= largest_section;
  });
}

bool ElfFile::debug_strings_end() const {
  return std::ranges::all_of(sections_, [](const auto& section) {
    const std::string_view name = section.first;
    if (name.find("debug") == name.npos || !(name.ends_with("_str") || name.ends_with("_str.dwo")))
      return true;
    const Elf_Data* data = elf_getdata(section.second, nullptr);
    return data == nullptr || data->d_buf == nullptr || data->d_size == 0 ||
           static_cast<const char*>(data->d_buf)[data->d_size - 1] == '\0';
  });
}

bool ElfFile::debug_data_is_bounded() const {
  std::uint64_t total = 0;
  for (const auto& [name, section] : sections_) {
    if (name.find("debug") == std::string_view::npos) continue;
    const GElf_Shdr header = header_of(section);
    std::uint64_t size = header.sh_size;
    if (size > most_debug_data) return false;
    if (GElf_Chdr packed{};
        (header.sh_flags & SHF_COMPRESSED) != 0 && gelf_getchdr(section, &packed) != nullptr) {
      size = packed.ch_size;
    } else if (name.starts_with(".zdebug")) {
      // "ZLIB", then the size with its top byte first.
      size = 0;
      for (const char byte : read_at(fd_.get(), header.sh_offset + 4, 8)) {
        size = size << 8U | static_cast<unsigned char>(byte);
      }
    }
    total += std::min(size, most_debug_data + 1);
  }
  return !sections_.empty() && total <= most_debug_data;
}

void ElfFile::read_symbols(SymbolTable& functions, SymbolTable& variables) const {
  Elf_Scn* section = find_section(has_section(".symtab") ? ".symtab" : ".dynsym");
  Elf_Data* data = data_of(section);
  if (data == nullptr) return;
  const std::string_view names = bytes_of(elf_getscn(elf_, header_of(section).sh_link));
  const std::size_t base = functions.add_names(names);
  GElf_Ehdr header{};
  gelf_getehdr(elf_, &header);
  // On 32-bit Arm the lowest bit of a function's address marks Thumb code.
  const std::uint64_t address_bits = header.e_machine == EM_ARM ? ~1ULL : ~0ULL;
  GElf_Sym symbol{};
  std::size_t copied = 0;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || symbol.st_name >= names.size())
      continue;
    const int type = GELF_ST_TYPE(symbol.st_info);
    const bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
    if (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol.st_size != 0)) {
      functions.add(symbol.st_value & address_bits, symbol.st_size, base + symbol.st_name, local);
    } else if (type == STT_OBJECT && symbol.st_size != 0 && copied < most_variable_name_bytes) {
      copied = variables.add_names(text_in(names, symbol.st_name, 256));
      variables.add(symbol.st_value, symbol.st_size, copied, local);
    }
  }
}

std::string build_id_in_notes(std::string_view notes) {
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  Elf64_Nhdr note{};
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t content = sizeof note + padded(note.n_namesz);
    if (content + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && notes.substr(sizeof note, 3) == "GNU") {
      return to_hex(notes.substr(content, std::min(note.n_descsz, 64U)));
    }
    notes.remove_prefix(std::min(notes.size(), content + padded(note.n_descsz)));
  }
  return {};
}

}  // namespace tsuite
