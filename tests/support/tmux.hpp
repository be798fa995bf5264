// A terminal for the commands that take the whole of one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {

/// A shell with job control, in a tmux server of its own.
class Tmux {
 public:
  Tmux() {
    command({"new-session", "-d", "-x", "100", "-y", "20", "-c", folder_.path(), "PS1='ready$ ' ENV= sh -i"});
  }
  ~Tmux() { command({"kill-server"}); }
  Tmux(const Tmux&) = delete;
  Tmux& operator=(const Tmux&) = delete;

  std::string command(std::vector<std::string> words) const {
    words.insert(words.begin(), {"tmux", "-S", folder_.file("socket"), "-f", "/dev/null"});
    return run(words).out;
  }
  void type(const std::string& line) const { command({"send-keys", line, "Enter"}); }
  std::string screen() const { return command({"capture-pane", "-p"}); }
  std::string ask(const std::string& format) const {
    return std::string(trim(command({"display", "-p", format})));
  }

  bool eventually(const std::function<bool()>& condition) const {
    if (test::eventually(condition)) return true;
    UNSCOPED_INFO(screen());
    return false;
  }
  bool shows(std::string_view text) const {
    return eventually([&] { return contains(screen(), text); });
  }

  /// The screen, the cursor, wrapping and the keyboard's modes.
  std::string state() const {
    return ask("#{alternate_on} #{cursor_flag} #{wrap_flag} ") +
           run({"stty", "-g", "-F", ask("#{pane_tty}")}).out;
  }
  std::string file(std::string_view name) const { return folder_.file(name); }

 private:
  TempDir folder_;
};

}  // namespace tsuite::test
