#include "why/analysis/call_site.hpp"

#include <algorithm>
#include <span>

#include "common/base/strings.hpp"
#include "why/analysis/reasons.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t most_functions = 6;

constexpr std::string_view system_libraries[] = {"libc.so", "libc-2",   "libpthread", "librt.",  "librt-",
                                                 "libdl.",  "ld-linux", "ld-musl",    "ld-2",    "libstdc++",
                                                 "libc++",  "libgcc",   "[vdso]",     "libaio.", "liburing."};

// The same code where it is linked in, and the layers through which some programs do all of their waiting.
constexpr std::string_view library_prefixes[] = {"std::",
                                                 "__gnu_cxx::",
                                                 "__gthread_",
                                                 "core::",
                                                 "alloc::",
                                                 "parking_lot",
                                                 "mio::",
                                                 "runtime.",
                                                 "syscall.",
                                                 "__libc_",
                                                 "__GI_",
                                                 "__pthread_",
                                                 "pthread_",
                                                 "__lll_",
                                                 "__futex_",
                                                 "__syscall",
                                                 "__internal_syscall",
                                                 "WaitEventSetWait",
                                                 "WaitLatch",
                                                 "PGSemaphore"};
constexpr std::string_view library_names[] = {"_start", "start_thread", "clone", "clone3", "syscall"};

bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view p) { return text.starts_with(p); });
}

bool in_system_library(const Catalog& catalog, const Frame& frame) {
  return starts_with_any(base_name(catalog.name(frame.module)), system_libraries);
}

bool is_library(const Catalog& catalog, const Frame& frame, std::string_view function) {
  return in_system_library(catalog, frame) || starts_with_any(function, library_prefixes) ||
         std::count(std::begin(library_names), std::end(library_names), function) != 0;
}

// glibc's debug symbols give "__GI___libc_read" for read.
std::string public_name(std::string_view function) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "___", "__"}) {
    if (function.starts_with(prefix)) function.remove_prefix(prefix.size());
  }
  return std::string(function.substr(0, function.find('@')));
}

std::vector<std::string> kernel_site(const Catalog& catalog, StackId stack, FrameId innermost) {
  std::vector<std::string_view> functions = kernel_functions(catalog, stack);
  const std::string_view first = catalog.name(catalog.frame(innermost).function);
  const auto from = first.empty() ? functions.end() : std::find(functions.begin(), functions.end(), first);
  if (from != functions.end()) functions.erase(functions.begin(), from);

  std::vector<std::string> site;
  for (const std::string_view function : functions) {
    if (function.empty() || is_wait_plumbing(function)) continue;
    const std::string_view name = plain_kernel_name(function);
    if (site.size() == most_functions || name == "kthread" || name.starts_with("do_syscall")) break;
    site.emplace_back(name);
    if (name.starts_with("sys_")) break;
  }
  return site;
}

}  // namespace

std::string short_function(std::string_view function) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  if (function.find("operator") == std::string_view::npos && function.starts_with('<')) {
    // Rust's `<Type as Trait>::method`.
    const std::size_t close = function.rfind(">::");
    const std::string_view type = function.substr(1, function.find_first_of(" <>", 1) - 1);
    if (close != std::string_view::npos) return std::string(type) + std::string(function.substr(close + 1));
  }
  // Other languages put spaces and brackets in their names: Go's "main.(*Server).run".
  if (function.find("::") == std::string_view::npos && function.find(".(") != std::string_view::npos) {
    return std::string(function);
  }
  const bool has_parameters = function.find('(') != std::string_view::npos;
  std::string name;
  int depth = 0;
  for (std::size_t at = 0; at < function.size(); ++at) {
    const char letter = function[at];
    if (depth == 0 && function.substr(at).starts_with(anonymous)) {
      at += anonymous.size() - 1;
    } else if (depth == 0 && name.ends_with("operator")) {
      const std::size_t end = function.find('(', at + 1);
      return name + std::string(function.substr(at, end == std::string_view::npos ? end : end - at));
    } else if (letter == '<' || letter == '(' || letter == '[') {
      ++depth;
    } else if ((letter == '>' || letter == ')' || letter == ']') && depth > 0) {
      --depth;
    } else if (depth == 0 && letter == ' ' && has_parameters) {
      if (function.substr(at).starts_with(" const") || function.substr(at).starts_with(" [")) break;
      name.clear();
    } else if (depth == 0) {
      name += letter;
    }
  }
  for (const std::string_view suffix : {".isra.", ".constprop.", ".part.", ".cold", ".llvm.", ".lto_priv."}) {
    name.resize(std::min(name.size(), name.find(suffix)));
  }
  return name.empty() ? std::string(function) : name;
}

std::vector<std::string_view> kernel_functions(const Catalog& catalog, StackId stack) {
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  std::vector<std::string_view> functions;
  for (auto id = frames.rbegin(); id != frames.rend(); ++id) {
    const Frame& frame = catalog.frame(*id);
    if (frame.space == Frame::Space::kernel) functions.push_back(catalog.name(frame.function));
  }
  return functions;
}

std::vector<std::string_view> library_functions(const Catalog& catalog, StackId stack) {
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  std::vector<std::string_view> functions;
  for (auto id = frames.rbegin(); id != frames.rend(); ++id) {
    const Frame& frame = catalog.frame(*id);
    if (frame.space == Frame::Space::kernel) continue;
    if (!in_system_library(catalog, frame)) break;
    functions.push_back(catalog.name(frame.function));
  }
  return functions;
}

CallSite call_site(const Catalog& catalog, StackId stack, FrameId innermost) {
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  bool reached = std::find(frames.begin(), frames.end(), innermost) == frames.end();
  CallSite site;
  std::string first_nameless;
  for (auto id = frames.rbegin(); id != frames.rend() && site.functions.size() < most_functions; ++id) {
    const Frame& frame = catalog.frame(*id);
    reached = reached || *id == innermost;
    if (frame.space == Frame::Space::kernel || !reached) continue;
    std::string function = short_function(catalog.name(frame.function));
    if (is_library(catalog, frame, function)) {
      const bool called_by_program = site.functions.empty() && first_nameless.empty();
      const bool plain_c = in_system_library(catalog, frame) && function.find("::") == std::string::npos;
      if (called_by_program && plain_c && !function.empty()) site.call = public_name(function);
    } else if (!function.empty()) {
      site.functions.push_back(std::move(function));
    } else if (first_nameless.empty() && frame.module != NameId::none) {
      first_nameless = catalog.label(*id);
    }
  }
  // In a stripped program, an address tells call sites apart better than "main" does.
  const bool vague = site.functions.empty() || site.functions.front() == "main";
  if (vague && !first_nameless.empty()) {
    site.functions.insert(site.functions.begin(), first_nameless);
    site.nameless = true;
  }
  if (site.functions.empty()) {
    site = {.functions = kernel_site(catalog, stack, innermost), .in_kernel = true};
  }
  return site;
}

}  // namespace tsuite::why
