#include "oncpu/profile/annotation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "oncpu/profile/hot_spots.hpp"
#include "oncpu/profile/program_text.hpp"

namespace tsuite::oncpu {
namespace {

using FrameTallies = std::map<FrameId, SampleSum>;

/// Whether `name` is the function's, leaving aside its scope, return type, parameters and suffix.
bool is_short_for(std::string_view name, std::string_view function) {
  for (std::size_t at = function.find(name); at != std::string_view::npos; at = function.find(name, at + 1)) {
    const std::string_view before = function.substr(0, at);
    const std::string_view after = function.substr(at + name.size());
    const bool starts =
        before.empty() || before.ends_with("::") || before.ends_with(' ') || before.ends_with('.');
    const bool ends = after.empty() || after.find_first_of("(<.@") == 0;
    const auto open = [&](char left, char right) {
      return std::count(before.begin(), before.end(), left) > std::count(before.begin(), before.end(), right);
    };
    if (starts && ends && !open('(', ')') && !open('<', '>')) return true;
  }
  return false;
}

std::vector<HotSpot> find_functions(const Samples& samples, const std::string& name) {
  std::vector<HotSpot> sampled = hot_spots(samples);
  std::erase_if(sampled, [](const HotSpot& row) { return row.self.samples == 0; });
  std::vector<HotSpot> exact;
  std::vector<HotSpot> alike;
  std::vector<std::string> hottest;
  for (const HotSpot& row : sampled) {
    const std::string& function = row.function.name;
    if (function == name) exact.push_back(row);
    if (is_short_for(name, function) || glob_matches(name, function)) alike.push_back(row);
    if (hottest.size() < 3) hottest.push_back(function);
  }
  if (!exact.empty()) return exact;
  if (!alike.empty()) return alike;
  throw Error(fmt::format("no sample was taken in a function called '{}'", name),
              hottest.empty()
                  ? ""
                  : "an inlined function counts in its caller; the hottest are " + join(hottest, ", "));
}

std::optional<std::string> line_of(std::string_view source, std::uint32_t number) {
  for (std::uint32_t line = 1; line < number && !source.empty(); ++line) {
    source.remove_prefix(std::min(source.find('\n'), source.size() - 1) + 1);
  }
  if (number == 0 || source.empty()) return std::nullopt;
  std::string text(trim(source.substr(0, source.find('\n'))));
  std::replace(text.begin(), text.end(), '\t', ' ');
  return text;
}

class Annotator {
 public:
  Annotator(const Samples& samples, SourceLines& sources, const HotSpot& function, const FrameTallies& frames)
      : samples_(samples), sources_(sources), frames_(frames), result_{function.function, function.self} {}

  Annotation finish() && {
    const std::optional<CodeLocation> code = sources_.locate(frames_.begin()->first);
    if (code) add_lines(code->path);
    add_instructions(code);
    if (!code) {
      result_.obstacles.emplace_back(
          result_.function.kernel ? "kernel functions are annotated by offset only"
                                  : "the binary that ran is not at hand: name its folder with --symfs");
    } else if (result_.lines.empty()) {
      result_.obstacles.emplace_back(
          "there are no source lines: build with -g, or install the debug symbols");
    }
    return std::move(result_);
  }

 private:
  Amount part(const SampleSum& counts) const {
    Amount amount = samples_.amount(counts);
    amount.share = static_cast<double>(counts.events) /
                   static_cast<double>(std::max<std::uint64_t>(result_.self.events, 1));
    return amount;
  }

  void add_lines(const std::string& binary) {
    std::map<std::tuple<std::uint32_t, bool, std::string, std::uint32_t>, std::pair<SourceLine, SampleSum>>
        lines;
    bool any = false;
    for (const auto& [frame, counts] : frames_) {
      const std::vector<SourceLine>& chain = sources_.lines(frame, true);
      const SourceLine inner = chain.empty() ? SourceLine{} : chain.back();
      auto& entry = lines[{chain.empty() ? 0 : chain.front().line, chain.size() > 1, inner.file, inner.line}];
      entry.first = inner;
      entry.second += counts;
      any = any || inner.line != 0;
    }
    if (!any) return;
    std::map<std::string, std::string> files;
    for (const auto& [key, entry] : lines) {
      const auto& [place, counts] = entry;
      if (files.count(place.file) == 0) files[place.file] = read_source(place.file, binary);
      const auto inlined_at = std::get<1>(key) ? std::optional(std::get<0>(key)) : std::nullopt;
      result_.lines.push_back({place, inlined_at, line_of(files[place.file], place.line), part(counts)});
    }
  }

  void add_instructions(const std::optional<CodeLocation>& code) {
    std::map<std::uint64_t, AnnotatedInstruction> by_offset;
    std::map<std::uint64_t, SampleSum> tallies;
    for (const auto& [frame, counts] : frames_) {
      const std::uint32_t offset = samples_.catalog->frame(frame).offset;
      tallies[offset] += counts;
      if (const auto& chain = sources_.lines(frame, true); !chain.empty())
        by_offset[offset].place = chain.back();
      by_offset.try_emplace(offset);
    }
    for (Instruction& instruction : instructions_of(code)) {
      by_offset[instruction.address - code->function_begin].text = std::move(instruction.text);
    }
    for (auto& [offset, instruction] : by_offset) {
      instruction.offset = offset;
      instruction.self = part(tallies[offset]);
      result_.instructions.push_back(std::move(instruction));
    }
  }

  std::vector<Instruction> instructions_of(const std::optional<CodeLocation>& code) {
    if (!code || code->function_end == 0) return {};
    try {
      return disassemble(*code);
    } catch (const Error& error) {
      result_.obstacles.push_back(error.what() + (error.hint().empty() ? "" : ": " + error.hint()));
      return {};
    }
  }

  const Samples& samples_;
  SourceLines& sources_;
  const FrameTallies& frames_;
  Annotation result_;
};

}  // namespace

std::vector<Annotation> annotate(const Samples& samples, const std::string& name, SourceLines& sources) {
  // Two static functions may share a name and a module, so each start address is annotated apart.
  FunctionTable functions(*samples.catalog);
  std::map<FunctionTable::Index, std::map<std::pair<std::uint64_t, std::string_view>, FrameTallies>> bodies;
  for (const SampledStack& sampled : samples.stacks) {
    const FrameId leaf = leaf_of(*samples.catalog, sampled.stack);
    const Frame& frame = samples.catalog->frame(leaf);
    const std::pair body(frame.address - frame.offset, samples.catalog->name(frame.build_id));
    bodies[functions.index_of(leaf)][body][leaf] += sampled.counts;
  }
  std::vector<Annotation> annotations;
  for (HotSpot function : find_functions(samples, name)) {
    for (const auto& [start, frames] : bodies[functions.index_of(function.function)]) {
      SampleSum total;
      for (const auto& [frame, counts] : frames) total += counts;
      function.self = samples.amount(total);
      annotations.push_back(Annotator(samples, sources, function, frames).finish());
    }
  }
  return annotations;
}

}  // namespace tsuite::oncpu
