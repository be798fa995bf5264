#include "common/formats/open_trace.hpp"

#include "common/base/error.hpp"
#include "common/formats/input.hpp"
#include "common/formats/perf/header.hpp"
#include "common/formats/perf/reader.hpp"
#include "common/formats/recording/format.hpp"
#include "common/formats/recording/reader.hpp"

namespace tsuite {

std::unique_ptr<Source> open_trace(const std::string& path, const ReadOptions& options, Catalog& catalog) {
  return open_trace(Input::open(path), options, catalog);
}

std::unique_ptr<Source> open_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                   Catalog& catalog) {
  const std::string start(as_text(input->peek(16)));
  if (start.starts_with(recording::magic)) return open_recording(std::move(input), catalog);
  if (perf::has_magic(start)) return open_perf_data(std::move(input), options, catalog);
  throw Error(input->name() + " is not a trace", "tsuite reads its own recordings and perf.data");
}

}  // namespace tsuite
