// Finds the long runs of a perf.data on another thread, so that the reader need only read them in their turn.
#pragma once

#include <cstdint>
#include <future>
#include <vector>

#include "common/formats/perf/header.hpp"

namespace tsuite::perf {

/// It leaves all but plain samples to the reader, and stops at a record that changes what follows it.
class Scout {
 public:
  /// Samples of one CPU, in time order, that fit in a block.
  struct Stretch {
    std::uint64_t offset = 0;
    std::size_t size = 0;
    std::uint64_t first_time = 0;
    std::uint64_t last_time = 0;
    Cpu cpu = no_cpu;
  };

  /// `offset` is that of a record.
  Scout(const RandomFile& file, const Header& header, std::uint64_t offset, std::size_t block_size);

  /// The first that begins at `offset` or later; null if there are no more. Offsets must not go back.
  const Stretch* from(std::uint64_t offset);

 private:
  /// What was found in one part of the file.
  struct Leg {
    std::vector<Stretch> stretches;
    std::uint64_t end = 0;
    bool last = false;
  };

  void set_out(std::uint64_t offset);
  Leg walk(std::uint64_t offset);
  void walk_block(ByteSpan bytes, Leg& leg);

  const RandomFile& file_;
  const Header& header_;
  std::size_t block_size_;
  Attributes::Recents recents_;
  Leg leg_;
  std::size_t passed_ = 0;
  std::future<Leg> next_leg_;  // it uses all the rest
};

}  // namespace tsuite::perf
