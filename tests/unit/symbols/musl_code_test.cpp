#include "common/symbols/unwind/musl_code.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include "common/symbols/unwind/x86_decoder.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

using namespace std::string_view_literals;

TEST_CASE("code that follows a call which never returns gives no rule", "[symbols]") {
  // push %rbx; call; pop %rbx; ret
  constexpr std::string_view next_function = "\x53\xe8\0\0\0\0\x5b\xc3"sv;
  CHECK(!infer_x86_rule(next_function, 0, true));
  CHECK(infer_x86_rule(next_function, 0, false).value_or(UnwindRule()).frame_address.offset == 8);
  CHECK(infer_x86_rule(next_function, 6, true).value_or(UnwindRule()).frame_address.offset == 16);
  CHECK(!infer_x86_rule("\xeb\xfe"sv, 0, false));
  CHECK(!infer_x86_rule(next_function, UINT64_MAX, false));
}

#ifdef __x86_64__
std::unique_ptr<ElfFile> open_c_library() {
  Dl_info info{};
  REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "getppid"), &info) != 0);
  return ElfFile::open(Fd(::open(info.dli_fname, O_RDONLY | O_CLOEXEC)));
}

TEST_CASE("rules that are read off the code agree with the compiler's", "[symbols]") {
  const auto library = open_c_library();
  const UnwindTables tables(open_c_library());
  const std::string_view text = library->section_bytes(".text");
  const std::uint64_t base = library->section_address(".text");
  CHECK(MuslCode::read(*library) == nullptr);
  int calls = 0;
  int same = 0;
  int different = 0;
  for (std::uint64_t at = 0; at < text.size();) {
    const auto instruction = decode_x86(text.substr(at));
    at = instruction ? at + instruction->size
                     : tables.function_at(base + at).value_or(AddressRange{0, base + at + 1}).end - base;
    if (!instruction || instruction->effect != X86Instruction::Effect::call) continue;
    const auto known = tables.rule_at(base + at - 1, *Architecture::host());
    if (!known || known->outermost) continue;
    ++calls;
    const auto inferred = infer_x86_rule(text, at, true);
    // A function with a frame pointer may leave by either register.
    if (!inferred || inferred->outermost || inferred->frame_address.base != known->frame_address.base)
      continue;
    ++(inferred->frame_address.offset == known->frame_address.offset ? same : different);
  }
  CAPTURE(calls, same, different);
  CHECK(same > calls / 2);
  CHECK(different <= calls / 1000);
}
#endif

}  // namespace
}  // namespace tsuite::test
