#include "tests/support/fake_jvm.hpp"

#include <array>
#include <utility>

#include "common/base/strings.hpp"

namespace tsuite::test {
namespace {

constexpr std::size_t memory_size = 0x8000;
constexpr std::uint64_t word = 8;
constexpr std::uint64_t structure_size = 64;
constexpr std::uint64_t segment = 512;
constexpr std::uint64_t bytecode_size = 16;
constexpr std::uint64_t return_offset = 40;  // in the compiled code

/// Every field is a word, at the next offset in its line.
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
constexpr std::string_view structures[] = {
    "Symbol::_length Symbol::_body",
    "Klass::_name Klass::_super Klass::_layout_helper InstanceKlass::_constants InstanceKlass::_fields "
    "InstanceKlass::_java_fields_count",
    "ConstantPool::_length ConstantPool::_pool_holder ConstantPool::_source_file_name_index",
    "Method::_constMethod",
    "ConstMethod::_constants ConstMethod::_constMethod_size ConstMethod::_flags ConstMethod::_code_size "
    "ConstMethod::_name_index",
    "HeapBlock::Header::_used",
    "CodeBlob::_name CodeBlob::_size CodeBlob::_frame_size CodeBlob::_frame_complete_offset "
    "CodeBlob::_code_begin CodeBlob::_data_offset CompiledMethod::_method CompiledMethod::_scopes_data_begin "
    "CompiledMethod::_deopt_handler_begin nmethod::_compile_id nmethod::_verified_entry_point "
    "nmethod::_stub_offset nmethod::_orig_pc_offset nmethod::_scopes_pcs_offset "
    "nmethod::_dependencies_offset "
    "nmethod::_metadata_offset",
    "PcDesc::_pc_offset PcDesc::_scope_decode_offset",
    "GrowableArrayBase::_len GrowableArray<int>::_data",
    "CodeHeap::_memory - CodeHeap::_segmap - CodeHeap::_log2_segment_size",
    "VirtualSpace::_low_boundary VirtualSpace::_high_boundary",
    "ThreadsList::_length ThreadsList::_threads",
    "JavaThread::_osthread JavaThread::_stack_base JavaThread::_stack_size JavaThread::_threadObj "
    "JavaThread::_current_pending_monitor JavaThread::_anchor",
    "JavaFrameAnchor::_last_Java_fp",
    "OSThread::_thread_id",
    "OopHandle::_obj",
    "ObjectMonitor::_object ObjectMonitor::_owner",
    "JVMFlag::_name JVMFlag::_addr",
};
// NOLINTEND(bugprone-suspicious-missing-comma)
constexpr std::string_view statics =
    "Abstract_VM_Version::_vm_major_version JVMFlag::flags JVMFlag::numFlags CodeCache::_heaps "
    "CodeCache::_low_bound CodeCache::_high_bound ThreadsSMRSupport::_java_thread_list CompressedOops::_base "
    "CompressedOops::_shift CompressedKlassPointers::_base CompressedKlassPointers::_shift "
    "java_lang_Class::_klass_offset PerfMemory::_start PerfMemory::_top";
constexpr std::pair<std::string_view, std::uint64_t> sizes[] = {{"ConstantPool", 24}, {"ConstMethod", 40},
                                                                {"HeapBlock", 8},     {"nmethod", 128},
                                                                {"PcDesc", 16},       {"JVMFlag", 16}};
constexpr const char* compilations_symbol = "_ZN13CompileBroker15_compilation_idE";
constexpr const char* searches_symbol = "_ZN14NMethodSweeper11_traversalsE";

}  // namespace

FakeJvm::FakeJvm(int version, std::string_view without)
    : FakeProcess("/jdk/lib/server/libjvm.so", base, memory_size), end(base) {
  describe(without);
  set(0, "Abstract_VM_Version::_vm_major_version", static_cast<std::uint64_t>(version));
  symbols["_ZN20SafepointSynchronize6_stateE"] = base;
  symbols[compilations_symbol] = allocate(word);
  symbols[searches_symbol] = allocate(word);
  add_code();
  add_threads();
  add_counters();
}

std::uint64_t FakeJvm::allocate(std::size_t size) {
  return std::exchange(end, end + (size / word + 1) * word);
}

std::uint64_t FakeJvm::add_bytes(std::string_view bytes) {
  const std::uint64_t address = allocate(bytes.size());
  put_bytes(address, bytes);
  return address;
}

std::uint64_t FakeJvm::add_words(const std::vector<std::uint64_t>& words) {
  return add_bytes({reinterpret_cast<const char*>(words.data()), words.size() * word});
}

void FakeJvm::set(std::uint64_t object, std::string_view field, std::uint64_t value) {
  put(object + places_.at(field), value);
}

std::uint64_t FakeJvm::make(std::initializer_list<std::pair<std::string_view, std::uint64_t>> fields) {
  const std::uint64_t object = allocate(structure_size);
  for (const auto& [field, value] : fields) set(object, field, value);
  return object;
}

void FakeJvm::add_table(const std::string& kind, const std::vector<std::string>& columns,
                        const std::vector<std::uint64_t>& cells) {
  const std::string prefix = "gHotSpotVM" + kind;
  for (std::size_t index = 0; index < columns.size(); ++index)
    symbols[prefix + "Entry" + columns[index] + "Offset"] = add_words({index * word});
  symbols[prefix + "EntryArrayStride"] = add_words({columns.size() * word});
  symbols[prefix + "s"] = add_words({add_words(cells)});
}

void FakeJvm::describe(std::string_view without) {
  std::vector<std::uint64_t> cells;
  const auto add = [&](std::string_view name, bool is_static, std::uint64_t place) {
    places_[name] = place;
    const std::size_t colons = name.rfind("::");
    if (name == without || colons == std::string_view::npos) return;
    cells.insert(cells.end(), {add_bytes(name.substr(0, colons)), add_bytes(name.substr(colons + 2)), 0,
                               is_static ? 1U : 0U, place, place});
  };
  for (const std::string_view structure : structures) {
    std::uint64_t offset = 0;
    for (const std::string_view field : split(structure, ' '))
      add(field, false, std::exchange(offset, offset + word));
  }
  const std::vector<std::string_view> variables = split(statics, ' ');
  const std::uint64_t values = base + memory_size / 2;
  for (std::size_t index = 0; index < variables.size(); ++index)
    add(variables[index], true, values + index * word);
  add_table("Struct", {"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}, cells);
  cells.clear();
  for (const auto& [type, size] : sizes) cells.insert(cells.end(), {add_bytes(type), size});
  add_table("Type", {"TypeName", "Size"}, cells);
  first_object = values;
  end = values + variables.size() * word;
}

std::uint64_t FakeJvm::add_symbol(std::string_view text) {
  const std::uint64_t symbol = allocate(word + text.size());
  put(symbol, text.size());
  put_bytes(symbol + word, text);
  return symbol;
}

/// Its texts are numbered from 1.
std::uint64_t FakeJvm::add_pool(std::uint64_t klass, const std::vector<std::string_view>& texts) {
  std::vector<std::uint64_t> words{texts.size() + 1, klass, 1, 0};
  for (const std::string_view text : texts) words.push_back(add_symbol(text));
  return add_words(words);
}

/// Its objects have two words of header, and then a word for each field.
std::uint64_t FakeJvm::add_class(std::string_view name, const std::vector<std::string_view>& fields) {
  constexpr std::size_t row_size = 12;
  const std::uint64_t table = allocate(4 + row_size * fields.size());
  put(table, static_cast<std::uint32_t>(fields.size() * row_size / 2));
  for (std::size_t index = 0; index < fields.size(); ++index) {
    put(table + 4 + index * row_size + 2, static_cast<std::uint16_t>(index + 1));
    put(table + 4 + index * row_size + 8, static_cast<std::uint32_t>((2 + index) * word << 2U | 1U));
  }
  const std::uint64_t klass = make({{"Klass::_name", add_symbol(name)},
                                    {"Klass::_layout_helper", 3 * word << 16U},
                                    {"InstanceKlass::_fields", table},
                                    {"InstanceKlass::_java_fields_count", fields.size()}});
  set(klass, "InstanceKlass::_constants", add_pool(klass, fields));
  return klass;
}

/// A new line begins at every fourth byte of its code.
std::uint64_t FakeJvm::add_method(std::string_view class_name, std::string_view name,
                                  std::uint8_t first_line) {
  const std::string file = std::string(base_name(class_name)) + ".java";
  const std::uint64_t pool = add_pool(add_class(class_name), {file, name});
  const std::uint64_t lines = 0x2121'00'00'ffULL | std::uint64_t{first_line} << 17U;
  return add_words({add_words({pool, 8, 1, bytecode_size, 2, 0, 0, lines})});
}

void FakeJvm::recompile(std::string_view class_name, std::string_view method_name) {
  const std::uint64_t method = add_method(class_name, method_name, 20);
  set(compiled_, "CompiledMethod::_method", method);
  set(compiled_, "nmethod::_compile_id", ++compilations_);
  put(symbols.at(compilations_symbol), compilations_);
  put(compiled_ + pointer(compiled_ + places_.at("nmethod::_metadata_offset")), method);
}

void FakeJvm::search_stacks() { put(symbols.at(searches_symbol), pointer(symbols.at(searches_symbol)) + 1); }

void FakeJvm::add_code() {
  constexpr std::uint64_t code_offset = 128;
  constexpr std::uint64_t data_offset = 256;
  const std::uint64_t heap = allocate(3 * segment);
  const std::uint64_t heaps =
      add_words({add_words({heap, heap + 3 * segment, add_bytes({"\0\0\xff", 3}), 0, 9})});
  set(0, "CodeCache::_heaps", add_words({1, heaps}));
  set(0, "CodeCache::_low_bound", heap);
  set(0, "CodeCache::_high_bound", heap + 3 * segment);
  const auto add_blob = [&](std::uint64_t block, std::string_view name) {
    set(block, "HeapBlock::Header::_used", 1);
    set(block + word, "CodeBlob::_name", add_bytes(name));
    set(block + word, "CodeBlob::_size", segment - word);
    set(block + word, "CodeBlob::_code_begin", block + word + code_offset);
    set(block + word, "CodeBlob::_data_offset", data_offset);
    return block + word;
  };
  const std::uint64_t interpreter = add_blob(heap, "Interpreter");
  compiled_ = add_blob(heap + segment, "nmethod");
  set(compiled_, "CodeBlob::_frame_size", 4);
  set(compiled_, "nmethod::_verified_entry_point", compiled_ + code_offset);
  set(compiled_, "nmethod::_scopes_pcs_offset", data_offset);
  set(compiled_, "nmethod::_dependencies_offset", data_offset + 2 * word);
  set(compiled_, "nmethod::_metadata_offset", data_offset + 2 * word);
  put(compiled_ + data_offset,
      std::array<std::uint64_t, 4>{return_offset, 4, 0, add_method("com/example/Cart", "total", 30)});
  // Each scope is its caller's place, a method and a position.
  scopes = add_bytes({"\xff\0\1\6\1\2\5", 7});
  set(compiled_, "CompiledMethod::_scopes_data_begin", scopes);
  recompile("com/example/Shop", "checkOut");

  const std::uint64_t serve = add_method("com/example/Shop", "serve", 10);
  stack = allocate(16 * word);
  const std::uint64_t frame = stack + 13 * word;
  put(stack + 2 * word, std::array{frame, interpreter + code_offset + word});
  put(frame - 8 * word, pointer(serve) + 40 + 9);
  put(frame - 3 * word, serve);
  innermost.interrupted = false;
  innermost.registers.pc = compiled_ + code_offset + return_offset;
  innermost.registers.set(Architecture::named("x86_64")->stack_pointer, stack);
}

void FakeJvm::add_threads() {
  const std::uint64_t bytes_class = add_class("[B");
  const std::uint64_t string_class = add_class("java/lang/String", {"value", "coder"});
  const std::uint64_t thread_class = add_class("java/lang/Thread", {"name", "eetop", "parkBlocker"});
  const auto add_thread = [&](std::uint64_t id, std::string_view name, std::uint64_t blocker) {
    const std::uint64_t bytes = add_words({0, bytes_class, name.size(), 0, 0, 0});
    put_bytes(bytes + 3 * word, name);
    const std::uint64_t added = make({{"JavaThread::_osthread", add_words({id})}});
    const std::uint64_t object =
        add_words({0, thread_class, add_words({0, string_class, bytes, 0}), added, blocker});
    set(added, "JavaThread::_threadObj", add_words({object}));
    return std::pair(added, object);
  };
  const auto [first, operator_object] = add_thread(11, "till-operator", 0);
  const std::uint64_t lock_class = add_class("java/util/concurrent/locks/ReentrantLock$NonfairSync");
  set(lock_class, "Klass::_super",
      add_class("java/util/concurrent/locks/AbstractOwnableSynchronizer", {"exclusiveOwnerThread"}));
  const std::uint64_t second =
      add_thread(12, "stock-keeper", add_words({0, lock_class, operator_object})).first;
  const std::uint64_t cart = add_words({0, add_class("com/example/Cart")});
  const std::uint64_t monitor = add_words({add_words({cart}), second});
  put(cart, monitor | 2U);
  thread = first;
  set(thread, "JavaThread::_current_pending_monitor", monitor);
  set(0, "ThreadsSMRSupport::_java_thread_list", add_words({2, add_words({first, second})}));
}

void FakeJvm::add_counters() {
  constexpr std::uint32_t entry_size = 88;
  constexpr std::uint32_t value_offset = 64;
  const std::uint64_t start = add_words({0, 0, 0, 5 * word});
  for (const std::string_view name :
       {"sun.os.hrt.frequency", "sun.rt.safepoints", "sun.rt.safepointTime", "sun.gc.collector.0.invocations",
        "sun.gc.collector.0.time", "sun.gc.lastCause"}) {
    const std::uint64_t entry = allocate(entry_size - 1);
    put(entry, std::array<std::uint32_t, 5>{entry_size, 20, 0, 0, value_offset});
    put_bytes(entry + 20, name);
    counters_[name] = entry + value_offset;
  }
  set_counter("sun.os.hrt.frequency", 1'000'000'000);
  put_bytes(counters_.at("sun.gc.lastCause"), "Allocation Failure");
  set(0, "PerfMemory::_start", start);
  set(0, "PerfMemory::_top", end);
}

void FakeJvm::set_counter(std::string_view name, std::uint64_t value) { put(counters_.at(name), value); }

std::vector<FrameId> FakeJvm::walk(Runtime& runtime, std::optional<Nanos> copied_at) {
  const CodeSite site{.frame = catalog().intern(Frame{.space = Frame::Space::jit})};
  ThreadMemory copy(stack, std::as_bytes(std::span(memory).subspan(stack - base)));
  copy.copied_at = copied_at;
  std::vector<FrameId> frames;
  Cursor cursor = innermost;
  for (std::size_t depth = 0; depth < StackWalker::most_frames; ++depth) {
    runtime.name_frame(cursor, site, copy, frames);
    const std::optional<Runtime::Step> step = runtime.leave_frame(cursor, site, copy);
    if (!step || step->end) break;
    cursor = step->caller;
  }
  return frames;
}

}  // namespace tsuite::test
