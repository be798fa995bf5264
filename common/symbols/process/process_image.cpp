#include "common/symbols/process/process_image.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/process/jit_dump.hpp"
#include "common/symbols/runtimes/live_process.hpp"
#include "common/symbols/runtimes/node/js_names.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {
namespace {

constexpr Nanos shortest_reload_period = 50_ms;
constexpr std::int64_t reload_rest = 100;  // times as long as the last load took

std::vector<Mapping> read_maps(LocalTid id) {
  return parse_maps(read_file(fmt::format("/proc/{}/maps", raw(id))).value_or(""));
}

constexpr std::size_t fewest_between_sweeps = 4096;
constexpr std::size_t most_runtime_doubts = 16;
constexpr std::size_t most_unexamined = 1024;

/// A server's workers all have the same ones.
void add_doubts(Runtime& runtime, std::vector<Warning>& doubts) {
  for (Warning& warning : runtime.doubts()) {
    const auto same = std::ranges::find(doubts, warning.message, &Warning::message);
    if (same != doubts.end()) {
      same->count += warning.count;
    } else if (doubts.size() < most_runtime_doubts) {
      doubts.push_back(std::move(warning));
    }
  }
}

}  // namespace

ProcessImage::ProcessImage(LocalTid pid, Machine& machine)
    : pid_(pid),
      machine_(machine),
      space_(std::make_shared<AddressSpace>()),
      outer_frames_(std::make_shared<OuterFrames>()) {}

ProcessImage::ProcessImage(LocalTid pid, const ProcessImage& parent)
    : pid_(pid),
      machine_(parent.machine_),
      space_(parent.space_),
      outer_frames_(parent.outer_frames_),
      unexamined_(parent.unexamined_) {
  if (parent.runtime_) unexamined_.push_back(parent.runtime_process_->code().mapping.start);
}

ProcessImage::~ProcessImage() {
  if (!runtime_) return;
  add_doubts(*runtime_, machine_.runtime_doubts);
  machine_.with_runtimes.erase(this);
}

std::vector<Warning> ProcessImage::Machine::all_runtime_doubts() const {
  std::vector<Warning> all = runtime_doubts;
  for (const ProcessImage* process : with_runtimes) add_doubts(*process->runtime_, all);
  return all;
}

Runtime* ProcessImage::seek_runtime() {
  for (const std::uint64_t start : std::exchange(unexamined_, {})) {
    const Region* code = space_->find(start);
    if (runtime_ || code == nullptr || !code->binary) continue;
    auto process = std::make_unique<LiveProcess>(pid_, *code, machine_.catalog);
    runtime_ = find_runtime(*process);
    if (!runtime_) continue;
    runtime_process_ = std::move(process);
    machine_.with_runtimes.insert(this);
  }
  return runtime_.get();
}

void ProcessImage::map(Mapping mapping, LocalTid user) {
  mapping.path.resize(without_deleted(mapping.path).size());
  // For memory without a file, perf gives the address here.
  if (mapping.path == "[vdso]") mapping.file_offset = 0;
  auto binary = mapping.executable ? machine_.binaries.binary_of(user, mapping) : nullptr;
  if (mapping.executable && !binary) jit_map();
  if (mapping.executable && !jit_dump_)
    jit_dump_ = JitDump::open(mapping, machine_.live ? std::optional(user) : std::nullopt, machine_.symfs);
  if (binary && machine_.live && !runtime_ && unexamined_.size() < most_unexamined)
    unexamined_.push_back(mapping.start);
  if (space_.use_count() > 1) space_ = std::make_shared<AddressSpace>(*space_);
  space_->map({std::move(mapping), std::move(binary)});
}

void ProcessImage::load(LocalTid tid) {
  const Nanos start = monotonic_now();
  LocalTid user = pid_;
  std::vector<Mapping> mappings = read_maps(user);
  if (mappings.empty() && tid != pid_) mappings = read_maps(user = tid);
  for (Mapping& mapping : mappings) {
    // /proc is ahead of the trace, so it must not replace what the trace has told.
    const Region* first = space_->find(mapping.start);
    const Region* last = space_->find(mapping.start + mapping.length - 1);
    const bool has_code = (first != nullptr && first->binary) || (last != nullptr && last->binary);
    if (!has_code && (first == nullptr || last == nullptr)) map(std::move(mapping), user);
  }
  const Nanos end = monotonic_now();
  next_load_ = end + std::min(1_s, std::max(shortest_reload_period, (end - start) * reload_rest));
}

void ProcessImage::expect_mapped(std::uint64_t address, LocalTid tid) {
  if (machine_.live && space_->find(address) == nullptr && monotonic_now() >= next_load_) load(tid);
}

JitMap& ProcessImage::jit_map() {
  if (!jit_map_) jit_map_ = machine_.live ? JitMap(pid_) : JitMap(pid_, machine_.symfs);
  return *jit_map_;
}

CodeSite ProcessImage::jit_site(std::uint64_t address, bool return_address) {
  Frame frame{.address = address, .module = machine_.catalog.intern("[jit]"), .space = Frame::Space::jit};
  const bool refused_before = jit_map().refused();
  const std::uint64_t inside = address - (return_address ? 1 : 0);
  std::optional<Symbol> symbol = jit_map().find(inside);
  if (!symbol && jit_dump_) symbol = jit_dump_->find(inside);
  if (const auto script = symbol ? node::js_frame_of_label(machine_.catalog, symbol->name) : std::nullopt) {
    frame = *script;
  } else if (symbol) {
    frame.function = machine_.catalog.intern(symbol->name);
    frame.offset = static_cast<std::uint32_t>(address - symbol->start);
  }
  if (jit_map().refused() && !refused_before) ++machine_.refused_jit_maps;
  return {.frame = machine_.catalog.intern(frame)};
}

std::optional<CodeSite> ProcessImage::site(std::uint64_t address, bool return_address,
                                           const Architecture* architecture) {
  const Region* region = space_->find(address - (return_address ? 1 : 0));
  if (region == nullptr || !region->mapping.executable) return std::nullopt;
  if (!region->binary) return jit_site(address, return_address);
  return region->binary->site(region->file_offset(address), return_address, architecture);
}

bool ProcessImage::is_code(std::uint64_t address) const {
  const Region* region = space_->find(address);
  return region != nullptr && region->mapping.executable;
}

std::optional<AddressRange> ProcessImage::function_at(std::uint64_t address) const {
  const Region* region = space_->find(address);
  if (region == nullptr || !region->binary) return std::nullopt;
  const std::uint64_t offset = region->file_offset(address);
  const auto range = region->binary->function_at(offset);
  if (!range) return std::nullopt;
  return AddressRange{range->begin - offset + address, range->end - offset + address};
}

std::optional<ProcessImage::Variable> ProcessImage::variable_at(std::uint64_t address) const {
  const Region* code = space_->binary_below(address);
  if (code == nullptr) return std::nullopt;
  // The end of .bss is anonymous memory, so it is the code that tells where the binary was loaded.
  const std::optional<std::uint64_t> bias = code->load_bias();
  if (!bias || !code->binary->layout().contains(address - *bias)) return std::nullopt;
  return Variable{code->binary->variable_at(address - *bias), code->mapping.path};
}

std::string_view ProcessImage::name_of(const Region& region) {
  const std::string& path = region.mapping.path;
  if (!path.empty() && path != "//anon") return path;
  // The kernel reports the heap's first mapping before it knows it for the heap.
  if (!heap_start_ && machine_.live) heap_start_ = read_stat_field(pid_, StatField::heap_start);
  return region.mapping.start == heap_start_.value_or(0) ? "[heap]" : "[anon]";
}

ProcessTable::ProcessTable(bool live, const std::string& symfs, Catalog& catalog)
    : machine_{live, symfs, catalog, BinaryCache(live, symfs, catalog)},
      until_sweep_(fewest_between_sweeps) {}

Runtime* ProcessTable::runtime_of(LocalTid pid) const {
  const auto known = processes_.find(pid);
  return known == processes_.end() ? nullptr : known->second.image->known_runtime();
}

ProcessImage& ProcessTable::find(LocalTid pid, LocalTid tid) {
  if (const auto known = processes_.find(pid); known != processes_.end()) return *known->second.image;
  ProcessImage& image = add(std::make_unique<ProcessImage>(pid, machine_));
  if (machine_.live && raw(pid) > 0) image.load(tid);
  return image;
}

void ProcessTable::fork(LocalTid parent, LocalTid child) {
  if (parent != child) add(std::make_unique<ProcessImage>(child, find(parent, parent)));
}

void ProcessTable::exec(LocalTid pid) { add(std::make_unique<ProcessImage>(pid, machine_)); }

ProcessImage& ProcessTable::add(std::unique_ptr<ProcessImage> image) {
  if (machine_.live && --until_sweep_ == 0) sweep();
  Entry& entry = processes_[image->pid()];
  entry = {std::move(image)};
  return *entry.image;
}

/// Exits can be lost, and a sample can follow one. A process that has just gone may still have samples on
/// their way, so it is dropped only at the second look.
void ProcessTable::sweep() {
  erase_where(processes_, [](LocalTid pid, auto& process) {
    const bool gone = !path_exists("/proc/" + std::to_string(raw(pid)));
    return std::exchange(process.gone, gone) && gone;
  });
  until_sweep_ = std::max(fewest_between_sweeps, processes_.size() / 2);
}

}  // namespace tsuite
