#include "tests/fuzz/harness.hpp"

#include <cstdlib>

#include "common/base/error.hpp"
#include "common/formats/input.hpp"
#include "common/recording/chunk.hpp"
#include "common/timeline/timeline.hpp"
#include "session/open_trace.hpp"
#include "tests/support/traces/traced.hpp"

namespace tsuite::test {

void read_untrusted(std::string_view file) {
  try {
    Catalog catalog;
    const auto source =
        open_trace(Input::from_bytes("input", as_byte_span(file)), {.describe_other = true}, catalog);
    Timeline timeline(source->info(), catalog, {});
    Nanos last;
    for (auto batch = source->next(); !batch.empty(); batch = source->next()) {
      for (const Event& event : batch) {
        if (event.time < last || event.time > Nanos::max() || (event.cpu >= max_cpus && event.cpu != no_cpu))
          std::abort();
        last = event.time;
        catalog.labels(event.stack);
      }
      timeline.feed(batch);
    }
    timeline.finish();
  } catch (const Error&) {
    return;
  }
}

std::string recording_of_bare_chunks(std::string_view chunks) {
  std::string file = recording::file_header();
  recording::Checksum checksum(file);
  for (ByteCursor cursor(as_byte_span(chunks), {}); !cursor.rest().empty();) {
    const recording::ChunkType type{cursor.u8()};
    const std::size_t size = cursor.u16();
    const std::string_view body = as_text(cursor.take(std::min(size, cursor.rest().size())));
    file += framed({type, static_cast<std::uint32_t>(body.size()), body.empty() ? "" : zstd_compressed(body)},
                   checksum);
  }
  return file;
}

std::string bare_chunks_of(std::string_view file) {
  recording::ChunkDecompressor decompressor;
  std::string chunks;
  for (ByteCursor cursor(as_byte_span(file.substr(recording::file_header_size)), {});
       !cursor.rest().empty();) {
    recording::Chunk chunk{.type = recording::ChunkType{cursor.u32()}};
    const std::uint32_t stored_size = cursor.u32();
    chunk.plain_size = cursor.u32();
    cursor.u32();
    chunk.stored = as_text(cursor.take(stored_size));
    const std::string_view body = decompressor.decompress(chunk).substr(0, 0xffff);
    chunks +=
        {static_cast<char>(chunk.type), static_cast<char>(body.size()), static_cast<char>(body.size() >> 8U)};
    chunks += body;
  }
  return chunks;
}

}  // namespace tsuite::test
