// One source, the timeline over it, and any number of analyses.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <variant>

#include "common/capture/request.hpp"
#include "common/timeline/doubt_ledger.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite {

class LiveSource;

/// A trace in any format that tsuite reads.
struct FileRequest {
  std::string path;                    // "-" for standard input
  std::string kallsyms;                // the recording machine's kernel symbols
  std::string symfs;                   // a folder that holds its binaries
  bool describe_other = false;         // see ReadOptions
  std::optional<std::string> counted;  // the same
};

/// Events from anywhere else.
using SourceFactory = std::function<std::unique_ptr<Source>(Catalog&)>;

struct SessionRequest {
  /// The features and target of a CaptureRequest are set from those below.
  std::variant<FileRequest, CaptureRequest, SourceFactory> source;
  /// What the analyses can use. It is captured where the kernel has it, and stacks are read from a file only
  /// if they are asked for.
  Features wants;
  /// The session fails without these, with a message that says how to record them.
  Features needs;
  /// A file with any of these will do without the needs.
  Features instead;
  Scope scope;

  /// Where the scope names no target, or no CPUs, how far those that were traced stand in.
  enum class Recorded : std::uint8_t { applies, unless_a_command, ignored };
  Recorded recorded_scope = Recorded::applies;

  /// Called once a live trace can miss nothing.
  std::function<void()> on_start = [] {};
  /// Called for each batch, with the events so far and Source::progress().
  std::function<void(std::uint64_t events, double share)> on_progress = [](std::uint64_t, double) {};
};

class Session {
 public:
  /// Opens the source; a live trace starts here. Throws Error.
  explicit Session(SessionRequest request);

  Catalog& catalog() { return catalog_; }
  const TraceInfo& info() const { return source_->info(); }
  Timeline& timeline() { return *timeline_; }
  bool live() const { return live_ != nullptr; }

  /// Feeds the rest of the trace through the timeline, to these observers and those added to it before. Then
  /// checks that it had what was needed, and that the target and the window matched something.
  /// `found_target` is for a report that can find its target among the names that threads had earlier.
  void play(std::initializer_list<Observer*> observers, const std::function<bool()>& found_target = {});
  /// For those who want the events themselves: the next ones, and none at the end.
  std::span<const Event> next();
  /// Ends a live trace as Ctrl-C does, or a file where it is. What is already captured still arrives.
  void stop();

  /// Of the events so far, whether or not they went to the timeline.
  TraceSummary summary() const;
  /// The exit status of a traced command that ended by itself, and otherwise 0.
  int command_status() const;

 private:
  void start_capture(CaptureRequest capture);
  void read_from(std::unique_ptr<Source> source);
  Target recorded_target() const;
  std::span<const Event> read();

  SessionRequest request_;
  Catalog catalog_;
  std::unique_ptr<Source> source_;
  LiveSource* live_ = nullptr;
  std::optional<Timeline> timeline_;
  /// A file's first events, which are read early, since its target is known only then.
  std::optional<std::span<const Event>> first_events_;
  DoubtLedger doubts_;  // of the events that next() gave out
  std::uint64_t events_ = 0;
  bool stopped_ = false;
  bool played_ = false;
};

}  // namespace tsuite
