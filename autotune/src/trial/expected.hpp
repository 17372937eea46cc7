#pragma once

#include <warptune/reference.hpp>

#include "trial/admission.hpp"
#include "trial/comparer.hpp"
#include "trial/snapshot.hpp"

namespace warptune {

/// The right outputs of a call, as its reference gives them.
class Expected {
 public:
  /// Makes them on copies, and has the footprint point to them. With files, the outputs that have none are
  /// taken out of it. All but the reference are borrowed.
  Expected(Reference reference, const Signature& interface, const Call& call, Footprint& footprint);

  /// What the reference itself leaves unwritten, for which it runs again. Empty for files, which cannot tell.
  [[nodiscard]] Coverage coverage(const Comparer& comparer, const Agreement& agreement) const;

 private:
  void run_on(const Snapshot& copies) const;

  Reference reference_;
  const Signature* interface_;
  const Call* call_;
  const Footprint* footprint_;
  Snapshot values_;
};

}  // namespace warptune
