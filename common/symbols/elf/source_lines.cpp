#include "common/symbols/elf/source_lines.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "common/symbols/elf/binary.hpp"
#include "common/symbols/elf/debug_files.hpp"
#include "common/symbols/elf/line_table.hpp"

namespace tsuite {
namespace {

struct Code {
  std::unique_ptr<ElfFile> file;  // stays open, so that what was verified is what gets disassembled
  LoadLayout layout;
  BinarySymbols symbols;
};

struct Lines {
  LoadLayout layout;
  std::unique_ptr<LineTable> table;
};

using ModuleKey = std::pair<NameId, NameId>;

}  // namespace

struct SourceLines::State {
  const Catalog& catalog;
  std::string symfs;
  std::map<ModuleKey, Code> code;
  std::map<ModuleKey, Lines> tables;
  std::map<std::pair<FrameId, bool>, std::vector<SourceLine>> answers;

  std::unique_ptr<ElfFile> open_binary(const Frame& frame) const {
    if (frame.space != Frame::Space::user || frame.module == NameId::none) return nullptr;
    return find_recorded_binary(std::string(catalog.name(frame.module)),
                                std::string(catalog.name(frame.build_id)), symfs);
  }

  std::unique_ptr<ElfFile> open_debug_file(const Frame& frame, const ElfFile& binary) const {
    DebugQuery query{&binary, std::string(catalog.name(frame.module)), binary.build_id()};
    if (!symfs.empty()) query.roots.push_back(symfs);
    return find_debug_file(query);
  }

  Lines load_lines(const Frame& frame) const {
    auto file = open_binary(frame);
    if (!file) return {};
    LoadLayout layout = file->layout();
    if (!file->has_section(".debug_info") && !file->has_section(".zdebug_info"))
      file = open_debug_file(frame, *file);
    return {std::move(layout), std::make_unique<LineTable>(std::move(file), symfs)};
  }

  Code load_code(const Frame& frame) const {
    Code loaded{open_binary(frame)};
    if (!loaded.file) return loaded;
    const ElfFile& file = *loaded.file;
    loaded.layout = file.layout();
    loaded.symbols.read(file, file.has_section(".symtab") ? nullptr : open_debug_file(frame, file).get());
    return loaded;
  }
};

SourceLines::SourceLines(const Catalog& catalog, std::string symfs)
    : state_(new State{catalog, std::move(symfs)}) {}

SourceLines::~SourceLines() = default;

const std::vector<SourceLine>& SourceLines::lines(FrameId frame, bool leaf) {
  const auto [answer, is_new] = state_->answers.try_emplace({frame, leaf});
  const Frame& found = state_->catalog.frame(frame);
  if (is_new && found.file != NameId::none) {
    answer->second = {
        {state_->catalog.label(frame), std::string(state_->catalog.name(found.file)), found.line}};
  }
  if (!is_new || found.file != NameId::none || found.space != Frame::Space::user) return answer->second;
  const auto [entry, added] = state_->tables.try_emplace({found.module, found.build_id});
  Lines& module = entry->second;
  if (added) module = state_->load_lines(found);
  if (const auto address = module.layout.code_address(found.address)) {
    answer->second = module.table->lines_at(*address - (leaf ? 0 : 1), state_->catalog.label(frame));
  }
  return answer->second;
}

std::optional<CodeLocation> SourceLines::locate(FrameId frame) {
  const Frame& found = state_->catalog.frame(frame);
  if (found.space != Frame::Space::user) return std::nullopt;
  const auto [entry, added] = state_->code.try_emplace({found.module, found.build_id});
  Code& code = entry->second;
  if (added) code = state_->load_code(found);
  const auto address = code.layout.code_address(found.address);
  if (!address) return std::nullopt;
  CodeLocation location{fmt::format("/proc/{}/fd/{}", getpid(), code.file->descriptor()), *address};
  // A return address may lie just past its function.
  if (const auto symbol = code.symbols.functions.find(*address - found.offset)) {
    location.function_begin = symbol->start;
    location.function_end = symbol->start + symbol->size;
  }
  return location;
}

LineFinder line_finder(const Catalog& catalog, std::string symfs) {
  return [source = std::make_shared<SourceLines>(catalog, std::move(symfs))](FrameId frame, bool leaf) {
    return std::span(source->lines(frame, leaf));
  };
}

}  // namespace tsuite
