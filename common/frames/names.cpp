#include "common/frames/names.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/base/strings.hpp"
#include "common/frames/python_frames.hpp"
#include "common/frames/user/go_names.hpp"
#include "common/frames/user/tables.hpp"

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

/// Without a return type, template arguments and parameters.
std::string without_signature(std::string_view function) {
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
  return name.empty() ? std::string(function) : name;
}

std::string_view plain_kernel_name(std::string_view function) {
  const auto ends_name = [](char letter) { return letter == '.' || letter == '$'; };
  function = {function.begin(), std::find_if(function.begin(), function.end(), ends_name)};
  for (const auto wrapper : {"__x64_"sv, "__ia32_"sv, "__arm64_"sv, "__riscv_"sv, "__se_"sv, "__do_"sv}) {
    if (!function.starts_with(wrapper)) continue;
    std::string_view call = function.substr(wrapper.size());
    if (call.starts_with("compat_")) call.remove_prefix("compat_"sv.size());
    if (call.starts_with("sys_")) return call;
  }
  return function;
}

bool matches_pattern(std::string_view pattern, std::string_view name) {
  if (name.empty() || (pattern.front() != '*' && pattern.front() != name.front())) return false;
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  // Each piece between two stars is taken at its first place, which leaves the most for the rest.
  for (std::size_t at = 0; at != std::string_view::npos; at = name.find(pattern.substr(0, star))) {
    name.remove_prefix(at + star);
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    if (star == std::string_view::npos) return name.ends_with(pattern);
  }
  return false;
}

std::span<const NameRule> rules_for(Frame::Space space) {
  if (space == Frame::Space::jit) return jit_rules();
  return space == Frame::Space::kernel ? kernel_rules() : user_rules();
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

std::string plain_name(std::string_view function, Frame::Space space) {
  if (space == Frame::Space::kernel) return std::string(plain_kernel_name(function));
  if (space == Frame::Space::user) function = function.substr(0, function.find('@', 1));
  if (function.ends_with(".<init>") || function.ends_with(".<clinit>"))
    return std::string(function);  // Java's
  if (function.ends_with(".abi0")) function.remove_suffix(".abi0"sv.size());
  std::string name = without_signature(function);
  name.resize(without_clone_suffix(name).size());
  if (name.starts_with("std::__1::")) erase_all(name, "__1::");  // libc++'s inline namespace
  return name;
}

bool matches(std::string_view patterns, std::string_view name) {
  std::string_view bare = name.starts_with("__GI_") ? name.substr("__GI_"sv.size()) : name;
  while (bare.starts_with('_')) bare.remove_prefix(1);
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    if (!pattern.empty() && matches_pattern(pattern, pattern.front() == '_' ? name : bare)) return true;
    patterns.remove_prefix(std::min(patterns.size(), pattern.size() + 1));
  }
  return false;
}

FunctionMeaning meaning_of(std::string_view function, Frame::Space space, std::string_view module) {
  if (is_python_module(module)) return meaning_of_python(function, module);
  FunctionMeaning meaning{.name = plain_name(function, space)};
  for (const NameRule& rule : rules_for(space)) {
    if (!matches(rule.names, meaning.name)) continue;
    meaning.traits |= rule.traits | (rule.takes ? trait::locking : 0);
    if (meaning.reason == nullptr && rule.activity != Activity::unknown) meaning.reason = &rule;
    if (meaning.takes == nullptr && rule.takes) meaning.takes = &rule;
    if (meaning.uses == nullptr && rule.uses) meaning.uses = &rule;
    if (meaning.intent == Intent::unknown) meaning.intent = rule.intent;
    if (!meaning.wakes) meaning.wakes = rule.wakes;
    if (meaning.source == InterruptSource::unknown) meaning.source = rule.source;
    if (meaning.syscall.empty()) meaning.syscall = rule.syscall;
  }
  if (space == Frame::Space::kernel) return meaning;
  // This is no row, as Java has packages named "io" and "net" too.
  if (space == Frame::Space::user && go::is_library(meaning.name))
    meaning.traits |= trait::library | trait::system_library;
  for (const NameRule& rule : file_rules()) {
    if (matches(rule.names, base_name(module))) meaning.traits |= rule.traits;
  }
  if (is_python_machinery(meaning, module)) meaning.traits |= trait::library | trait::locking;
  return meaning;
}

bool has_trait(std::string_view function, Frame::Space space, Traits any) {
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(rules_for(space), [&](const NameRule& rule) {
      return (rule.traits & any) != 0 && matches(rule.names, name);
    });
  };
  // Readers ask this of each kernel stack, so that case copies nothing.
  return space == Frame::Space::kernel ? has(plain_kernel_name(function)) : has(plain_name(function, space));
}

}  // namespace tsuite
