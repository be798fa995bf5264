// The whole terminal, borrowed.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tsuite {

/// Draws on the alternate screen of standard output. The terminal is put back on destruction, on Ctrl-Z, and
/// before a signal kills the process. Only one may exist at a time.
class Terminal {
 public:
  struct Size {
    std::size_t columns = 80;
    std::size_t rows = 24;

    bool operator==(const Size&) const = default;
  };

  /// Without `read_keys`, standard input is left to a command that may want it.
  explicit Terminal(bool read_keys);
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  /// Whether TERM says that the cursor can be moved.
  static bool is_capable();

  /// Call it often: this is where Ctrl-Z takes effect. True if the screen must be drawn again.
  bool refresh();
  Size size() const { return size_; }
  /// The keys pressed since the last call. It does not wait.
  std::string keys() const;
  /// Replaces the screen. Each line must fit.
  void draw(const std::vector<std::string>& lines) const;

 private:
  bool read_keys_;
  Size size_;
};

}  // namespace tsuite
