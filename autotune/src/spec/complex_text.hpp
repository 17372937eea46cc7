#pragma once

#include <complex>
#include <optional>
#include <string_view>

namespace warptune {

/// Reads an imaginary or complex number as Python writes it, such as "2j", "1 - 0.5j" or "(1+2j)".
std::optional<std::complex<double>> parse_complex(std::string_view written);

}  // namespace warptune
