#pragma once

#include <optional>
#include <string>
#include <vector>
#include <warptune/options.hpp>

namespace warptune {

/// The parts of a key that a nearest-shape lookup never crosses: those marked `exact`, and specialised
/// values other than assumptions.
std::vector<std::string> exact_parts(const Options& options);

/// Compares part by part, as ratios, so that 16 x 4096 is far from 4096 x 16 though their volumes agree.
/// `place` has a call's key and its shape. A part of `key` that it lacks does not count. Empty if it differs
/// in an exact one.
std::optional<double> key_distance(const Config& place, const Config& key,
                                   const std::vector<std::string>& exact);

}  // namespace warptune
