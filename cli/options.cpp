#include "cli/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cctype>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::cli {
namespace {

namespace po = boost::program_options;

constexpr std::size_t help_width = 100;
constexpr std::size_t help_indent = 28;

/// The word, parsed by `parse`; a UsageError that says what the option `takes` if it cannot be.
template <typename Parse>
auto parsed(const std::optional<std::string>& word, const std::string& name, const std::string& takes,
            Parse parse) {
  if (!word) return decltype(parse(""))();
  auto value = parse(*word);
  if (!value) throw UsageError(fmt::format("--{} cannot be \"{}\"", name, *word), "it takes " + takes);
  return value;
}

bool begins_with_digit(const std::string& word) {
  return std::isdigit(static_cast<unsigned char>(word[0])) != 0;
}

}  // namespace

std::optional<std::string> Arguments::text(const std::string& name) const {
  const auto found = values.find(name);
  if (found == values.end() || found->second.empty()) return std::nullopt;
  return found->second.back();
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  std::vector<std::string> items;
  if (!has(name)) return items;
  for (const std::string& value : values.at(name)) {
    for (const std::string_view item : split(value, ',')) items.emplace_back(item);
  }
  return items;
}

std::optional<std::int64_t> Arguments::integer(const std::string& name, std::int64_t least,
                                               std::int64_t most) const {
  const std::string range =
      most >= INT32_MAX ? fmt::format("of at least {}", least) : fmt::format("from {} to {}", least, most);
  return parsed(text(name), name, "a whole number " + range, [&](std::string_view word) {
    const auto value = parse_integer<std::int64_t>(word);
    return value >= least && value <= most ? value : std::nullopt;
  });
}

std::optional<double> Arguments::number(const std::string& name, double least, double most) const {
  return parsed(text(name), name, fmt::format("a number from {} to {}", least, most),
                [&](std::string_view word) {
                  double value = 0;
                  const auto result = std::from_chars(word.data(), word.data() + word.size(), value);
                  const bool whole = result.ec == std::errc() && result.ptr == word.data() + word.size();
                  return whole && value >= least && value <= most ? std::optional(value) : std::nullopt;
                });
}

std::optional<Nanos> Arguments::duration(const std::string& name, Nanos bare_unit) const {
  return parsed(text(name), name, "a duration, such as 10s, 500ms, 20us or 2m",
                [&](std::string_view word) { return parse_duration(word, bare_unit); });
}

std::optional<std::uint64_t> Arguments::size(const std::string& name) const {
  return parsed(text(name), name, "a size, such as 64K, 16M or 1G", parse_size);
}

std::optional<std::size_t> Arguments::choice(const std::string& name,
                                             const std::vector<std::string>& choices) const {
  return parsed(text(name), name, "one of: " + join(choices, ", "), [&](std::string_view word) {
    const auto found = std::find(choices.begin(), choices.end(), word);
    return found == choices.end() ? std::nullopt
                                  : std::optional(static_cast<std::size_t>(found - choices.begin()));
  });
}

void Options::flag(std::string_view names, std::string help) { value(names, "", std::move(help)); }

void Options::value(std::string_view names, std::string value_name, std::string help) {
  const std::size_t comma = names.find(',');
  Option option{std::string(names.substr(0, comma)),
                comma == std::string_view::npos ? '\0' : names[comma + 1], std::move(value_name),
                std::move(help), group_};
  for (const Option& earlier : options_) {
    if (earlier.name == option.name) return;
    if (earlier.letter == option.letter) option.letter = 0;
  }
  options_.push_back(std::move(option));
}

void Options::bare_letter(char letter, std::string name) { bare_letters_[letter] = std::move(name); }

void Options::clash(char letter, std::string advice) { clashes_[letter] = std::move(advice); }

std::string Options::help() const {
  std::vector<std::string> groups;
  for (const Option& option : options_) {
    if (std::find(groups.begin(), groups.end(), option.group) == groups.end()) groups.push_back(option.group);
  }
  std::string text;
  for (const std::string& group_title : groups) {
    text += fmt::format("\n{}:\n", group_title);
    for (const Option& option : options_) {
      if (option.group != group_title) continue;
      const std::string letter = option.letter == 0 ? "   " : fmt::format("-{},", option.letter);
      const std::string names = fmt::format("  {} --{} {}", letter, option.name, option.value_name);
      const bool own_line = names.size() >= help_indent;
      if (own_line) text += names + '\n';
      text +=
          wrapped(padded(own_line ? "" : names, help_indent) + option.help, help_width, help_indent) + '\n';
    }
  }
  return text;
}

Arguments Options::parse(const std::vector<std::string>& words) const {
  Arguments arguments;
  const auto dashes = std::find(words.begin(), words.end(), "--");
  std::vector<std::string> own(words.begin(), dashes);
  if (dashes != words.end()) {
    arguments.command.assign(dashes + 1, words.end());
    if (arguments.command.empty()) throw UsageError("no command follows --", "give one, as in: -- make");
  }
  const auto is_letter = [](const std::string& word, char letter) {
    return word == std::string{'-', letter};
  };
  std::string advice;
  for (std::size_t i = 0; i < own.size(); ++i) {
    for (const auto& [letter, name] : bare_letters_) {
      if (is_letter(own[i], letter) && (i + 1 == own.size() || !begins_with_digit(own[i + 1])))
        own[i] = "--" + name;
    }
    for (const auto& [letter, text] : clashes_) {
      if (is_letter(own[i], letter)) advice = text;
    }
  }

  po::options_description description;
  for (const Option& option : options_) {
    const std::string names = option.letter == 0 ? option.name : option.name + ',' + option.letter;
    description.add_options()(names.c_str(), new po::untyped_value(option.value_name.empty()), "");
  }
  try {
    // An abbreviation that works today would break a script when another option is added.
    constexpr int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    for (const po::option& given :
         po::command_line_parser(own).options(description).style(style).run().options) {
      auto& list = given.string_key.empty() ? arguments.operands : arguments.values[given.string_key];
      list.insert(list.end(), given.value.begin(), given.value.end());
    }
  } catch (const po::error& error) {
    throw UsageError(error.what(), advice);
  }
  if (arguments.operands.size() > most_operands_) {
    throw UsageError(fmt::format("\"{}\" was not expected here", arguments.operands[most_operands_]),
                     advice.empty() ? "a command to trace goes after --" : advice);
  }
  arguments.advice = std::move(advice);
  return arguments;
}

}  // namespace tsuite::cli
