// The place that a recording is written to. Root may be writing in a folder that others can write to.
#pragma once

#include <string>
#include <string_view>

#include "common/base/file.hpp"

namespace tsuite::recording {

/// A file is begun under a temporary name, and nothing that exists is touched until publish().
class Destination {
 public:
  /// `path` is "-" for standard output. Throws Error now if it cannot be written.
  explicit Destination(const std::string& path);
  ~Destination();
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;

  /// For messages.
  const std::string& name() const { return name_; }
  /// A pipe or a device, which holds one recording and has no name to move.
  bool is_stream() const { return !folder_; }

  /// Begins a file with the mode 0600, in place of any that was not published.
  void begin();
  /// Throws Error, or OutputClosed.
  void write(std::string_view bytes);
  /// Gives the file its name, after adding `suffix` to that of what had it; true if anything did. Writing
  /// may go on.
  bool publish(std::string_view suffix = ".old");
  /// Gives the file its name with `suffix` added.
  void publish_beside(std::string_view suffix);
  /// Removes a file that was not published.
  void abandon();

 private:
  void resolve(std::string path);
  void open_stream(int flags);
  void move(const std::string& from, const std::string& to);

  std::string name_;
  Fd folder_;
  std::string file_name_;  // inside the folder
  std::string temporary_name_;
  Fd file_;
};

}  // namespace tsuite::recording
