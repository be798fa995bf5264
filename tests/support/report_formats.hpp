// Reads a report back from each of its formats.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tsuite::test {

/// Each row by its columns' names. No field may hold a comma or a quote of its own.
std::vector<std::map<std::string, std::string>> csv_rows(std::string_view csv);

/// By stack: names from the root on, between ';' and without "_[k]".
using Weights = std::map<std::string, std::int64_t>;

Weights folded_weights(std::string_view folded);
/// Of the default sample type.
Weights pprof_weights(std::string_view pprof);
/// The share of the picture's width that the boxes of each name take.
std::map<std::string, double> svg_shares(std::string_view svg);

}  // namespace tsuite::test
