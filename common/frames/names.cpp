#include "common/frames/names.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

// Keeps libiberty from declaring a basename() that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace tsuite {
namespace {

using namespace std::string_view_literals;

/// Back references let a short symbol stand for an enormous name.
constexpr std::size_t longest_name = 4096;
struct NameTooLong {};

void append_piece(const char* piece, std::size_t length, void* target) {
  auto& name = *static_cast<std::string*>(target);
  if (name.size() + length > longest_name) throw NameTooLong();
  name.append(piece, length);
}

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return symbol;
  // Rust goes first, as its older names are also valid C++ ones.
  for (const auto demangler : {rust_demangle_callback, cplus_demangle_v3_callback}) {
    std::string name;
    try {
      if (demangler(symbol.c_str(), DMGL_NO_OPTS, append_piece, &name) != 0) return name;
    } catch (const NameTooLong&) {
      return name + "...";
    }
  }
  return symbol;
}

void erase_all(std::string& text, std::string_view part) {
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at)) {
    text.erase(at, part.size());
  }
}

std::string_view without_clone_suffix(std::string_view symbol) {
  for (const auto suffix :
       {".isra."sv, ".constprop."sv, ".part."sv, ".cold."sv, ".llvm."sv, ".lto_priv."sv}) {
    const std::size_t at = symbol.find(suffix);
    if (at == std::string_view::npos || at + suffix.size() == symbol.size()) continue;
    const char next = symbol[at + suffix.size()];
    if (next >= '0' && next <= '9') symbol = symbol.substr(0, at);
  }
  if (symbol.ends_with(".cold")) symbol.remove_suffix(".cold"sv.size());
  return symbol;
}

}  // namespace

std::string readable_name(std::string_view symbol) {
  const bool stub = symbol.ends_with("@plt");
  symbol = symbol.substr(0, std::min(symbol.find('@', 1), longest_name));
  std::string name = demangle(std::string(without_clone_suffix(symbol)));
  erase_all(name, "(anonymous namespace)::");
  erase_all(name, "[abi:cxx11]");
  return stub ? name + "@plt" : name;
}

bool is_tracer_function(std::string_view name) {
  static constexpr std::array prefixes = {
      "perf_trace_"sv,        "do_perf_trace_"sv,       "__traceiter_"sv,
      "trace_event_"sv,       "do_trace_event_"sv,      "perf_tp_event"sv,
      "perf_swevent_"sv,      "__bpf_trace_"sv,         "bpf_trace_run"sv,
      "trace_contention_"sv,  "trace_contended_"sv,     "trace_sched_"sv,
      "trace_block_"sv,       "__probestub_"sv,         "event_triggers_"sv,
      "stacktrace_trigger"sv, "__ftrace_trace_stack"sv, "trace_buffer_unlock_commit"sv};
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_entry_function(std::string_view name) {
  static constexpr std::array entries = {"_start"sv,
                                         "__libc_start_main"sv,
                                         "__libc_start_call_main"sv,
                                         "__libc_init"sv,
                                         "main"sv,
                                         "start_thread"sv,
                                         "thread_start"sv,
                                         "__start_thread"sv,
                                         "clone"sv,
                                         "__clone"sv,
                                         "clone3"sv,
                                         "__clone3"sv,
                                         "__start_context"sv,
                                         "__startcontext"sv,
                                         "runtime.goexit"sv,
                                         "runtime.mstart"sv,
                                         "runtime.mcall"sv,
                                         "runtime.morestack"sv,
                                         "runtime.rt0_go"sv};
  if (name.ends_with(".abi0")) name.remove_suffix(".abi0"sv.size());
  return std::find(entries.begin(), entries.end(), name) != entries.end();
}

bool switches_stacks(std::string_view name) {
  if (!name.starts_with("runtime.")) return false;
  if (name.ends_with(".abi0")) name.remove_suffix(".abi0"sv.size());
  return is_entry_function(name) || name == "runtime.systemstack" || name == "runtime.asmcgocall";
}

}  // namespace tsuite
