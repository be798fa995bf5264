#include "common/render/svg/flame_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/render/assets/assets.hpp"
#include "common/render/report/abbreviation.hpp"
#include "common/render/report/json.hpp"
#include "common/render/svg/flame_layout.hpp"
#include "common/render/svg/picture.hpp"

namespace tsuite {
namespace {

// In pixels.
constexpr int margin = 16;
constexpr int picture_width = static_cast<int>(flame_width) + 2 * margin;
constexpr int row_height = 18;
constexpr int header_height = 74;
constexpr int note_height = 17;
constexpr int footer_height = 32;
constexpr double frame_letter = 6.63;  // the width of a letter in a frame
constexpr double prose_letter = 7;     // and the room allowed for one elsewhere
constexpr double default_min_width = 0.5;

// In columns.
constexpr std::size_t longest_label = 1000;
constexpr std::size_t longest_still_name = 200;
constexpr std::size_t longest_title = 100;
constexpr std::size_t note_width = 150;

constexpr std::string_view narrow_fill = "#eceff3";
constexpr std::string_view narrow_name = "narrower frames";

/// A colour is its place in the palette.
using FlameColour = std::uint8_t;

struct LegendEntry {
  FlameColour colour = 0;
  std::string_view meaning;
};

constexpr unsigned shades = 4;
constexpr unsigned kind_count = 8;
constexpr FlameColour unchanged = kind_count * shades + shades;

constexpr std::array<std::string_view, kind_count* shades + 2 * shades + 1> palette = {
    "#8fbcf2", "#9dc5f5", "#abcef7", "#b8d6f9",  // user
    "#f8bd72", "#f9c684", "#facf95", "#fbd7a5",  // kernel
    "#7dd3c8", "#8edad0", "#9fe0d7", "#afe6de",  // waker_user
    "#c3abf0", "#cbb6f3", "#d3c1f5", "#dacbf7",  // waker_kernel
    "#f58a8a", "#f58a8a", "#f58a8a", "#f58a8a",  // run_queue
    "#b9c3d0", "#b9c3d0", "#c4cdd8", "#c4cdd8",  // thread
    "#e0ddd5", "#e0ddd5", "#e0ddd5", "#e0ddd5",  // label
    "#93d67c", "#93d67c", "#93d67c", "#93d67c",  // on_cpu
    "#6ba6ee", "#8fbcf2", "#b3d1f6", "#d3e4f9",  // shrank
    "#e4e6ea",                                   // unchanged
    "#fadad6", "#f8bdb6", "#f59d94", "#f17c72",  // grew
};

constexpr std::array<std::string_view, kind_count> meanings = {
    "user", "kernel", "waker, user", "waker, kernel", "run queue", "thread", "remark", "on CPU"};

/// The kind picks the hue, and the name the shade, so a function looks the same in every graph.
FlameColour frame_colour(const ProfileFrame& frame) {
  unsigned hash = 0;
  for (const char letter : frame.name) hash = (hash * 31 + static_cast<unsigned char>(letter)) % 65'521;
  return static_cast<FlameColour>(raw(frame.kind) * shades + hash % shades);
}

LegendEntry kind_legend(ProfileFrame::Kind kind) {
  return {static_cast<FlameColour>(raw(kind) * shades + 1), meanings.at(raw(kind))};
}

/// Red for what grew and blue for what shrank, deeper the more it did.
FlameColour change_colour(std::int64_t before, std::int64_t after) {
  if (before == after) return unchanged;
  const double change =
      static_cast<double>(std::abs(after - before)) / static_cast<double>(std::max(before, after));
  constexpr std::array<double, shades> steps = {0.02, 0.15, 0.4, 0.8};
  const auto depth = std::upper_bound(steps.begin(), steps.end(), change) - steps.begin();
  return static_cast<FlameColour>(unchanged + (after > before ? depth : -depth));
}

std::vector<LegendEntry> change_legend() {
  return {{unchanged - shades, "shrank most"},
          {unchanged - 2, "shrank"},
          {unchanged, "within 2%"},
          {unchanged + 2, "grew"},
          {unchanged + shades, "grew most"}};
}

double share_of(std::int64_t part, std::int64_t whole) { return ratio(Nanos(part), Nanos(whole)); }

std::vector<std::string> wrapped(const std::vector<std::string>& notes) {
  std::vector<std::string> lines;
  for (const std::string& note : notes) {
    const std::string broken = tsuite::wrapped(note, note_width);
    for (const std::string_view line : split(broken, '\n')) lines.emplace_back(line);
  }
  return lines;
}

class FlameWriter {
 public:
  FlameWriter(const CallTree& tree, const FlameOptions& options)
      : tree_(tree),
        options_(options),
        frames_(select_flame_frames(tree, options)),
        boxes_(lay_out_flame(frames_.kept, min_width())),
        notes_(wrapped(all_notes())) {}

  std::string write() {
    svg_ = svg_opening(picture_width, height(), assets::flame_graph_css);
    write_header();
    svg_ += fmt::format("<g id=\"frames\" transform=\"translate(0 {})\">\n", height() - footer_height);
    for (const FlameBox& box : boxes_) write_box(box);
    svg_ += "</g>\n";
    write_footer();
    if (root().total > 0) {
      write_settings();
      write_table();
      svg_ += svg_script(assets::flame_graph_js);
    }
    svg_ += "</svg>\n";
    return std::move(svg_);
  }

 private:
  const FlameFrame& root() const { return frames_.kept.front(); }
  double min_width() const { return options_.min_width.value_or(default_min_width); }
  int top() const { return header_height + note_height * static_cast<int>(notes_.size()); }

  int height() const {
    std::uint32_t depth = 0;
    for (const FlameBox& box : boxes_) depth = std::max(depth, box.depth);
    return top() + row_height * static_cast<int>(depth + 1) + footer_height;
  }

  std::vector<std::string> all_notes() const {
    std::vector<std::string> notes = options_.notes;
    if (frames_.over_budget != 0) {
      notes.push_back(fmt::format("the {} narrowest or deepest frames are merged, to keep this file small",
                                  with_commas(frames_.over_budget)));
    }
    return notes;
  }

  std::string amount(std::int64_t weight) const {
    if (options_.is_time) return format_duration(Nanos(weight));
    std::string text = with_commas(static_cast<std::uint64_t>(weight / options_.weight_per_count));
    if (const std::int64_t rest = weight % options_.weight_per_count; rest != 0) {
      text += fmt::format("{:.3g}", share_of(rest, options_.weight_per_count)).substr(1);
    }
    return options_.count_name.empty() ? text : text + " " + options_.count_name;
  }

  std::string measure(const FlameFrame& frame) const {
    if (!options_.compare)
      return amount(frame.total) + ", " + format_share(share_of(frame.total, root().total));
    const std::int64_t after = frame.total - frame.before;
    std::string change = (after < frame.before ? "" : "+") + format_share(share_of(after, frame.before) - 1);
    if (frame.before == 0 || after == 0) change = after == 0 ? "gone" : "new";
    return fmt::format("{} \u2192 {}, {}", amount(frame.before), amount(after), change);
  }

  std::string summary() const {
    if (root().total == 0) return "There are no stacks to draw.";
    if (options_.compare) return measure(root()) + ". Widths are the sum of before and after.";
    const std::string total = amount(root().total) + " in all";
    return options_.duration == 0_ns ? total
                                     : total + ", in a trace of " + format_duration(options_.duration);
  }

  FlameColour colour(const FlameFrame& frame) const {
    return options_.compare ? change_colour(frame.before, frame.total - frame.before)
                            : frame_colour(tree_.frames()[frame.frame]);
  }

  std::string name(const FlameFrame& frame, std::size_t columns) const {
    return abbreviated(printable(tree_.frames()[frame.frame].name), columns);
  }

  std::vector<LegendEntry> legend() const {
    if (options_.compare) return change_legend();
    std::set<ProfileFrame::Kind> kinds;
    for (const FlameFrame& frame : frames_.kept) {
      if (frame.depth != 0) kinds.insert(tree_.frames()[frame.frame].kind);
    }
    std::vector<LegendEntry> entries;
    entries.reserve(kinds.size());
    for (const ProfileFrame::Kind kind : kinds) entries.push_back(kind_legend(kind));
    return entries;
  }

  void write_header() {
    svg_ += fmt::format("<text id=\"heading\" x=\"{}\" y=\"33\">{}</text>\n", margin,
                        xml_escaped(shortened(printable(options_.title), longest_title)));
    double x = margin;
    for (const LegendEntry& entry : legend()) {
      svg_ += fmt::format(R"(<rect x="{:.0f}" y="47" width="11" height="11" rx="2" fill="{}"/>)", x,
                          palette[entry.colour]);
      svg_ += fmt::format("<text x=\"{:.0f}\" y=\"57\">{}</text>\n", x + 16, entry.meaning);
      x += 32 + prose_letter * static_cast<double>(entry.meaning.size());
    }
    svg_ += fmt::format("<text id=\"summary\" x=\"{:.0f}\" y=\"57\">{}{}</text>\n", x,
                        x > margin ? "|\u2003" : "", xml_escaped(summary()));
    int y = header_height + 4;
    for (const std::string& note : notes_) {
      svg_ += fmt::format("<text class=\"note\" x=\"{}\" y=\"{}\">{}</text>\n", margin, y, xml_escaped(note));
      y += note_height;
    }
  }

  void write_box(const FlameBox& box) {
    const double x = margin + flame_width * share_of(box.left, root().total);
    const double width = flame_width * share_of(box.width, root().total);
    const int y = -row_height * static_cast<int>(box.depth + 1);
    const bool merged = box.frame == nullptr;
    const std::string label = merged ? std::string(narrow_name) : name(*box.frame, longest_still_name);
    svg_ += fmt::format(
        R"(<g{}><title>{}</title><rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"/>)",
        merged ? R"( class="narrow")" : "",
        xml_escaped(merged ? label : label + " (" + measure(*box.frame) + ")"), x, y,
        width > 2 ? width - 0.6 : width, row_height - 1, merged ? narrow_fill : palette[colour(*box.frame)]);
    if (const double room = (width - 7) / frame_letter; room >= 3) {
      svg_ += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", x + 4, y + 12.5,
                          xml_escaped(abbreviated(label, static_cast<std::size_t>(room))));
    }
    svg_ += "</g>\n";
  }

  void write_footer() {
    svg_ += fmt::format(
        R"svg(<g id="status" transform="translate(0 {})"><rect width="100%" height="{}" fill="#f3f5f8"/>)svg"
        R"(<text id="details" x="{}" y="17">{}</text></g>)"
        "\n",
        height() - footer_height + 6, footer_height - 6, margin,
        root().total > 0 ? "Open this file in a browser to zoom and search." : "");
  }

  void write_settings() {
    Json fills = Json::array();
    for (const std::string_view fill : palette) fills.push(fill);
    const Json settings =
        Json::object()
            .set("margin", margin)
            .set("row", row_height)
            .set("letter", frame_letter)
            .set("top", top())
            .set("footer", footer_height)
            .set("height", height())
            .set("minWidth", std::max(min_width(), 0.01))
            .set("compare", options_.compare)
            .set("complete", frames_.kept.size() == tree_.nodes().size() && tree_.omitted.empty())
            .set("time", options_.is_time)
            .set("countName", printable(options_.count_name))
            .set("weightPerCount", options_.weight_per_count)
            .set("narrowFill", narrow_fill)
            .set("palette", std::move(fills));
    svg_ += svg_metadata("settings", xml_escaped(settings.dump()));
  }

  /// A line for each name, and one for each frame: depth, name, colour, total, self and perhaps before.
  void write_table() {
    HashMap<CallTree::Index, std::size_t> numbers;
    std::vector<std::string> names;
    std::vector<std::string> rows;
    for (const FlameFrame& frame : frames_.kept) {
      const auto [place, added] = numbers.try_emplace(frame.frame, names.size());
      if (added) names.push_back(xml_escaped(name(frame, longest_label)));
      rows.push_back(
          fmt::format("{} {} {} {} {}", frame.depth, place->second, colour(frame), frame.total, frame.self));
      if (options_.compare) rows.back() += fmt::format(" {}", frame.before);
    }
    svg_ += svg_metadata("names", join(names, "\n"));
    svg_ += svg_metadata("table", join(rows, "\n"));
  }

  const CallTree& tree_;
  const FlameOptions& options_;
  FlameFrames frames_;
  std::vector<FlameBox> boxes_;
  std::vector<std::string> notes_;
  std::string svg_;
};

}  // namespace

std::string render_flame_graph(const CallTree& tree, const FlameOptions& options) {
  return FlameWriter(tree, options).write();
}

}  // namespace tsuite
