// The picture is complete without its script, which adds hover and zoom. Zooming only changes the plot's
// viewBox.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/base/ranges.hpp"
#include "common/base/text.hpp"
#include "common/render/assets/assets.hpp"
#include "common/render/svg/picture.hpp"
#include "sched/map/chart.hpp"

namespace tsuite::sched {
namespace {

constexpr int page_width = 1180;
constexpr int plot_left = 190;
constexpr int plot_width = 970;
constexpr std::int64_t plot_units = 8'000'000;  // browsers draw in single precision

// These bound the file's size.
constexpr std::size_t most_cpu_stretches = 20'000;
constexpr std::size_t most_thread_stretches = 24'000;
constexpr std::size_t most_queue_steps = 12'000;
constexpr std::size_t most_thread_rows = 100;

constexpr std::array<std::string_view, 12> palette = {"#7fb2e5", "#f2b870", "#8fd19e", "#e79aa8",
                                                      "#b9a3e3", "#e3d36f", "#76cfcf", "#d9a0d0",
                                                      "#b3c97a", "#d2a888", "#9fb0f0", "#a9b8c4"};

class Picture {
 public:
  Picture(const Chart& chart, const std::vector<std::string>& notes) : chart_(chart), notes_(notes) {
    for (std::size_t thread = 0; thread < chart.tasks.size(); ++thread) by_activity_.push_back(thread);
    sort_largest_first(by_activity_, [&](std::size_t index) { return activity(index); });
    // The busiest threads differ in colour.
    colours_.resize(chart.tasks.size());
    for (std::size_t rank = 0; rank < by_activity_.size(); ++rank)
      colours_[by_activity_[rank]] = rank % palette.size();
    y_ = top_ = 92 + 15 * static_cast<int>(notes.size());
  }

  std::string draw() {
    draw_cpus();
    draw_threads();
    std::string svg = svg_opening(page_width, y_ + 36, assets::sched_map_css, "Scheduler map");
    const std::string area =
        fmt::format(R"(x="{}" y="{}" width="{}" height="{}")", plot_left, top_, plot_width, y_ - top_);
    svg += heading() + labels_;
    svg += fmt::format("<svg id=\"plot\" {} viewBox=\"0 {} {} {}\" preserveAspectRatio=\"none\">\n{}</svg>\n",
                       area, top_, plot_units, y_ - top_, plot_);
    svg +=
        fmt::format("<g id=\"axis\" class=\"axis\">{}</g>\n<g id=\"captions\"/>\n<rect id=\"surface\" {}/>\n",
                    axis(), area);
    svg += fmt::format("<rect id=\"band\" y=\"{}\" width=\"0\" height=\"{}\"/>\n<g id=\"tip\"/>\n", top_,
                       y_ - top_);
    const Json settings = Json::object()
                              .set("left", plot_left)
                              .set("width", plot_width)
                              .set("top", top_)
                              .set("bottom", y_)
                              .set("units", plot_units)
                              .set("length", std::max(1_ns, chart_.window.length()))
                              .set("start", chart_.window.begin);
    return svg + svg_metadata("settings", settings.dump()) + svg_metadata("names", names_) +
           svg_metadata("lanes", lanes_) + svg_script(assets::sched_map_js) + "</svg>\n";
  }

 private:
  Nanos activity(std::size_t thread) const {
    return chart_.tasks[thread].running + chart_.tasks[thread].runnable;
  }

  std::int64_t x_of(Nanos time) const {
    return std::llround(ratio(time - chart_.window.begin, chart_.window.length()) * plot_units);
  }

  /// Adds to a path a bar that stands on `floor`.
  void add_bar(std::string& path, Span span, double floor, double height) const {
    const std::int64_t x = x_of(span.begin);
    const std::int64_t width = std::max<std::int64_t>(1, x_of(span.end) - x);
    if (height >= 0.05)
      path += fmt::format("M{} {:g}v-{:.3g}h{}V{:g}", x, std::round(floor * 10) / 10, height, width,
                          std::round(floor * 10) / 10);
  }

  void add_path(std::string_view attribute, std::string_view value, const std::string& path) {
    if (!path.empty()) plot_ += fmt::format("<path {}=\"{}\" d=\"{}\"/>\n", attribute, value, path);
  }

  void add_text(std::string_view style, int x, int y, const std::string& text) {
    labels_ +=
        fmt::format("<text class=\"{}\" x=\"{}\" y=\"{}\">{}</text>\n", style, x, y, xml_escaped(text));
  }

  std::size_t name_number(std::size_t thread) {
    const auto [place, fresh] = name_numbers_.try_emplace(thread, name_numbers_.size());
    if (fresh) names_ += xml_escaped(chart_.tasks[thread].name.label()) + "\n";
    return place->second;
  }

  void begin_lane(std::string_view kind, int height, std::size_t name) {
    lanes_ += fmt::format("\n{} {} {} {}", kind, y_, height, name);
    lane_end_ = chart_.window.begin;
    y_ += height;
  }

  void record(Span span, std::initializer_list<std::int64_t> figures) {
    lanes_ += fmt::format(";{} {}", (span.begin - lane_end_).count(), span.length().count());
    for (const std::int64_t figure : figures) lanes_ += fmt::format(" {}", figure);
    lane_end_ = span.end;
  }

  void draw_cpu(Cpu cpu, std::span<const CpuStretch> lane, int height) {
    begin_lane("cpu", height, cpu);
    add_text("name", plot_left - 8, y_ - height / 2 + 4, fmt::format("CPU {}", cpu));
    std::string idle;
    std::string unknown;
    std::array<std::string, palette.size()> busy;
    add_bar(idle, chart_.window, y_, height);
    for (const CpuStretch& stretch : lane) {
      const double busy_height = height * ratio(stretch.busy, stretch.span.length());
      if (stretch.busy > 0_ns)
        add_bar(busy.at(colours_[stretch.top[0].thread]), stretch.span, y_, busy_height);
      add_bar(unknown, stretch.span, y_ - busy_height,
              height * ratio(stretch.unknown, stretch.span.length()));
      record(stretch.span, {stretch.busy.count(), stretch.unknown.count()});
      for (const CpuStretch::Occupant& occupant : stretch.top) {
        if (occupant.time > 0_ns)
          lanes_ += fmt::format(" {} {}", name_number(occupant.thread), occupant.time.count());
      }
    }
    add_path("class", "idle", idle);
    add_path("class", "unknown", unknown);
    for (std::size_t colour = 0; colour < busy.size(); ++colour)
      add_path("fill", palette.at(colour), busy.at(colour));
  }

  void draw_queue(Cpu cpu, const std::vector<double>& depths, int height) {
    begin_lane("queue", height, cpu);
    const auto hundredths = [&](std::size_t i) { return std::llround(depths[i] * 100); };
    std::string path;
    for (std::size_t first = 0, last = 0; first < depths.size(); first = ++last) {
      while (last + 1 < depths.size() && hundredths(last + 1) == hundredths(first)) ++last;
      const Span span{part_of(chart_.window, first, depths.size()).begin,
                      part_of(chart_.window, last, depths.size()).end};
      if (hundredths(first) <= 0 || span.empty()) continue;
      const double bar = height * depths[first] / deepest_;
      add_bar(path, span, y_ - height + bar, bar);
      record(span, {hundredths(first)});
    }
    add_path("class", "runnable", path);
  }

  void draw_cpus() {
    const std::vector<Cpu>& cpus = chart_.cpus;
    if (cpus.empty()) return;
    Lanes<CpuStretch> lanes = chart_.cpu_lanes.select({cpus.begin(), cpus.end()});
    lanes.shrink_to(most_cpu_stretches);
    grain_ = lanes.grain();
    std::vector<std::vector<double>> depths;
    for (const Cpu cpu : cpus) {
      depths.push_back(chart_.queues.means(cpu, chart_.window,
                                           std::clamp<std::size_t>(most_queue_steps / cpus.size(), 8, 2000)));
      deepest_ = std::max(deepest_, *std::max_element(depths.back().begin(), depths.back().end()));
    }
    const bool roomy = cpus.size() <= 32;
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      draw_cpu(cpus[i], lanes[i], roomy ? 20 : 8);
      draw_queue(cpus[i], depths[i], roomy ? 10 : 4);
      y_ += roomy ? 3 : 1;
    }
  }

  void draw_thread(std::size_t thread, std::span<const ThreadStretch> lane) {
    constexpr int height = 12;
    begin_lane("thread", height, name_number(thread));
    add_text("name", plot_left - 8, y_ - 2, shortened(printable(chart_.tasks[thread].name.label()), 28));
    std::string running;
    std::string runnable;
    std::string blocked;
    std::string unknown;
    // Blocked is what shows where nothing else is drawn.
    if (!lane.empty()) add_bar(blocked, {lane.front().span.begin, lane.back().span.end}, y_, height);
    for (const ThreadStretch& stretch : lane) {
      double floor = y_;
      const auto stack = [&](std::string& path, Nanos time) {
        const double bar = height * ratio(time, stretch.span.length());
        add_bar(path, stretch.span, floor, bar);
        floor -= bar;
      };
      stack(running, stretch.running);
      stack(runnable, stretch.runnable);
      stack(unknown, stretch.span.length() - stretch.running - stretch.runnable - stretch.blocked);
      record(stretch.span, {stretch.running.count(), stretch.runnable.count(), stretch.blocked.count()});
    }
    add_path("class", "blocked", blocked);
    add_path("class", "unknown", unknown);
    add_path("class", "runnable", runnable);
    add_path("class", "running", running);
    y_ += 2;
  }

  void draw_threads() {
    std::vector<std::size_t> threads = by_activity_;
    std::erase_if(threads, [&](std::size_t thread) {
      return !chart_.tasks[thread].chosen || chart_.tasks[thread].name.folded != 0 ||
             (activity(thread) == 0_ns && !chart_.narrowed);
    });
    const std::size_t all = threads.size();
    threads.resize(std::min(all, most_thread_rows));
    y_ += 24;
    add_text("section", 20, y_ - 6,
             threads.size() < all ? fmt::format("The {} most active of {} threads", threads.size(), all)
                                  : "Threads, most active first");
    Lanes<ThreadStretch> lanes = chart_.thread_lanes.select(threads);
    lanes.shrink_to(most_thread_stretches);
    grain_ = std::max(grain_, lanes.grain());
    for (std::size_t i = 0; i < threads.size(); ++i) draw_thread(threads[i], lanes[i]);
  }

  std::string axis() const {
    constexpr std::size_t ticks = 10;
    std::string text;
    for (std::size_t i = 0; i < ticks; ++i) {
      text +=
          fmt::format(R"(<line x1="{0}" x2="{0}" y1="{1}" y2="{2}"/><text x="{0}" dx="3" y="{3}">{4}</text>)",
                      plot_left + plot_width * i / ticks, top_ - 14, y_, top_ - 5,
                      format_duration(part_of(chart_.window, i, ticks).begin - chart_.window.begin));
    }
    return text;
  }

  std::string heading() const {
    std::string text = fmt::format(
        "<text id=\"heading\" x=\"20\" y=\"28\">Scheduler map</text>\n<text x=\"20\" y=\"46\">{} from {}. "
        "Under each CPU hang the "
        "threads waiting for it; the full depth is {:.3g}.{}</text>\n<text id=\"hint\" x=\"{}\" y=\"66\" "
        "text-anchor=\"end\"/>\n",
        format_duration(chart_.window.length()), format_timestamp(chart_.window.begin), deepest_,
        grain_ > 0_ns ? fmt::format(" Stretches under {} may be merged, with heights for their shares.",
                                    format_duration(grain_))
                      : "",
        plot_left + plot_width);
    int x = 20;
    for (const char* state : {"running", "runnable", "blocked", "unknown"}) {
      text += fmt::format(
          "<rect class=\"{0}\" x=\"{1}\" y=\"57\" width=\"10\" height=\"10\"/><text x=\"{1}\" dx=\"14\" "
          "y=\"66\">{0}</text>\n",
          state, x);
      x += 80;
    }
    for (std::size_t i = 0; i < notes_.size(); ++i) {
      text += fmt::format("<text class=\"note\" x=\"20\" y=\"{}\">{}</text>\n", 83 + 15 * i,
                          xml_escaped(notes_[i]));
    }
    return text +
           "<g id=\"reset\" style=\"display:none\"><rect x=\"1080\" y=\"12\" width=\"80\" height=\"22\"/>"
           "<text x=\"1120\" y=\"27\" text-anchor=\"middle\">Reset zoom</text></g>\n";
  }

  const Chart& chart_;
  const std::vector<std::string>& notes_;
  std::vector<std::size_t> by_activity_;
  std::vector<std::size_t> colours_;
  std::map<std::size_t, std::size_t> name_numbers_;
  int top_ = 0;
  int y_ = 0;
  double deepest_ = 1;
  Nanos grain_;
  Nanos lane_end_;
  std::string labels_;
  std::string plot_;
  std::string names_;
  std::string lanes_;
};

}  // namespace

std::string render_chart_svg(const Chart& chart, const std::vector<std::string>& notes) {
  return Picture(chart, notes).draw();
}

}  // namespace tsuite::sched
