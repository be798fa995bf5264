// Declaring and reading a command's options. Boost.Program_options stays behind this header.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite::cli {

/// What the user typed, by long option name. A bad value throws a UsageError that names the option.
class Arguments {
 public:
  bool has(const std::string& name) const { return values.count(name) != 0; }
  /// The last value given.
  std::optional<std::string> text(const std::string& name) const;
  /// Every value given, each split at commas.
  std::vector<std::string> list(const std::string& name) const;
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t least, std::int64_t most) const;
  std::optional<double> number(const std::string& name, double least, double most) const;
  std::optional<Nanos> duration(const std::string& name, Nanos bare_unit = 1_s) const;
  std::optional<std::uint64_t> size(const std::string& name) const;
  /// The value's position among `choices`.
  std::optional<std::size_t> choice(const std::string& name, const std::vector<std::string>& choices) const;

  std::map<std::string, std::vector<std::string>> values;
  std::vector<std::string> operands;  // words before "--" that belong to no option
  std::vector<std::string> command;   // words after "--"
  std::string command_line;           // all of it, for recordings
  std::string advice;                 // from Options::clash(), for a letter that was used
};

/// Names are "long" or "long,x". The first option to claim a letter keeps it, so a command declares its
/// own before the shared ones.
class Options {
 public:
  struct Option {
    std::string name;
    char letter = 0;
    std::string value_name;  // empty for a flag
    std::string help;
    std::string group;
  };

  /// The heading in --help of the options that follow.
  void group(std::string title) { group_ = std::move(title); }
  void flag(std::string_view names, std::string help);
  void value(std::string_view names, std::string value_name, std::string help);
  /// With no id after it, `-letter` means the flag `name`, as perf's `-p` and `-t` do.
  void bare_letter(char letter, std::string name);
  /// `-letter` means something in perf or BCC that is spelled otherwise here; `advice` says how.
  void clash(char letter, std::string advice);
  /// Up to this many operands are allowed.
  void operands(std::size_t most) { most_operands_ = most; }

  const std::vector<Option>& all() const { return options_; }
  std::string help() const;
  /// Throws UsageError.
  Arguments parse(const std::vector<std::string>& words) const;

 private:
  std::vector<Option> options_;
  std::map<char, std::string> bare_letters_;
  std::map<char, std::string> clashes_;
  std::string group_ = "Options";
  std::size_t most_operands_ = 0;
};

}  // namespace tsuite::cli
