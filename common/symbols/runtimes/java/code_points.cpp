#include "common/symbols/runtimes/java/code_points.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/frames/java_names.hpp"

namespace tsuite::java {
namespace {

constexpr std::uint64_t longest_prologue = 96;
constexpr std::size_t longest_epilogue = 16;
constexpr std::size_t longest_call = 8;
constexpr std::uint64_t most_records = 1U << 20U;
constexpr std::uint64_t most_records_without_scope = 8;
constexpr int deepest_inlining = 128;
constexpr std::size_t longest_scope = 15;  // as far as it is read: three packed numbers
constexpr std::size_t most_stub_names = 256;

bool follows_call(std::string_view before) {
  return ends_with_call(before.substr(before.size() - std::min(before.size(), longest_call)));
}

}  // namespace

CodePoints::CodePoints(Vm& vm, CodeCache& code, Methods& methods)
    : vm_(vm),
      code_(code),
      methods_(methods),
      record_size_(std::max<std::uint64_t>(vm.need_size("PcDesc"), 1)),
      record_pc_(vm.need("PcDesc::_pc_offset")),
      record_scope_(vm.need("PcDesc::_scope_decode_offset")) {}

const CodePoint& CodePoints::at(Blob& blob, std::uint64_t pc, bool interrupted) {
  const std::uint64_t key = 2 * pc + (interrupted ? 1 : 0);
  if (const auto known = blob.points.find(key); known != blob.points.end()) return known->second;
  CodePoint point =
      blob.kind == Blob::Kind::method ? in_method(blob, pc, interrupted) : in_stub(blob, pc, interrupted);
  code_.charge(point);
  return blob.points[key] = std::move(point);
}

FrameId CodePoints::stub_frame(std::string_view name) {
  // "StubRoutines (2)" is one of several parts.
  std::string kept(name.substr(0, name.find(" (")));
  if (stub_frames_.size() >= most_stub_names && !stub_frames_.contains(kept)) kept = "stub";
  Catalog& catalog = vm_.process().catalog();
  FrameId& frame = stub_frames_[kept];
  if (frame == FrameId::none) {
    frame = catalog.intern(Frame{.function = catalog.intern('[' + kept + ']'),
                                 .module = catalog.intern(jvm_module),
                                 .space = Frame::Space::jit});
  }
  return frame;
}

CodePoints::Code CodePoints::code_around(const Blob& blob, std::uint64_t pc) const {
  const std::uint64_t begin = pc - std::min(pc - blob.code.begin, longest_prologue);
  std::string bytes(pc - begin + longest_epilogue, '\0');
  vm_.process().read(begin, std::as_writable_bytes(std::span(bytes)));
  return {bytes.substr(0, pc - begin), bytes.substr(pc - begin)};
}

// A stub that has called on is only the way there, and is left out.
CodePoint CodePoints::in_stub(const Blob& blob, std::uint64_t pc, bool interrupted) {
  const Code code = code_around(blob, pc);
  CodePoint point{.returns_here = follows_call(code.before)};
  if (interrupted) point.frames = {stub_frame(blob.name)};
  if (blob.kind == Blob::Kind::routines) {
    point.shape = interrupted ? shape_in_routine(code.before, code.next) : FrameShape::linked;
  } else if (blob.frame_size == 0) {
    point.shape = interrupted ? FrameShape::none : FrameShape::linked;
  } else if (interrupted && pc == blob.code.begin) {
    point.shape = FrameShape::none;
  } else if (interrupted) {
    point.shape = shape_in_epilogue(code.next).value_or(FrameShape::sized);
  }
  return point;
}

CodePoint CodePoints::in_method(const Blob& blob, std::uint64_t pc, bool interrupted) {
  const Code code = code_around(blob, pc);
  CodePoint point;
  if (interrupted && pc >= blob.stubs) return {{stub_frame("call stub")}, FrameShape::none};
  if (interrupted && pc < blob.prologue.end) {
    const auto done = std::min<std::size_t>(pc - std::min(pc, blob.prologue.begin), code.before.size());
    point.shape =
        shape_in_prologue(std::string_view(code.before).substr(code.before.size() - done), code.next);
  } else if (const auto shape = shape_in_epilogue(code.next)) {
    // A thread that stops for a safepoint here seems to have been called from here.
    point = {.shape = *shape, .returns_here = *shape == FrameShape::none};
  } else {
    // A record is of the instructions that lead up to its address.
    const Record record = first_record_from(blob, interrupted ? pc + 1 : pc);
    point.returns_here = record.pc == pc || follows_call(code.before);
    if (record.scope != 0 && add_inlined(blob, record.scope, point.frames)) return point;
    point.frames.clear();
  }
  if (const Method* method = methods_.find(blob.method)) {
    methods_.add_frame(*method, std::nullopt, point.frames);
  } else {
    point.frames = {stub_frame("unknown Java method")};
  }
  return point;
}

CodePoints::Record CodePoints::first_record_from(const Blob& blob, std::uint64_t pc) const {
  const std::uint64_t count = (blob.pc_table.end - blob.pc_table.begin) / record_size_;
  if (count > most_records) return {};
  const auto pc_of = [&](std::uint64_t index) {
    // The first record is a sentinel, at -1.
    const auto offset =
        static_cast<std::int32_t>(vm_.get(blob.pc_table.begin + index * record_size_, record_pc_));
    return blob.code.begin + static_cast<std::uint64_t>(std::int64_t{offset});
  };
  const std::uint64_t low = count_leading(count, [&](std::uint64_t index) { return pc_of(index) < pc; });
  for (std::uint64_t index = low; index < std::min(count, low + most_records_without_scope); ++index) {
    if (const std::uint64_t scope = vm_.get(blob.pc_table.begin + index * record_size_, record_scope_))
      return {pc_of(index), scope};
  }
  return {};
}

/// False unless the scopes lead out to the blob's own method.
bool CodePoints::add_inlined(const Blob& blob, std::uint64_t scope, std::vector<FrameId>& frames) {
  for (int depth = 0; depth < deepest_inlining; ++depth) {
    const std::string bytes = vm_.process().some_bytes(blob.scopes + scope, longest_scope);
    PackedNumbers numbers(vm_, bytes);
    scope = numbers.next();
    const std::uint64_t index = numbers.next();     // from 1
    const std::uint32_t position = numbers.next();  // from 1; 0 is the method's entry
    if (numbers.ran_out() || index == 0) return false;
    const std::uint64_t address = vm_.process().pointer(blob.metadata + (index - 1) * sizeof address);
    const Method* method = methods_.find(address);
    if (method == nullptr) return false;
    methods_.add_frame(*method, std::max(position, 1U) - 1, frames);
    if (scope == 0) return address == blob.method;
  }
  return false;
}

}  // namespace tsuite::java
