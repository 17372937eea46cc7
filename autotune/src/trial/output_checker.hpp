#pragma once

#include <string>
#include <vector>
#include <warptune/function_ref.hpp>

#include "trial/admission.hpp"
#include "trial/comparer.hpp"
#include "trial/snapshot.hpp"

namespace warptune {

/// Checks what a launch has left in a snapshot's outputs: against the expected values, or else by sorting
/// launches into groups that agree.
class OutputChecker {
 public:
  /// The footprint's contents are what each launch starts from. `copies` must outlive the checker.
  OutputChecker(const MemoryStreams& streams, const Comparer& comparer, const Footprint& footprint,
                const Snapshot& copies, Agreement agreement);

  /// `launch` runs the same work again on the copies as they are. It is needed if the first launch left
  /// elements as they were, which may then have held the right values already.
  Admission check(FunctionRef<void()> launch);

  /// Once a candidate has written every element and read none, the next is likely to as well. It then needs
  /// one launch, on outputs that are disturbed beforehand. This disturbs them, or returns false. The caller
  /// holds the turn.
  bool disturb_ahead() const;
  /// Empty unless that launch wrote every element rightly. Only `check`, on the real data, may reject.
  std::optional<Admission> check_disturbed();

 private:
  struct Output {
    std::string name;
    /// Without the expected values, which each group has.
    Comparer::Arrays arrays;
    /// Memory of no one type may hold addresses, so it is never disturbed.
    bool is_typed;
    /// The kernel's results depend on what it held.
    bool is_read = false;
    StreamMemory marks{};
  };
  struct Expectation {
    Comparer::Arrays arrays;
    Comparer::Bounds bounds;
    /// Empty for a reference's values, which are borrowed.
    StreamMemory memory{};
  };
  struct Group {
    /// One for each output. Empty once the group has had to make room.
    std::vector<Expectation> expectations{};
    std::size_t members = 1;
    /// Its last member wrote all of every output, and read none.
    bool writes_all = false;
  };

  [[nodiscard]] Expectation expect(const Output& output, const void* values) const;
  Membership classify();
  void make_room();
  [[nodiscard]] std::string difference_from(const Group& group) const;
  void find_coverage(const Group& group, FunctionRef<void()> launch, Admission& admission);
  [[nodiscard]] bool reads_only_zeros(const Footprint& footprint) const;

  MemoryStreams streams_;
  const Comparer* comparer_;
  const Snapshot* copies_;
  Agreement agreement_;
  bool has_reference_;
  bool has_blank_inputs_;
  std::vector<Output> outputs_;
  /// With a reference, its values are the only group.
  std::vector<Group> groups_;
};

}  // namespace warptune
