#include "common/symbols/process/process_table.hpp"

#include <algorithm>

namespace tsuite {
namespace {

constexpr std::size_t fewest_between_sweeps = 4096;

}  // namespace

ProcessTable::ProcessTable(bool live, const std::string& symfs, Catalog& catalog)
    : machine_{live, symfs, catalog, BinaryCache(live, symfs, catalog)},
      until_sweep_(fewest_between_sweeps) {}

ProcessImage& ProcessTable::find(LocalTid pid, LocalTid tid) {
  if (const auto known = processes_.find(pid); known != processes_.end()) return *known->second.image;
  ProcessImage& image = add(std::make_unique<ProcessImage>(pid, machine_));
  if (machine_.live && raw(pid) > 0) image.load(tid);
  return image;
}

void ProcessTable::fork(LocalTid parent, LocalTid child) {
  if (parent != child) add(std::make_unique<ProcessImage>(child, find(parent, parent)));
}

void ProcessTable::exec(LocalTid pid) { add(std::make_unique<ProcessImage>(pid, machine_)); }

ProcessImage& ProcessTable::add(std::unique_ptr<ProcessImage> image) {
  if (machine_.live && --until_sweep_ == 0) sweep();
  Entry& entry = processes_[image->pid()];
  entry = {std::move(image)};
  return *entry.image;
}

/// Exits can be lost, and a sample can follow one. A process that has just gone may still have samples on
/// their way, so it is dropped only at the second look.
void ProcessTable::sweep() {
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    const bool gone = !path_exists("/proc/" + std::to_string(raw(entry->first)));
    entry = std::exchange(entry.value().gone, gone) && gone ? processes_.erase(entry) : std::next(entry);
  }
  until_sweep_ = std::max(fewest_between_sweeps, processes_.size() / 2);
}

}  // namespace tsuite
