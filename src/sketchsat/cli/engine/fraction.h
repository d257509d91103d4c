#pragma once

#include <boost/config.hpp>
#include <boost/rational.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace sketchsat::cli {

// An exact number. Those that are kept have at most 18 digits above and below the line, so that no
// operation on two of them overflows.
using Fraction = boost::rational<boost::int128_type>;

// Nothing if it has more digits.
std::optional<Fraction> IfShort(const Fraction& number);

// Reads `12`, `0.5` or `1e-3`. Nothing for any other text, or for a number that is not short.
std::optional<Fraction> ReadDecimal(std::string_view text);
// The digits of a number that is not negative. Nothing if they do not end within 18 places.
std::optional<std::string> AsDecimal(const Fraction& number);

}  // namespace sketchsat::cli
