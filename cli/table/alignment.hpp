#pragma once

#include <warptune/table.hpp>

namespace cli {

/// Two tunings of a range seldom have the same stretches. This cuts both at the edges of either, so that the
/// pieces pair up by their keys. A pair has the times of a shape that both measured, or else none.
void align_stretches(warptune::Table& before, warptune::Table& after);

}  // namespace cli
