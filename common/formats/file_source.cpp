#include "common/formats/file_source.hpp"

namespace tsuite {

void Batch::count(std::string_view name, std::uint64_t count, std::string_view message) {
  if (count != 0)
    add(no_cpu, Tid::none).payload = Doubt{catalog_.intern(name), catalog_.intern(message), count};
}

void Batch::warn(std::string_view name, std::string_view message) {
  add(no_cpu, Tid::none).payload = Doubt{catalog_.intern(name), catalog_.intern(message)};
}

std::span<const Event> FileSource::next() {
  batch_.clear();
  if (ended_ || fill()) return batch_.events();
  ended_ = true;
  finish();
  batch_.count("damaged_records", damaged_records_, "records were damaged, and were skipped");
  batch_.count("damaged_formats", bad_formats_,
               "event formats were not understood, so their events were skipped");
  batch_.count("late_events", late_, "events were out of order, and were given the time of the one before");
  if (const std::string damage = input_->damage(); !damage.empty()) {
    batch_.warn("damaged_compression", damage + "; the report covers what came before");
  }
  return batch_.events();
}

void FileSource::warn_of_shifted_states() {
  batch_.warn("shifted_states",
              "this kernel wrote each task state one bit too high; the states were corrected");
}

}  // namespace tsuite
