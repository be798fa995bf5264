#include "common/recording/info_codec.hpp"

#include <algorithm>

namespace tsuite::recording {
namespace {

/// Files hold these keys. A list repeats its key for each item.
template <typename Info, typename Visit>
void for_each_field(Info& info, Visit visit) {
  visit(1, info.hostname);
  visit(2, info.kernel);
  visit(3, info.architecture);
  visit(4, info.cpu_model);
  visit(5, info.command_line);
  visit(6, info.wall_time);
  visit(7, info.cpus);
  visit(8, info.features.bits);
  visit(9, info.target.pids);
  visit(10, info.target.tids);
  visit(11, info.target.comms);
  visit(12, info.target.cgroups);
  visit(13, info.target_is_command);
  visit(14, info.pid_namespace);
  visit(15, info.marked_window);
  visit(16, info.shown_cpus);
}

void put(ByteWriter& out, std::uint64_t key, const std::string& text) {
  out.number(key);
  out.text(std::string_view(text).substr(0, max_text_size));
}

template <typename Integer>
void put(ByteWriter& out, std::uint64_t key, const Integer& value) {
  ByteWriter body;
  body.signed_number(static_cast<std::int64_t>(value));
  out.number(key);
  out.text(body.bytes());
}

template <typename Item>
void put(ByteWriter& out, std::uint64_t key, const std::vector<Item>& items) {
  for (const Item& item : items) put(out, key, item);
}

void get(std::string_view body, std::string& text) { text = body; }

template <typename Integer>
void get(std::string_view body, Integer& value) {
  const std::int64_t stored = ByteReader(body).signed_number();
  value = static_cast<Integer>(stored);
  if (static_cast<std::int64_t>(value) != stored) throw Damage("a fact about the trace is out of range");
}

template <typename Item>
void get(std::string_view body, std::vector<Item>& items) {
  if (items.size() == max_list_size) throw Damage("a list is too long");
  get(body, items.emplace_back());
}

}  // namespace

ByteWriter encode_info(const TraceInfo& info) {
  ByteWriter out;
  for_each_field(info, [&](std::uint64_t key, const auto& value) { put(out, key, value); });
  return out;
}

TraceInfo decode_info(std::string_view chunk, Skipped& skipped) {
  TraceInfo info;
  for (ByteReader in(chunk); !in.done();) {
    const std::uint64_t wanted = in.number();
    const std::string_view body = in.text(max_text_size);
    bool known = false;
    for_each_field(info, [&](std::uint64_t key, auto& value) {
      if (key != wanted) return;
      get(body, value);
      known = true;
    });
    if (!known) ++skipped.parts;
  }
  if (info.cpus > max_cpus) throw Damage("it claims more than 8192 CPUs");
  const std::vector<Cpu>& shown = info.shown_cpus;
  if (!std::is_sorted(shown.begin(), shown.end()) || (!shown.empty() && shown.back() >= max_cpus)) {
    throw Damage("its list of CPUs is not valid");
  }
  return info;
}

}  // namespace tsuite::recording
