#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Widths are percentages, so a chart fills any screen and its text keeps its size.
namespace cli::report {

/// For the top of an axis: to 1, 2, 4, 6 or 8 times a power of ten.
double round_up(double value);

/// A bar of `share` of the full width, with a mark at another.
std::string bar(double share, std::optional<double> mark = {});

/// A logarithmic axis from 1 to `most`, a power of two, for `strip`s below it.
std::string ratio_axis(double most);
/// A dot for each ratio, and a mark at another. Those beyond `most` lie at the end.
std::string strip(const std::vector<double>& ratios, std::optional<double> mark, double most);

/// Many values in their order, as a bounded number of columns that each show a range and its median.
std::string range_chart(const std::vector<double>& values, std::string_view unit);

/// How many of the ratios lie near 1, and how many further off. `noun` heads the counts.
std::string ratio_histogram(const std::vector<double>& ratios, std::string_view title, std::string_view noun);

}  // namespace cli::report
