#include "oncpu/profile/fields.hpp"

#include <fmt/core.h>

#include "common/base/text.hpp"

namespace tsuite::oncpu {
namespace {

Cell known(std::string_view text) { return text.empty() ? Cell() : Cell::text(text); }

}  // namespace

ProfileFields& ProfileFields::add(std::string title, std::string key, Cell cell, Column::Align align) {
  if (title.empty() && key.empty()) return *this;
  columns_.push_back({std::move(title), std::move(key), align});
  cells_.push_back(std::move(cell));
  return *this;
}

ProfileFields& ProfileFields::add_amount(const std::string& prefix, const std::optional<Amount>& amount) {
  return add("", prefix + "_ns", amount ? Cell::duration(amount->time) : Cell())
      .add("", prefix + "_share", amount ? Cell::share(amount->share) : Cell())
      .add("", prefix + "_samples", amount ? Cell::count(amount->samples) : Cell());
}

ProfileFields& ProfileFields::add_function(const Function& function) {
  return add("", "name", Cell::text(function.name))
      .add("", "module", known(function.module()))
      .add("", "path", known(function.path))
      .add("", "space", Cell::text(function.kernel ? "kernel" : "user"));
}

ProfileFields& ProfileFields::add_identity(const HotSpot& row, const Grouping& grouping) {
  constexpr auto left = Column::Align::left;
  const bool by_symbol = grouping.has(SortKey::symbol);
  for (const SortKey key : grouping.keys) {
    switch (key) {
      case SortKey::comm: add("Command", "comm", row.comm ? Cell::text(*row.comm) : Cell(), left); break;
      case SortKey::pid: add("PID", "pid", Cell::count(row.pid)); break;
      case SortKey::tid: add("TID", "tid", Cell::count(row.tid)); break;
      case SortKey::cpu: add("CPU", "cpu", Cell::count(row.cpu)); break;
      case SortKey::dso:
        add("Module", by_symbol ? "" : "module", known(row.function.module()), left);
        if (!by_symbol) add("", "path", known(row.function.path));
        break;
      case SortKey::symbol:
        add("Function", "", Cell::text(marked_name(row.function)), left).add_function(row.function);
        break;
    }
  }
  return *this;
}

Json ProfileFields::json() const {
  Json object = Json::object();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].key.empty()) object.set(columns_[i].key, cells_[i].json());
  }
  return object;
}

std::string marked_name(const Function& function) {
  return (function.kernel ? "[k] " : "[.] ") + function.name;
}

std::string describe_samples(const Samples& samples) {
  std::string text = counted(samples.total.samples, "sample");
  if (samples.counter != NameId::none) text += fmt::format(" of {}", samples.catalog->name(samples.counter));
  if (samples.side != Side::both) text += samples.side == Side::kernel ? " in the kernel" : " in user space";
  if (samples.total.samples == 0) return text;
  if (samples.time) return text + fmt::format(", {} on the CPU", format_duration(*samples.time));
  return text + ", standing for " + counted(samples.total.events, "event");
}

}  // namespace tsuite::oncpu
