#include "why/path/short_command.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::why {
namespace {

/// More than the capture reads. The work below is quadratic, and a file may hold anything.
constexpr std::size_t longest_line = 8192;

struct Word {
  std::string_view text;
  bool kept = false;
};

bool is_file_name(std::string_view word) {
  const std::string_view name = base_name(word);
  const std::size_t dot = name.rfind('.');
  return !word.starts_with('-') && word.find_first_of("=()'\"$*{}") == std::string_view::npos &&
         dot != std::string_view::npos && dot > 0 && dot + 1 < name.size() &&
         std::isalpha(static_cast<unsigned char>(name[dot + 1])) != 0;
}

/// The system's files, and those directly in /tmp, where compilers keep their own.
bool is_incidental(std::string_view path) {
  return path.starts_with("/usr/lib") || path.starts_with("/lib") ||
         (path.starts_with("/tmp/") && path.rfind('/') == 4);
}

std::string line_of(const std::vector<Word>& words) {
  std::vector<std::string> shown;
  for (const Word& word : words) {
    if (word.kept || shown.back() != "..") shown.emplace_back(word.kept ? word.text : "..");
  }
  return join(shown, " ");
}

}  // namespace

std::string short_command(std::string_view line, std::size_t width) {
  const std::string text = printable(line.substr(0, longest_line));
  std::vector<Word> words;
  for (const std::string_view word : split(text, ' ')) words.push_back({word, true});
  if (words.empty()) return {};
  words.front().text = base_name(words.front().text);
  const auto fits = [&] { return display_width(line_of(words)) <= width; };
  if (fits()) return line_of(words);

  for (Word& word : words) word.kept = &word == &words.front();
  const auto keep = [&](Word& word) {
    if (word.kept) return true;
    word.kept = true;
    word.kept = fits();
    return word.kept;
  };
  for (std::size_t index = 1; index < words.size(); ++index) {
    Word& word = words[index];
    const bool output = words[index - 1].text == "-o";
    if ((!output && !is_file_name(word.text)) || is_incidental(word.text)) continue;
    word.text = base_name(word.text);
    const bool repeated =
        std::ranges::any_of(words, [&](const Word& other) { return other.kept && other.text == word.text; });
    if (!repeated && keep(word) && output) keep(words[index - 1]);
  }
  // Then the beginning, with its subcommand or script. Options are only for a line that has no files.
  const bool has_files = std::ranges::count(words, true, &Word::kept) > 1;
  for (Word& word : words) {
    if ((has_files && !word.kept && word.text.starts_with('-') && word.text != "-c") || !keep(word)) break;
  }
  return shortened(line_of(words), width);
}

}  // namespace tsuite::why
