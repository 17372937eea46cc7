#pragma once

#include <functional>
#include <memory>
#include <warptune/reference.hpp>

#include "trial/snapshot.hpp"

namespace warptune {

/// Makes the right outputs on copies of the footprint, and has the footprint point to them. They last as long
/// as the result. With files, the outputs that have none are taken out of the footprint.
std::unique_ptr<Snapshot> make_expected(const Reference& reference, const Signature& interface,
                                        const Call& call, Footprint& footprint);

}  // namespace warptune
