#include "common/formats/file_source.hpp"

#include "common/event/doubt_table.hpp"

namespace tsuite {

std::span<const Event> FileSource::next() {
  batch_.clear();
  if (ended_ || fill()) return batch_.events();
  ended_ = true;
  std::vector<Warning> doubts = finish();
  count_doubt(doubts, "damaged_records", damaged_records_);
  count_doubt(doubts, "damaged_formats", bad_formats_);
  count_doubt(doubts, "late_events", late_);
  if (const std::string damage = input_->damage(); !damage.empty())
    doubts.push_back(doubt("damaged_compression", damage));
  for (const Warning& warning : doubts) batch_.add(no_cpu, Tid::none).payload = warning.for_stream(catalog_);
  return batch_.events();
}

}  // namespace tsuite
