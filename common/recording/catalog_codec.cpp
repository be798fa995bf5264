#include "common/recording/catalog_codec.hpp"

namespace tsuite::recording {
namespace {

constexpr std::size_t chunk_target = std::size_t{1} << 20U;

/// In memory a stack's frame takes four bytes, and in a file at least one.
std::size_t entry_cost(EntryType type, std::size_t body_size) {
  return catalog_entry_cost + body_size * (type == EntryType::stack ? sizeof(FrameId) : 1);
}

}  // namespace

void CatalogEncoder::translate(EventField::Type type, std::span<std::int64_t> values) {
  const auto each = [&](auto none) {
    for (std::int64_t& value : values) value = encode(static_cast<decltype(none)>(value));
  };
  if (type == EventField::Type::name) each(NameId::none);
  if (type == EventField::Type::stack) each(StackId::none);
  if (type == EventField::Type::call) each(CallId::none);
}

void CatalogEncoder::commit() {
  for (auto& ids : uncommitted_) ids.clear();
  pending_.clear();
  committed_cost_ = cost_;
}

void CatalogEncoder::roll_back() {
  for (std::size_t type = 0; type < uncommitted_.size(); ++type) {
    for (const std::uint32_t id : uncommitted_[type]) file_ids_[type][id] = 0;
    counts_[type] -= static_cast<std::uint32_t>(uncommitted_[type].size());
  }
  cost_ = committed_cost_;
  commit();
}

template <typename Describe>
std::uint32_t CatalogEncoder::file_id(EntryType type, std::uint32_t id, Describe describe) {
  if (id == 0) return 0;
  const std::vector<std::uint32_t>& known = file_ids_[raw(type)];
  if (id < known.size() && known[id] != 0) return known[id];
  ByteWriter body;
  describe(body);
  return add_entry(type, id, body);
}

std::uint32_t CatalogEncoder::add_entry(EntryType type, std::uint32_t id, const ByteWriter& body) {
  if (pending_.empty() || pending_.back().bytes().size() >= chunk_target) pending_.emplace_back();
  pending_.back().number(raw(type));
  pending_.back().text(body.bytes());
  cost_ += entry_cost(type, body.bytes().size());
  uncommitted_[raw(type)].push_back(id);
  std::vector<std::uint32_t>& known = file_ids_[raw(type)];
  if (id >= known.size()) known.resize(std::size_t{id} + 1);
  return known[id] = ++counts_[raw(type)];
}

std::uint32_t CatalogEncoder::encode(NameId id) {
  return file_id(EntryType::name, raw(id),
                 [&](ByteWriter& body) { body.text(catalog_.name(id).substr(0, max_text_size)); });
}

std::uint32_t CatalogEncoder::encode(FrameId id) {
  return file_id(EntryType::frame, raw(id), [&](ByteWriter& body) {
    const auto& [address, function, offset, module_path, build_id, space, file, line] = catalog_.frame(id);
    body.number(raw(space));
    body.number(encode(module_path));
    body.number(encode(build_id));
    body.number(encode(function));
    body.number(offset);
    body.signed_number(static_cast<std::int64_t>(address));
    if (file == NameId::none && line == 0) return;
    body.number(encode(file));
    body.number(line);
  });
}

std::uint32_t CatalogEncoder::encode(StackId id) {
  return file_id(EntryType::stack, raw(id), [&](ByteWriter& body) {
    auto [frames, quality] = catalog_.stack(id);
    if (frames.size() > max_stack_depth) {
      frames = frames.last(max_stack_depth);
      quality = Stack::Quality::truncated;
    }
    body.number(raw(quality));
    body.number(frames.size());
    for (const FrameId frame : frames) body.number(encode(frame));
  });
}

std::uint32_t CatalogEncoder::encode(CallId id) {
  return file_id(EntryType::call, raw(id), [&](ByteWriter& body) {
    const auto& [syscall, object, mapping, operation, expected, address, key_space, key_offset] =
        catalog_.call(id);
    for (const NameId name : {syscall, object, mapping}) body.number(encode(name));
    body.number(operation);
    body.number(expected);
    for (const std::uint64_t number : {address, key_space, key_offset}) body.number(number);
  });
}

void CatalogDecoder::read(std::string_view chunk, Skipped& skipped) {
  for (ByteReader in(chunk); !in.done();) {
    const std::uint64_t code = in.number();
    const std::string_view bytes = in.text();
    if (code >= ids_.size()) {
      ++skipped.parts;
      continue;
    }
    const auto type = static_cast<EntryType>(code);
    cost_ += entry_cost(type, bytes.size());
    if (cost_ > max_catalog_size) throw Damage("its names and stacks pass the limit of 1 GiB");
    ByteReader body(bytes);
    const std::uint32_t id = read_entry(type, body);
    ids_[code].push_back(id);
    if (!body.done()) ++skipped.parts;
  }
}

std::span<const std::uint32_t> CatalogDecoder::ids(EventField::Type type) const {
  switch (type) {
    case EventField::Type::name: return ids_[raw(EntryType::name)];
    case EventField::Type::stack: return ids_[raw(EntryType::stack)];
    case EventField::Type::call: return ids_[raw(EntryType::call)];
    default: return {};
  }
}

template <typename Id>
Id CatalogDecoder::read_id(EntryType type, ByteReader& in) const {
  const std::vector<std::uint32_t>& known = ids_[raw(type)];
  return Id{known[in.number(known.size() - 1)]};
}

std::uint32_t CatalogDecoder::read_entry(EntryType type, ByteReader& in) {
  switch (type) {
    case EntryType::name: return raw(catalog_.intern(in.text(max_text_size)));
    case EntryType::frame: return raw(read_frame(in));
    case EntryType::stack: return raw(read_stack(in));
    default: return raw(read_call(in));
  }
}

FrameId CatalogDecoder::read_frame(ByteReader& in) {
  Frame frame;
  frame.space = static_cast<Frame::Space>(in.number(raw(Frame::Space::jit)));
  frame.module = read_id<NameId>(EntryType::name, in);
  frame.build_id = read_id<NameId>(EntryType::name, in);
  frame.function = read_id<NameId>(EntryType::name, in);
  frame.offset = static_cast<std::uint32_t>(in.number(UINT32_MAX));
  frame.address = static_cast<std::uint64_t>(in.signed_number());
  if (!in.done()) {
    frame.file = read_id<NameId>(EntryType::name, in);
    frame.line = static_cast<std::uint32_t>(in.number(UINT32_MAX));
  }
  return catalog_.intern(frame);
}

StackId CatalogDecoder::read_stack(ByteReader& in) {
  const auto quality = static_cast<Stack::Quality>(in.number(raw(Stack::Quality::inferred)));
  std::vector<FrameId> frames(in.number(max_stack_depth));
  for (FrameId& frame : frames) frame = read_id<FrameId>(EntryType::frame, in);
  return catalog_.intern(Stack{frames, quality});
}

CallId CatalogDecoder::read_call(ByteReader& in) {
  Call call;
  for (NameId* name : {&call.syscall, &call.object, &call.mapping}) {
    *name = read_id<NameId>(EntryType::name, in);
  }
  call.operation = static_cast<std::uint32_t>(in.number(UINT32_MAX));
  call.expected = static_cast<std::uint32_t>(in.number(UINT32_MAX));
  for (std::uint64_t* number : {&call.address, &call.key_space, &call.key_offset}) *number = in.number();
  return catalog_.intern(call);
}

}  // namespace tsuite::recording
