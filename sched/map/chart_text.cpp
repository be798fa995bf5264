#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/ranges.hpp"
#include "common/base/text.hpp"
#include "sched/map/chart.hpp"

namespace tsuite::sched {
namespace {

constexpr std::size_t most_letters = 12;
constexpr std::size_t most_stacked_rows = 12;  // beyond this, the queues go beside the CPUs
constexpr std::size_t stacked_columns = 80;
constexpr std::size_t beside_columns = 40;

/// Threads that share a letter.
struct LetterGroup {
  std::vector<std::uint32_t> threads;
  Nanos running;
  bool chosen = false;
};

std::vector<LetterGroup> largest_groups(const Chart& chart, bool by_name) {
  std::vector<LetterGroup> groups;
  std::map<std::pair<std::string, bool>, std::size_t> places;
  for (std::uint32_t index = 0; index < chart.tasks.size(); ++index) {
    const Chart::Task& task = chart.tasks[index];
    if (task.running == 0_ns) continue;
    std::size_t place = groups.size();
    if (by_name) place = places.try_emplace({task.name.comm.value_or("?"), task.chosen}, place).first->second;
    if (place == groups.size()) groups.push_back({.chosen = task.chosen && chart.narrowed});
    groups[place].threads.push_back(index);
    groups[place].running += task.running;
  }
  sort_largest_first(groups, &LetterGroup::running);
  // The target has the first letters, but leaves some for its neighbours.
  std::size_t promoted = 0;
  std::stable_partition(groups.begin(), groups.end(), [&](const LetterGroup& group) {
    return group.chosen && promoted++ < most_letters * 2 / 3;
  });
  groups.resize(std::min(groups.size(), most_letters));
  return groups;
}

/// A letter for each thread if that tells the story, and otherwise for each name.
std::vector<LetterGroup> choose_groups(const Chart& chart) {
  Nanos all;
  Nanos lettered;
  for (const Chart::Task& task : chart.tasks) all += task.running;
  std::vector<LetterGroup> groups = largest_groups(chart, false);
  for (const LetterGroup& group : groups) lettered += group.running;
  const bool folded = std::ranges::any_of(
      groups, [&](const LetterGroup& group) { return chart.tasks[group.threads.front()].name.folded != 0; });
  return ratio(lettered, all) >= 0.9 && !folded ? groups : largest_groups(chart, true);
}

/// One column of one CPU, or of several. Times are in nanoseconds.
struct Tile {
  double length = 0;
  double busy = 0;
  double unknown = 0;
  double queue = 0;
  std::map<std::size_t, double> groups;

  void merge(const Tile& other) {
    length += other.length;
    busy += other.busy;
    unknown += other.unknown;
    queue = std::max(queue, other.queue);
    for (const auto& group : other.groups) groups[group.first] += group.second;
  }
  std::optional<std::size_t> leader() const {
    const auto top = std::max_element(groups.begin(), groups.end(),
                                      [](const auto& a, const auto& b) { return a.second < b.second; });
    return top == groups.end() ? std::nullopt : std::optional(top->first);
  }
};

/// `group_of` maps a thread's index to what the tiles count it as.
template <typename GroupOf>
std::vector<Tile> tiles_of(const Chart& chart, Cpu cpu, std::size_t count, GroupOf group_of) {
  const auto as_double = [](Nanos time) { return static_cast<double>(time.count()); };
  const std::vector<double> depths = chart.queues.means(cpu, chart.window, count);
  const std::span<const CpuStretch> lane = chart.cpu_lanes[cpu];
  std::vector<Tile> tiles(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Span part = part_of(chart.window, i, count);
    Tile& tile = tiles[i];
    tile = {.length = as_double(part.length()), .unknown = as_double(part.length()), .queue = depths[i]};
    auto stretch = std::partition_point(lane.begin(), lane.end(),
                                        [&](const CpuStretch& each) { return each.span.end <= part.begin; });
    for (; stretch != lane.end() && stretch->span.begin < part.end; ++stretch) {
      const double inside = ratio(stretch->span.within(part).length(), stretch->span.length());
      tile.busy += inside * as_double(stretch->busy);
      tile.unknown -= inside * as_double(stretch->span.length() - stretch->unknown);
      for (const CpuStretch::Occupant& occupant : stretch->top) {
        if (occupant.time > 0_ns) tile.groups[group_of(occupant.thread)] += inside * as_double(occupant.time);
      }
    }
  }
  return tiles;
}

char queue_mark(double depth) {
  if (depth < 0.5) return depth < 0.1 ? ' ' : '.';
  return depth < 9.5 ? static_cast<char>('0' + std::lround(depth)) : '!';
}

class TimelinePainter {
 public:
  TimelinePainter(const Chart& chart, const TimelineView& view)
      : chart_(chart),
        view_(view),
        groups_(choose_groups(chart)),
        letters_(chart.tasks.size(), most_letters) {
    for (std::size_t letter = 0; letter < groups_.size(); ++letter) {
      for (const std::uint32_t thread : groups_[letter].threads) letters_[thread] = letter;
    }
    const std::size_t most_rows = std::max<std::size_t>(1, view.style.max_rows.value_or(chart.cpus.size()));
    cpus_in_row_ = std::max<std::size_t>(1, (chart.cpus.size() + most_rows - 1) / most_rows);
    stacked_ = chart.cpus.size() <= most_stacked_rows * cpus_in_row_;
    columns_ = stacked_ ? stacked_columns : beside_columns;
  }

  std::string paint() const {
    const Span window = chart_.window;
    std::string text = fmt::format("{} from {}; a column is {}\n\n", format_duration(window.length()),
                                   format_timestamp(window.begin),
                                   format_duration(window.length() / static_cast<std::int64_t>(columns_)));
    if (!stacked_) text += fmt::format("{:11}{:{}}{}\n", "", "who ran", columns_ + 8, "threads waiting");
    text += fmt::format("{:>9}  {} {:>5}{}\n", "CPU", axis(), "busy", stacked_ ? "" : "  " + axis());
    for (std::size_t first = 0; first < chart_.cpus.size(); first += cpus_in_row_) {
      text += row(std::span(chart_.cpus).subspan(first, std::min(cpus_in_row_, chart_.cpus.size() - first)));
    }
    return without_trailing_spaces(text + "\n" + legend());
  }

 private:
  static std::string without_trailing_spaces(const std::string& text) {
    std::string result;
    for (const char each : text) {
      if (each == '\n') result.erase(result.find_last_not_of(' ') + 1);
      result += each;
    }
    return result;
  }

  std::string axis() const {
    constexpr std::size_t step = 10;
    std::string text;
    for (std::size_t column = 0; column < columns_; column += step) {
      const Nanos offset = part_of(chart_.window, column, columns_).begin - chart_.window.begin;
      text += padded(shortened("|" + (column == 0 ? "0" : format_duration(offset)), step), step);
    }
    return text;
  }

  /// With --color-pids only those threads have a colour.
  std::string coloured(std::size_t letter, char mark) const {
    if (!view_.style.colour || letter >= groups_.size()) return {mark};
    const std::vector<std::uint32_t>& pids = view_.coloured_pids;
    const auto listed = [&](std::int32_t id) {
      return std::binary_search(pids.begin(), pids.end(), static_cast<std::uint32_t>(id));
    };
    const bool picked = std::any_of(groups_[letter].threads.begin(), groups_[letter].threads.end(),
                                    [&](std::uint32_t thread) {
                                      const ThreadName& name = chart_.tasks[thread].name;
                                      return listed(name.tid.value_or(-1)) || listed(name.pid.value_or(-1));
                                    });
    if (!pids.empty() && !picked) return {mark};
    return fmt::format("\x1b[{}m{}\x1b[0m", (letter < 6 ? 31 : 85) + letter, mark);
  }

  std::string occupant_mark(const Tile& tile) const {
    if (tile.unknown > tile.length / 2) return "?";
    if (tile.busy <= tile.length / 20) return ".";
    const bool mostly = tile.busy >= tile.length / 2;
    const std::size_t letter = tile.leader().value_or(most_letters);
    if (letter == most_letters) return mostly ? "#" : "+";
    return coloured(letter, static_cast<char>((mostly ? 'A' : 'a') + static_cast<int>(letter)));
  }

  std::string row(std::span<const Cpu> cpus) const {
    std::vector<Tile> tiles(columns_);
    bool picked = false;
    for (const Cpu cpu : cpus) {
      const std::vector<Tile> own =
          tiles_of(chart_, cpu, columns_, [&](std::uint32_t thread) { return letters_[thread]; });
      for (std::size_t i = 0; i < columns_; ++i) tiles[i].merge(own[i]);
      picked = picked || std::binary_search(view_.coloured_cpus.begin(), view_.coloured_cpus.end(), cpu);
    }
    Tile whole;
    std::string occupants;
    std::string queue;
    for (const Tile& tile : tiles) {
      whole.merge(tile);
      occupants += occupant_mark(tile);
      queue += queue_mark(tile.queue);
    }
    std::string name = padded(
        cpus.size() == 1 ? std::to_string(cpus.front()) : fmt::format("{}-{}", cpus.front(), cpus.back()), 9,
        true);
    if (picked && view_.style.colour) name = "\x1b[41m" + name + "\x1b[0m";
    const double known = whole.length - whole.unknown;
    const std::string busy = known >= 1 ? fmt::format("{:.0f}%", 100 * whole.busy / known) : "-";
    return fmt::format("{}  {} {:>5}{}  {}\n", name, occupants, busy, stacked_ ? "\n  waiting" : "", queue);
  }

  std::string legend() const {
    std::string text;
    for (std::size_t letter = 0; letter < groups_.size(); ++letter) {
      const LetterGroup& group = groups_[letter];
      const ThreadName& name = chart_.tasks[group.threads.front()].name;
      std::uint64_t threads = 0;
      for (const std::uint32_t thread : group.threads) threads += chart_.tasks[thread].name.stands_for();
      const std::string label = group.threads.size() == 1
                                    ? name.label()
                                    : fmt::format("{} ({} threads)", name.comm.value_or("?"), threads);
      text += fmt::format("  {} {:>8}  {}", coloured(letter, static_cast<char>('A' + letter)),
                          format_duration(group.running), padded(shortened(printable(label), 34), 34));
      if (letter % 2 == 1 || letter + 1 == groups_.size()) text += '\n';
    }
    text +=
        "\nA letter is who ran most, in lower case if the CPU was mostly idle. # + others  . idle  ? "
        "unknown\n";
    text +=
        fmt::format("Waiting is the mean number of threads in the {}queue: . under one half  ! ten or more\n",
                    cpus_in_row_ > 1 ? "row's deepest " : "");
    if (cpus_in_row_ > 1)
      text += fmt::format("A row is {} CPUs: -C picks some, and -E {} shows all.\n", cpus_in_row_,
                          chart_.cpus.size());
    return text;
  }

  const Chart& chart_;
  const TimelineView& view_;
  std::vector<LetterGroup> groups_;
  std::vector<std::size_t> letters_;  // by thread index; `most_letters` for those without one
  std::size_t cpus_in_row_ = 1;
  bool stacked_ = true;
  std::size_t columns_ = 0;
};

}  // namespace

std::string render_timeline(const Chart& chart, const TimelineView& view) {
  return TimelinePainter(chart, view).paint();
}

void stream_timeline(const Chart& chart, Output& output) {
  const auto describe = [&](Cpu cpu, Span part, const Tile& tile) {
    const auto time = [](double nanos) { return Nanos(std::llround(std::clamp(nanos, 0.0, 4e18))); };
    const ThreadName name = tile.leader() ? chart.tasks[*tile.leader()].name : ThreadName();
    return Fields()
        .add("cpu", cpu)
        .add("begin_ns", Cell::timestamp(part.begin))
        .add("end_ns", Cell::timestamp(part.end))
        .add("busy_ns", time(tile.busy))
        .add("unknown_ns", time(tile.unknown))
        .add("waiting_ns", time(tile.queue * tile.length))
        .add("tid", Cell::tid(name))
        .add("comm", name.comm);
  };
  RowStream rows(output, "timeline", describe(0, {}, {}).columns());
  for (const Cpu cpu : chart.cpus) {
    const std::vector<Tile> tiles =
        tiles_of(chart, cpu, stacked_columns, [](std::uint32_t thread) { return thread; });
    for (std::size_t i = 0; i < tiles.size(); ++i)
      rows.add(describe(cpu, part_of(chart.window, i, tiles.size()), tiles[i]));
  }
}

}  // namespace tsuite::sched
