// The limits on what a binary may make tsuite read, and on descriptors.
#include <elf.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/linux/perf_event.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/elf_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/traces/traced.hpp"

namespace tsuite::test {
namespace {

constexpr std::uint64_t largest_table = 512U << 20U;
constexpr std::uint64_t most_debug_data = 1536U << 20U;

/// An ELF file with one section besides that of the names. Its contents are a hole, and cost nothing.
std::unique_ptr<ElfFile> elf_with(std::string_view name, std::uint64_t size) {
  constexpr std::size_t sections = 3;
  constexpr std::size_t names_offset = sizeof(Elf64_Ehdr) + sections * sizeof(Elf64_Shdr);
  constexpr std::size_t contents_offset = 4096;
  const std::string names = Packer().string("").string(name).bytes;
  Packer file;
  file.raw(ELFMAG).number(ELFCLASS64, 1).number(ELFDATA2LSB, 1).number(EV_CURRENT, 1).align(EI_NIDENT);
  file.u16(ET_DYN).u16(EM_X86_64).u32(EV_CURRENT).u64(0).u64(0).u64(sizeof(Elf64_Ehdr)).u32(0);
  file.u16(sizeof(Elf64_Ehdr)).u16(0).u16(0).u16(sizeof(Elf64_Shdr)).u16(sections).u16(1);
  const auto section = [&](std::uint32_t name_at, std::uint32_t type, Elf64_Off offset, Elf64_Xword length) {
    file.u32(name_at).u32(type).u64(0).u64(0).u64(offset).u64(length).u32(0).u32(0).u64(0).u64(0);
  };
  section(0, SHT_NULL, 0, 0);
  section(0, SHT_STRTAB, names_offset, names.size());
  section(1, SHT_PROGBITS, contents_offset, size);
  Fd fd = memory_file(file.raw(names).bytes);
  REQUIRE(ftruncate(fd.get(), static_cast<off_t>(contents_offset + size)) == 0);
  auto elf = ElfFile::open(std::move(fd));
  REQUIRE(elf != nullptr);
  REQUIRE(elf->has_section(name));
  return elf;
}

TEST_CASE("a binary's table above 512 MiB is not read", "[limits]") {
  for (const char* name : {".symtab", ".strtab", ".eh_frame", ".gnu_debugdata"}) {
    CAPTURE(name);
    CHECK(elf_with(name, 48)->section_bytes(name).size() == 48);
    const bool ignored = elf_with(name, largest_table + 1)->section_bytes(name).empty();
    CHECK(ignored);
  }
}

TEST_CASE("libdw is not given unwind tables above 512 MiB, or debug data above 1.5 GiB", "[limits]") {
  CHECK(elf_with(".eh_frame", 48)->unwind_tables_are_bounded());
  CHECK_FALSE(elf_with(".eh_frame", largest_table + 1)->unwind_tables_are_bounded());
  // Without the section, libdw reads the whole file.
  CHECK(elf_with(".text", 48)->unwind_tables_are_bounded());
  CHECK_FALSE(elf_with(".text", largest_table)->unwind_tables_are_bounded());
  CHECK(elf_with(".debug_info", most_debug_data)->debug_data_is_bounded());
  CHECK_FALSE(elf_with(".debug_info", most_debug_data + 1)->debug_data_is_bounded());
}

rlimit descriptor_limit() {
  rlimit limit{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  return limit;
}

TEST_CASE("256 CPUs under ulimit -n 1024 raise the soft limit", "[limits]") {
  constexpr std::size_t wanted = std::size_t{256} * 8;
  const rlimit usual = descriptor_limit();
  if (usual.rlim_max < 2 * wanted) return skip("the hard limit on descriptors is too low");
  const rlimit tight{1024, usual.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &tight) == 0);
  CHECK_NOTHROW(reserve_descriptors(wanted));
  CHECK(descriptor_limit().rlim_cur > wanted);
  setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_CASE("where the limit on descriptors cannot be raised, the number needed is given", "[limits]") {
  constexpr std::size_t wanted = 3'000'000'000;  // above any fs.nr_open, so that root is refused too
  try {
    reserve_descriptors(wanted);
    FAIL("the descriptors were granted");
  } catch (const Error& error) {
    CHECK(error.what() == fmt::format("this trace needs 3000000512 file descriptors, and the limit is {}",
                                      descriptor_limit().rlim_max));
    CHECK(error.hint().starts_with("raise it (ulimit -n 3000000512,"));
  }
}

}  // namespace
}  // namespace tsuite::test
