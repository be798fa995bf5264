#include "common/symbols/kernel/kernel_frames.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/names.hpp"
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/debug_files.hpp"

namespace tsuite {
namespace {

constexpr std::size_t largest_kallsyms = 256U << 20U;
constexpr std::string_view kernel_module = "[kernel]";

std::string read_given(const std::string& path) {
  const std::string hint = "--kallsyms takes a copy of /proc/kallsyms, made as root on the recording machine";
  auto text = read_file(path);
  if (!text) throw errno_error("cannot read " + path, hint);
  if (text->starts_with("\xfd"
                        "7zXZ"))
    text = decompress_xz(*text, largest_kallsyms);
  if (!text || Kallsyms(*text).empty()) throw Error(path + " holds no kernel addresses", hint);
  return *text;
}

Kallsyms read_kallsyms(const std::string& path) { return Kallsyms(read_file(path).value_or("")); }

std::string running_release() {
  utsname names{};
  return uname(&names) == 0 ? names.release : "";
}

}  // namespace

KernelFrames::KernelFrames(bool live, const std::string& kallsyms_path, Catalog& catalog)
    : live_(live), catalog_(catalog), given_(kallsyms_path.empty() ? "" : read_given(kallsyms_path)) {}

void KernelFrames::set_carried_symbols(std::string text) {
  carried_ = std::move(text);
  forget();
}

void KernelFrames::set_recorded_kernel(const RecordedKernel& kernel) {
  recorded_ = kernel;
  forget();
}

void KernelFrames::forget() {
  symbols_.reset();
  leaves_.clear();
  returns_.clear();
}

/// Symbols on this machine that fit a recording. An address alone proves nothing, as without address
/// randomisation all kernels start at the same one.
Kallsyms KernelFrames::load_local() const {
  if (recorded_.reference_address == 0) return {};
  Kallsyms found;
  if (recorded_.build_id.empty()) {
    if (recorded_.release == running_release()) found = read_kallsyms("/proc/kallsyms");
    return found.address_of(recorded_.reference_symbol) == recorded_.reference_address ? found : Kallsyms();
  }
  if (same_build_id(build_id_in_notes(read_file("/sys/kernel/notes").value_or("")), recorded_.build_id)) {
    found = read_kallsyms("/proc/kallsyms");
  }
  if (const std::string cache = perf_cache_folder(recorded_.build_id); found.empty() && !cache.empty()) {
    if (FoundFile::find("", cache + "/kallsyms")) found = read_kallsyms(cache + "/kallsyms");
  }
  return found.address_of(recorded_.reference_symbol) ? found : Kallsyms();
}

Kallsyms KernelFrames::load() const {
  Kallsyms found(given_.empty() ? carried_ : given_);
  if (found.empty()) found = live_ ? read_kallsyms("/proc/kallsyms") : load_local();
  if (recorded_.reference_address != 0) {
    const auto reference = found.address_of(recorded_.reference_symbol);
    if (reference) found.relocate(recorded_.reference_address - *reference);
  }
  return found;
}

const Kallsyms& KernelFrames::symbols() {
  if (!symbols_) symbols_ = load();
  return *symbols_;
}

KernelFrames::Site KernelFrames::site(std::uint64_t address, bool return_address) {
  auto& known = return_address ? returns_ : leaves_;
  if (const auto found = known.find(address); found != known.end()) return found->second;
  Frame frame{.address = address, .module = catalog_.intern(kernel_module), .space = Frame::Space::kernel};
  Site site;
  // A call may be the last instruction of its function.
  if (const auto symbol = symbols().find(address - (return_address ? 1 : 0)); symbol && symbol->code) {
    frame.function = catalog_.intern(symbol->name.starts_with("_R") ? readable_name(symbol->name)
                                                                    : std::string(symbol->name));
    frame.offset = static_cast<std::uint32_t>(address - symbol->start);
    if (!symbol->module.empty()) frame.module = catalog_.intern(symbol->module);
    site.tracer = is_tracer_function(symbol->name);
    site.interrupt_entry = is_interrupt_entry(symbol->name);
  }
  site.frame = catalog_.intern(frame);
  known.emplace(address, site);
  return site;
}

FrameId KernelFrames::frame_of_line(std::string_view line) {
  const auto words = split(line, ' ');
  const std::size_t plus = words.size() < 2 ? std::string_view::npos : words[1].find("+0x");
  if (plus == std::string_view::npos) return FrameId::none;
  const std::string_view offset = words[1].substr(plus + 3);
  return catalog_.intern(
      Frame{.function = catalog_.intern(words[1].substr(0, plus)),
            .offset = parse_integer<std::uint32_t>(offset.substr(0, offset.find('/')), 16).value_or(0),
            .module = catalog_.intern(words.size() > 2 ? words[2] : kernel_module),
            .space = Frame::Space::kernel});
}

NameId KernelFrames::data_symbol(std::uint64_t address) {
  const auto symbol = symbols().find(address);
  if (!symbol || symbol->code) return NameId::none;
  return catalog_.intern(with_offset(symbol->name, address - symbol->start));
}

std::vector<Warning> KernelFrames::doubts() const {
  if (!symbols_ || !symbols_->empty()) return {};
  return {live_ ? doubt("no_kernel_symbols:live") : doubt("no_kernel_symbols:file")};
}

}  // namespace tsuite
