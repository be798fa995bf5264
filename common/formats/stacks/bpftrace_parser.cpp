// bpftrace's maps. An entry is "@name[KEY, KEY]: COUNT", and a key that is a stack has a line for each frame,
// leaf first.
#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/formats/stacks/parsers.hpp"
#include "common/frames/names.hpp"

namespace tsuite::text {
namespace {

/// "@name" of a line that opens an entry, or of a map without keys.
std::string_view map_in(std::string_view line) {
  if (!line.starts_with('@')) return {};
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  return line.substr(0, line.find_first_not_of(letters, 1));
}

/// Where "]:" closes the keys; npos if they go on.
std::size_t end_of_keys(std::string_view text) {
  return text.ends_with("]:") ? text.size() - 2 : text.rfind("]: ");
}

bool is_histogram_row(std::string_view line) { return line.ends_with('|'); }

/// The text does not mark kernel frames, but a kernel stack has a known root.
bool is_kernel_stack(const std::vector<std::string>& stack) {
  return has_trait(stack.back(), Frame::Space::kernel,
                   trait::from_user | trait::boilerplate | trait::interrupt_entry);
}

class BpftraceParser final : public StackParser {
 public:
  explicit BpftraceParser(StackSink& sink) : sink_(sink) {}

  void read(std::string_view line) override {
    const std::string_view text = trim(line);
    if (opens_bpftrace_entry(text)) {
      if (open_) sink_.reject();
      begin_entry(map_in(text));
      read_keys(text.substr(map_.size() + 1));
    } else if (!open_) {
      const bool other_result = !map_in(text).empty() || is_histogram_row(text);
      if (!other_result && !read_banner(text, sink_.summary)) sink_.reject();
    } else if (text.starts_with(',') || text.starts_with(']')) {
      read_keys(text);
    } else if (indented_ && text.size() == line.size()) {
      sink_.reject();
      spoiled_ = true;
    } else {
      indented_ = text.size() != line.size();
      if (!std::exchange(in_stack_, true)) stacks_.emplace_back();
      stacks_.back().emplace_back(function_in(text));
      sink_.check_depth(++depth_);
    }
  }

  void finish() override {
    if (open_) sink_.reject();
    if (sink_.summary.stacks != 0) return;
    if (!uncounted_map_.empty()) {
      throw Error(fmt::format("the map {} of {} has no single number for each stack", uncounted_map_,
                              sink_.file_name),
                  "fill it with count() or sum(), and not hist(), lhist() or stats()");
    }
    // With no stack anywhere, the keys are all that there is to draw.
    begin_entry("");
    sink_.summary.map = first_map_;
    sink_.summary.other_maps = stackless_maps_;
    add_waiting(first_entries_);
  }

 private:
  void begin_entry(std::string_view map) {
    if (map != map_) {
      if (first_entries_.empty()) {
        first_map_ = map_;
        first_entries_ = std::move(waiting_);
      } else if (!waiting_.empty()) {
        note(stackless_maps_);
      }
      waiting_.clear();
    }
    map_ = map;
    keys_.clear();
    stacks_.clear();
    depth_ = 0;
    open_ = true;
    spoiled_ = false;
  }

  void note(std::vector<std::string>& maps) const {
    constexpr std::size_t most_named = 8;
    if (maps.size() < most_named && std::find(maps.begin(), maps.end(), map_) == maps.end())
      maps.push_back(map_);
  }

  void read_keys(std::string_view text) {
    in_stack_ = false;
    const std::size_t end = end_of_keys(text);
    for (const std::string_view key : split(text.substr(0, end), ',')) {
      if (!trim(key).empty()) keys_.emplace_back(trim(key));
      sink_.check_depth(++depth_);
    }
    if (end == std::string_view::npos) return;
    open_ = false;
    if (!spoiled_) end_entry(trim(text.substr(end + 2)));
  }

  void end_entry(std::string_view count) {
    StackTextSummary& summary = sink_.summary;
    const bool counted = parse_weight(count).has_value();
    // Maps count different things, so only one is read: the first that has stacks.
    if (!stacks_.empty() && summary.map.empty() && counted) {
      summary.map = map_;
      add_waiting(waiting_);
    }
    if (map_ == summary.map) return counted ? add_entry(count) : sink_.reject();
    if (!counted && (!stacks_.empty() || uncounted_map_.empty())) uncounted_map_ = map_;
    if (!stacks_.empty()) {
      note(summary.other_maps);
    } else if (summary.map.empty() && counted) {
      waiting_.append(count).append(",").append(join(keys_, ",")).append("\n");
    }
  }

  /// The other keys, such as a name, are the roots. Then come the stacks, the kernel's last.
  void add_entry(std::string_view count) {
    if (stacks_.size() == 2 && is_kernel_stack(stacks_[1]) && !is_kernel_stack(stacks_[0]))
      std::swap(stacks_[0], stacks_[1]);
    std::vector<std::string_view> frames(keys_.begin(), keys_.end());
    for (auto stack = stacks_.rbegin(); stack != stacks_.rend(); ++stack)
      frames.insert(frames.end(), stack->rbegin(), stack->rend());
    add(std::move(frames), count);
  }

  void add_waiting(std::string& entries) {
    for (std::string_view rest = entries; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
      const std::vector<std::string_view> words = split(rest.substr(0, rest.find('\n')), ',');
      add({words.begin() + 1, words.end()}, words.front());
    }
    entries.clear();
  }

  void add(std::vector<std::string_view> frames, std::string_view count) {
    if (frames.empty()) frames.emplace_back("[unknown]");
    sink_.add({frames, *parse_weight(count)});
  }

  StackSink& sink_;
  // The entry being read.
  std::string map_;
  std::vector<std::string> keys_;
  std::vector<std::vector<std::string>> stacks_;
  std::size_t depth_ = 0;
  bool open_ = false;
  bool in_stack_ = false;
  bool spoiled_ = false;

  bool indented_ = false;  // early versions did not indent frames
  /// Entries without a stack, as lines of "COUNT,KEY,KEY", until their map turns out to have stacks.
  std::string waiting_;
  std::string first_map_;
  std::string first_entries_;                // the same, of the first map
  std::vector<std::string> stackless_maps_;  // after the first
  std::string uncounted_map_;
};

}  // namespace

bool opens_bpftrace_entry(std::string_view line) {
  line = trim(line);
  const std::string_view map = map_in(line);
  return !map.empty() && line.substr(map.size()).starts_with('[') &&
         (line.ends_with('[') || line.ends_with(',') || end_of_keys(line) != std::string_view::npos);
}

std::unique_ptr<StackParser> bpftrace_parser(StackSink& sink) {
  return std::make_unique<BpftraceParser>(sink);
}

}  // namespace tsuite::text
