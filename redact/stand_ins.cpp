#include "redact/stand_ins.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/event/socket_parts.hpp"
#include "common/frames/names.hpp"
#include "why/report/cause_lines.hpp"

namespace tsuite::redact {
namespace {

constexpr unsigned page_bits = 12;
constexpr std::uint64_t kernel_base = 0xffff'0000'0000'0000;
constexpr std::uint64_t user_base = 0x1000'0000'0000;

/// Reports take names that differ only in a number for the same, so these count in letters.
std::string letters(std::size_t number) {
  constexpr std::size_t alphabet = 26;
  return (number >= alphabet ? letters(number / alphabet - 1) : "") +
         static_cast<char>('a' + number % alphabet);
}

bool is_word_letter(char letter) {
  return std::string_view(" ,;:()<>|{}'`").find(letter) == std::string_view::npos;
}

/// Calls `visit` with each word, and with each run of what lies between words.
template <typename Visit>
void for_each_run(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const bool word = is_word_letter(text.front());
    const auto end = std::ranges::find_if(text, [&](char letter) { return is_word_letter(letter) != word; });
    visit(std::string_view(text.begin(), end), word);
    text = {end, text.end()};
  }
}

/// An address has more dots.
bool is_number(std::string_view word) {
  return word.find_first_not_of("0123456789.%") == std::string_view::npos &&
         std::ranges::count(word, '.') <= 1;
}

}  // namespace

std::size_t StandIns::number(std::string_view kind, std::string_view text) {
  auto& numbers = numbers_[std::string(kind)];
  return numbers.try_emplace(std::string(text), numbers.size()).first->second;
}

std::string StandIns::name(std::string_view kind, std::string_view text) {
  return fmt::format("{}-{}", kind, letters(number(kind, text)));
}

std::string StandIns::thread(std::string_view comm) {
  const std::string_view stem = why::name_stem(comm);
  const std::string shared = name("thread", stem);
  return stem == comm ? shared : fmt::format("{}-{}", shared, number(shared, comm) + 1);
}

std::string StandIns::path(std::string_view text, bool keep_last) {
  const std::vector<std::string_view> parts = split(text, '/');
  std::vector<std::string> shown;
  for (const std::string_view& part : parts) {
    const bool kept = (keep_last && &part == &parts.back()) || part == ".." || part == "." ||
                      (&part == &parts.front() && text.starts_with("/dev/"));
    shown.push_back(kept ? std::string(part) : name("path", part));
  }
  return (text.starts_with('/') ? "/" : "") + join(shown, "/");
}

// A path begins a word, as in "JS:*serve /srv/app.js:12". The slashes in Go's package names do not.
std::string StandIns::without_folders(std::string_view function) {
  for (std::size_t at = function.find('/'); at != std::string_view::npos; at = function.find('/', at + 1)) {
    if (at == 0 || !is_word_letter(function[at - 1]))
      return std::string(function.substr(0, at)) + path(function.substr(at), true);
  }
  return std::string(function);
}

std::string StandIns::without_places(std::string_view comm) {
  std::string text;
  while (!comm.empty()) {
    // The slash in "kworker/0:1" begins no path.
    const bool is_path = comm.front() == '/' && (text.empty() || !is_word_letter(text.back()));
    const std::string_view digits = comm.substr(0, comm.find_first_not_of("0123456789."));
    const std::string_view part = is_path          ? comm.substr(0, comm.find(' '))
                                  : digits.empty() ? comm.substr(0, 1)
                                                   : digits;
    const bool is_address = std::ranges::count(digits, '.') >= 3 && !digits.starts_with("127.");
    text += is_path ? path(part) : (is_address ? name("host", part) : std::string(part));
    comm.remove_prefix(part.size());
  }
  return text;
}

std::string StandIns::endpoint(std::string_view text) {
  const std::string_view host = text.substr(0, text.rfind(':'));
  const std::string_view port = text.substr(host.size());
  if (port.empty() || !is_number(port.substr(1))) return name("host", text);
  if (host.starts_with("127.") || host == "[::1]" || host == "0.0.0.0" || host == "[::]")
    return std::string(text);
  return name("host", host) + std::string(port);
}

std::string StandIns::descriptor(std::string_view text) {
  if (matches("pipe:[*] socket:[*] anon_inode:*", text)) return std::string(text);
  if (text.starts_with('/')) return path(text);
  if (const SocketParts socket(text); socket.has_ports()) {
    if (socket.local.starts_with("socket:[")) return std::string(text);
    const std::string local = fmt::format("{} {}", socket.protocol, endpoint(socket.local));
    return socket.remote.empty() ? local : local + "->" + endpoint(socket.remote);
  }
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos) return name("object", text);
  const std::string_view rest = text.substr(space + 1);
  if (matches("socket:[*]", rest)) return std::string(text);
  return text.starts_with("unix ") ? "unix " + path(rest) : name("object", text);
}

std::uint64_t StandIns::address(std::uint64_t real) {
  if (real == 0) return 0;
  const std::uint64_t page = pages_.try_emplace(real >> page_bits, pages_.size()).first->second;
  return (real >> 63U != 0 ? kernel_base : user_base) | page << page_bits | (real & ((1U << page_bits) - 1));
}

std::string without_details(std::string_view message) {
  static const std::set<std::string_view> known = [] {
    std::set<std::string_view> words = {"ns", "us", "ms", "s", "B", "KiB", "MiB", "GiB"};
    for (const DoubtKind& kind : doubt_table) {
      for (const std::string_view text : {kind.text, kind.remedy})
        for_each_run(text, [&](std::string_view run, bool /*word*/) { words.insert(run); });
    }
    return words;
  }();
  std::string text;
  for_each_run(message, [&](std::string_view run, bool word) {
    text += !word || is_number(run) || known.contains(run) ? run : "[hidden]";
  });
  return text;
}

}  // namespace tsuite::redact
