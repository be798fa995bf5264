// The one error scheme: an exception that names the cause and carries the remedy.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace tsuite {

/// A failure: exit status 1. Both texts are lower-case phrases without a full stop.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string hint = {})
      : std::runtime_error(cause), hint_(std::move(hint)) {}
  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

/// Wrong usage: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The reader of the output has gone away, as `head` does. Not worth a message.
class OutputClosed : public Error {
 public:
  OutputClosed() : Error("the output was closed") {}
};

/// An Error that reads "`action`: the text of errno".
Error errno_error(const std::string& action, std::string hint = {});

}  // namespace tsuite
