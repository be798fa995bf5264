#include "tests/support/traces/traced.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <stdexcept>

namespace tsuite::test {
namespace {

struct Kind {
  std::string_view system;
  std::string_view name;
  /// Each is a letter for its type, then its name: `i` int, `l` long, `q` 64 bits, `c` char[16], `s`
  /// __data_loc.
  std::vector<std::string_view> fields;
};

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> all = {
      {"sched",
       "sched_switch",
       {"cprev_comm", "iprev_pid", "iprev_prio", "lprev_state", "cnext_comm", "inext_pid", "inext_prio"}},
      {"sched", "sched_waking", {"ccomm", "ipid", "iprio", "itarget_cpu"}},
      {"sched", "sched_migrate_task", {"scomm", "ipid", "iprio", "iorig_cpu", "idest_cpu"}},
      {"sched", "sched_process_fork", {"sparent_comm", "iparent_pid", "schild_comm", "ichild_pid"}},
      {"sched", "sched_process_exec", {"sfilename", "ipid", "iold_pid"}},
      {"sched", "sched_process_exit", {"ccomm", "ipid", "iprio"}},
      {"sched", "sched_stat_runtime", {"scomm", "ipid", "qruntime"}},
      {"task", "task_rename", {"coldcomm", "cnewcomm", "ioom_score_adj"}},
      {"lock", "contention_begin", {"llock_addr", "iflags"}},
      {"lock", "contention_end", {"llock_addr", "iret"}},
      {"block", "block_rq_issue", {"idev", "qsector", "inr_sector", "crwbs"}},
      {"block", "block_rq_complete", {"idev", "qsector", "inr_sector", "ierror", "crwbs"}},
      {"syscalls", "sys_enter_pread64", {"i__syscall_nr", "lfd", "lbuf", "lcount", "lpos"}},
      {"syscalls", "sys_exit_pread64", {"i__syscall_nr", "lret"}},
      {"irq", "irq_handler_entry", {"iirq", "sname"}},
      {"irq", "irq_handler_exit", {"iirq", "iret"}},
  };
  return all;
}

constexpr int first_id = 300;
const Kind& kind_of(const Traced& event) {
  return kinds()[static_cast<std::size_t>(format_id(event.name) - first_id)];
}

std::size_t size_of(char type, const Recorder& recorder) {
  if (type == 'l') return recorder.long_size;
  return type == 'c' ? 16 : (type == 'q' ? 8 : 4);
}

std::string format_start(std::string_view name, int id) {
  return fmt::format(
      "name: {}\nID: {}\nformat:\n"
      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
      "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
      "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
      "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
      name, id);
}

std::string format_text(const Kind& kind, const Recorder& recorder) {
  std::string text = format_start(kind.name, format_id(kind.name));
  std::size_t offset = 8;
  for (const std::string_view field : kind.fields) {
    const char type = field[0];
    const std::string_view declared = type == 'c' ? "char" : (type == 's' ? "__data_loc char[]" : "int");
    text += fmt::format("\tfield:{} {}{};\toffset:{};\tsize:{};\tsigned:1;\n", declared, field.substr(1),
                        type == 'c' ? "[16]" : "", offset, size_of(type, recorder));
    offset += size_of(type, recorder);
  }
  text += "\nprint fmt: \"%s\", __print_flags(REC->prev_state, \"|\"";
  std::string_view letters = recorder.preempt_bit == 1024 ? "SDTtZXxKWP" : "SDTtXZxKWPNn";
  if (recorder.preempt_bit == 256) letters = "SDTtXZPI";
  for (std::size_t bit = 0; bit < letters.size(); ++bit)
    text += fmt::format(", {{ {:#x}, \"{}\" }}", 1U << bit, letters[bit]);
  return text + ")\n";
}

std::string state_text(std::int64_t state) {
  if (state == 0 || state == 256) return state == 0 ? "R" : "R+";
  return {"SDTtXZPI"[__builtin_ctzll(static_cast<std::uint64_t>(state))]};
}

std::string lock_flags_text(std::int64_t flags) {
  std::string text;
  for (const std::string_view name : {"SPIN", "READ", "WRITE", "RT", "PERCPU", "MUTEX"}) {
    if (flags % 2 != 0) text.append(text.empty() ? "" : "|").append(name);
    flags /= 2;
  }
  return text;
}

std::string body_of(const Traced& event) {
  const auto number = [&](std::size_t i) { return std::get<std::int64_t>(event.values[i]); };
  const auto text = [&](std::size_t i) { return std::get<std::string>(event.values[i]); };
  const auto address = [&] { return static_cast<std::uint64_t>(number(0)); };
  if (event.name == "contention_begin")
    return fmt::format("{:#x} (flags={})", address(), lock_flags_text(number(1)));
  if (event.name == "contention_end") return fmt::format("{:#x} (ret={})", address(), number(1));
  if (kind_of(event).system == "block") {
    const bool issue = event.name == "block_rq_issue";
    return fmt::format("{},{} {} {}() {} + {} be,0,4 [{}]", number(0) >> 20, number(0) & 0xfffff,
                       text(issue ? 3 : 4), issue ? "4096 " : "", number(1), number(2),
                       issue ? event.task.comm : std::to_string(number(3)));
  }
  std::string body;
  for (std::size_t i = 0; i < event.values.size(); ++i) {
    std::string_view field = kind_of(event).fields[i].substr(1);
    if (field.starts_with("parent_")) field.remove_prefix(7);
    body += fmt::format("{}{}=", i == 0 ? "" : " ", field);
    if (field == "prev_state") {
      body += state_text(number(i)) + " ==>";
    } else {
      body += event.values[i].index() == 0 ? std::to_string(number(i)) : text(i);
    }
  }
  return body;
}

}  // namespace

Packer& Packer::number(std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i)
    bytes += static_cast<char>(value >> 8 * (big_endian ? size - 1 - i : i));
  return *this;
}

Packer& Packer::raw(std::string_view text) {
  bytes += text;
  return *this;
}

Packer& Packer::align(std::size_t multiple) {
  bytes.resize((bytes.size() + multiple - 1) / multiple * multiple);
  return *this;
}

Traced switched(std::int64_t us, int cpu, const Task& from, int state, const Task& to) {
  return {us, cpu, from, "sched_switch", {from.comm, from.tid, 120, state, to.comm, to.tid, 120}};
}

Traced woke(std::int64_t us, int cpu, const Task& waker, const Task& wakee) {
  return {us, cpu, waker, "sched_waking", {wakee.comm, wakee.tid, 120, cpu}};
}

Traced forked(std::int64_t us, int cpu, const Task& parent, const Task& child) {
  return {us, cpu, parent, "sched_process_fork", {parent.comm, parent.tid, child.comm, child.tid}};
}

Trace varied_trace(const Task& first, const Task& second) {
  const Task idle;
  const Task child{9, "true"};
  constexpr int disk = 254 << 20 | 16;
  return {switched(1'000'010, 0, idle, 0, first),
          switched(1'000'020, 1, idle, 0, second),
          {1'000'030, 0, first, "contention_begin", {0x7f001000, 33}},
          {1'000'040, 0, first, "contention_end", {0x7f001000, -4}},
          {1'000'050, 0, first, "block_rq_issue", {disk, 2048, 8, "RS"}},
          switched(1'000'060, 0, first, 2, idle),
          {1'000'070, 1, second, "block_rq_complete", {disk, 2048, 8, -5, "RS"}},
          woke(1'000'080, 1, second, first),
          {1'000'090, 1, second, "sched_migrate_task", {first.comm, first.tid, 120, 0, 1}},
          forked(1'000'100, 1, second, {child.tid, second.comm}),
          switched(1'000'110, 1, second, 256, first),
          switched(1'000'120, 0, idle, 0, {child.tid, second.comm}),
          {1'000'130, 0, child, "sched_process_exec", {"/bin/true", child.tid, child.tid}},
          {1'000'140, 0, child, "sched_process_exit", {child.comm, child.tid, 120}},
          switched(1'000'150, 0, child, 32, idle),
          // A gap that a ring page can only hold with a time extension.
          switched(3'000'000, 1, first, 1, second)};
}

int format_id(std::string_view name) {
  for (std::size_t i = 0; i < kinds().size(); ++i) {
    if (kinds()[i].name == name) return first_id + static_cast<int>(i);
  }
  if (name != "kernel_stack") throw std::invalid_argument("no such event");
  return 4;
}

std::optional<std::string> format_of(std::string_view name, const Recorder& recorder) {
  for (const Kind& kind : kinds()) {
    if (kind.name == name) return format_text(kind, recorder);
  }
  return std::nullopt;
}

std::string record_of(const Traced& event, const Recorder& recorder) {
  Packer record{recorder.big_endian};
  record.u16(static_cast<std::uint64_t>(format_id(event.name))).number(event.in_interrupt ? 0x09 : 0x01, 1);
  record.number(0, 1).u32(static_cast<std::uint64_t>(event.task.tid));
  if (event.name == "kernel_stack") {
    record.u32(event.kernel_stack.size()).align(recorder.long_size);
    for (const std::uint64_t address : event.kernel_stack) record.number(address, recorder.long_size);
    return record.bytes;
  }
  const std::vector<std::string_view>& fields = kind_of(event).fields;
  std::size_t fixed_size = 8;
  for (const std::string_view field : fields) fixed_size += size_of(field[0], recorder);
  Packer strings;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string* text = std::get_if<std::string>(&event.values[i]);
    if (text == nullptr) {
      record.number(static_cast<std::uint64_t>(std::get<std::int64_t>(event.values[i])),
                    size_of(fields[i][0], recorder));
    } else if (fields[i][0] == 'c') {
      record.raw(Packer().string(*text).align(16).bytes);
    } else {
      record.u32((text->size() + 1) << 16U | (fixed_size + strings.bytes.size()));
      strings.string(*text);
    }
  }
  return record.raw(strings.bytes).align(4).bytes;
}

TracingParts tracing_parts(const Recorder& recorder, std::string_view version) {
  const bool big = recorder.big_endian;
  const std::size_t word = recorder.long_size;
  const std::string page = fmt::format(
      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\tfield: local_t "
      "commit;\toffset:8;\tsize:{};\tsigned:1;\n",
      word);
  const std::string stack =
      format_start("kernel_stack", format_id("kernel_stack")) +
      fmt::format(
          "\tfield:int size;\toffset:8;\tsize:4;\tsigned:1;\n"
          "\tfield:unsigned long caller[8];\toffset:{};\tsize:{};\tsigned:0;\n\nprint fmt: \"\"\n",
          8 + word, 8 * word);
  Packer formats{big};
  formats.u32(kinds().size());
  for (const Kind& kind : kinds()) formats.string(kind.system).u32(1).counted(format_text(kind, recorder), 8);
  return {
      Packer{big}.raw("\x17\x08\x44tracing").string(version).number(big, 1).number(word, 1).u32(4096).bytes,
      Packer{big}.string("header_page").counted(page, 8).string("header_event").counted("", 8).bytes,
      Packer{big}.u32(1).counted(stack, 8).bytes, formats.bytes};
}

std::string text_of(const Trace& trace, std::string_view line_layout) {
  std::string text;
  for (const Traced& event : trace) {
    const std::string time = fmt::format("{}.{:06}", event.us / 1'000'000, event.us % 1'000'000);
    text += fmt::format(fmt::runtime(line_layout), fmt::arg("comm", event.task.comm),
                        fmt::arg("tid", event.task.tid), fmt::arg("cpu", event.cpu),
                        fmt::arg("irq", event.in_interrupt ? 'h' : '.'), fmt::arg("time", time),
                        fmt::arg("system", kind_of(event).system), fmt::arg("name", event.name));
    text += body_of(event) + "\n";
  }
  return text;
}

std::string gzipped(std::string_view bytes, bool zlib_wrapper) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + (zlib_wrapper ? 0 : 16), 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string zstd_compressed(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

}  // namespace tsuite::test
