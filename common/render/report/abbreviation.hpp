// Fits text that may hold the long, dotted names of Java, Python and Go functions.
#pragma once

#include <string>
#include <string_view>

namespace tsuite {

/// As shortened(), but "com.example.Shop.checkOut" first becomes "..Shop.checkOut", and then "S..checkOut".
std::string abbreviated(std::string_view text, std::size_t width);

}  // namespace tsuite
