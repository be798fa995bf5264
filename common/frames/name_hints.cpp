#include "common/frames/name_hints.hpp"

#include <algorithm>
#include <cctype>

#include "common/frames/names.hpp"

namespace tsuite {
namespace {

/// A name suggests `intent` if it has one of `words` and, where that is given, one of `with`.
struct Hint {
  std::string_view words;
  Intent intent;
  std::string_view with;
};

constexpr std::string_view resources =
    "conn connection* slot* permit* token* buffer* session* resource* handle";

// The first that matches holds.
constexpr Hint waiter_hints[] = {
    {"thread* loop entry daemon", Intent::work, "job* task* work idle"},
    {"thread* loop entry daemon", Intent::unknown},
    {"reply replies response* result* future* answer* ack rpc done complet* finish finished", Intent::reply},
    {"full space room", Intent::room},
    {"push put enqueue* offer submit* produce", Intent::room},
    {"acquire borrow checkout lease reserve get take pop", Intent::resource, resources},
    {"acquire borrow checkout lease reserve", Intent::resource, "pool*"},
    {"job* task* work idle dequeue* pop park* accept*", Intent::work},
    {"next read recv receive await wait get take", Intent::work, "request* command* message* event* item*"},
    {"lock mutex rwlock rdlock wrlock", Intent::lock},
    {"acquire borrow checkout lease", Intent::resource},
    {"call query fetch lookup ask", Intent::reply},
};

constexpr Hint waker_hints[] = {
    {"reply respond response* result* answer* done complet* finish* fulfil* resolve", Intent::reply},
    {"push* enqueue* offer submit* post dispatch* produce* schedule* feed*", Intent::work},
    {"release return give put", Intent::resource, resources},
    {"unlock", Intent::lock},
    {"pop* dequeue* take consume", Intent::room},
};

/// A function with no other words only wraps a wait or a wakeup, so its caller tells more.
constexpr std::string_view empty_words =
    "wait await timed timedwait for until on cond condition condvar cv var variable sem semaphore futex "
    "event signal notify broadcast wake one all read write recv send exact fully byte bytes x safe impl "
    "operator";

/// "Pool::waitForResult" has "pool", "wait", "for" and "result".
std::vector<std::string> words_of(std::string_view function) {
  std::vector<std::string> words;
  unsigned char before = ' ';
  for (const char each : function) {
    const auto letter = static_cast<unsigned char>(each);
    if (std::isalpha(letter) != 0) {
      if (std::isalpha(before) == 0 || (std::isupper(letter) != 0 && std::islower(before) != 0))
        words.emplace_back();
      words.back() += static_cast<char>(std::tolower(letter));
    }
    before = letter;
  }
  return words;
}

/// A class's name says what it is and not what it waits for, unless the method has no more to say:
/// "ResponseWriter::run" against "Future::get".
std::vector<std::string> telling_words(std::string_view function) {
  const std::size_t method = function.rfind("::");
  const std::vector<std::string> own =
      words_of(function.substr(method == std::string_view::npos ? 0 : method));
  const bool plain = std::ranges::all_of(own, [](const std::string& word) {
    return matches(empty_words, word) || matches("get take pop put acquire release", word);
  });
  return plain ? words_of(function) : own;
}

Intent hint_of(std::span<const Hint> hints, std::span<const std::string> functions) {
  for (const std::string& function : functions) {
    const std::vector<std::string> words = telling_words(function);
    const auto has = [&](std::string_view patterns) {
      return std::ranges::any_of(words, [&](const std::string& word) { return matches(patterns, word); });
    };
    if (std::ranges::all_of(words, [](const std::string& word) { return matches(empty_words, word); }))
      continue;
    for (const Hint& hint : hints) {
      if (has(hint.words) && (hint.with.empty() || has(hint.with))) return hint.intent;
    }
    break;
  }
  return Intent::unknown;
}

bool has_word(std::span<const std::string> functions, std::string_view patterns) {
  return std::ranges::any_of(functions, [&](const std::string& function) {
    return std::ranges::any_of(words_of(function),
                               [&](const std::string& word) { return matches(patterns, word); });
  });
}

}  // namespace

Intent hint_of_waiter(std::span<const std::string> functions) { return hint_of(waiter_hints, functions); }

Intent hint_of_waker(std::span<const std::string> functions) { return hint_of(waker_hints, functions); }

bool names_a_worker(std::span<const std::string> functions) {
  return has_word(functions, "worker* executor* consumer*");
}

bool names_a_logger(std::span<const std::string> functions) {
  return has_word(functions, "log logs logger logging");
}

bool is_shell(std::string_view comm) { return matches("sh ash bash dash ksh zsh *.sh", comm); }

}  // namespace tsuite
