#pragma once

#include <warptune/function_ref.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// A key's candidates were timed at whichever of its shapes came first. This is the one that is likeliest to
/// be fastest at another, or null for the winner. `rounds_now` gives 0 for one that cannot serve that shape.
const Measurement* best_for_shape(const TableEntry& outcome, FunctionRef<double(const Config&)> rounds_now);

}  // namespace warptune
