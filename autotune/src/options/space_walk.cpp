#include "options/space_walk.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "system/interrupt.hpp"

namespace warptune {
namespace {

/// About a second's worth. Steps are counted, and not time, so that every host finds the same default.
constexpr std::size_t most_steps = std::size_t{1} << 25;
/// Finding a point earns more, so that a space that is large but easy is listed whole.
constexpr std::size_t steps_for_a_point = 128;
/// A constraint that is a function needs a whole `Config`, and may be Python's.
constexpr std::size_t steps_of_a_function = 64;
constexpr std::size_t steps_between_interrupts = std::size_t{1} << 18;
constexpr std::size_t most_drawn = 65'536;

}  // namespace

ValidSpace::Walk::Walk(const ValidSpace& owner, std::span<const Rule> rules, std::size_t limit)
    : owner_(owner), limit_(limit), tuned_(owner.names_.size()) {
  const Space& space = owner.implementation_->space;
  std::size_t names = space.configs().empty() ? 0 : space.configs().front().size();
  if (!space.configs().empty()) dimensions_.push_back({space.configs().size(), 0, names});
  for (const Space::Axis& axis : space.axes()) {
    dimensions_.push_back({axis.values.size(), names, names + 1});
    ++names;
  }
  point_.resize(dimensions_.size());

  std::vector<Test> constant_tests;
  for (const Rule& rule : rules) {
    // A function, and a num_warps that follows from the block, may depend on any tuned value.
    const bool reads_all = rule.needs > names;
    const std::vector<std::string> read =
        reads_all ? std::vector<std::string>() : rule.constraint->expression.names();
    Test test{.rule = &rule, .reads = {}};
    std::vector<Test>* tests = &constant_tests;
    for (std::size_t index = 0; index < dimensions_.size(); ++index) {
      Dimension& dimension = dimensions_[index];
      const auto own =
          std::span(owner.names_).subspan(dimension.first_name, dimension.last_name - dimension.first_name);
      if (!reads_all && std::ranges::find_first_of(own, read) == own.end()) continue;
      test.reads.set(bit_of(index));
      tests = &dimension.tests;
    }
    tests->push_back(test);
  }
  if (first_failure(constant_tests) == nullptr) extend(0);
}

void ValidSpace::Walk::assign(std::size_t dimension, std::uint32_t index) {
  const Space& space = owner_.implementation_->space;
  const std::size_t lists = space.configs().empty() ? 0 : 1;
  point_[dimension] = index;
  for (std::size_t name = dimensions_[dimension].first_name; name < dimensions_[dimension].last_name;
       ++name) {
    tuned_[name] = Scalar::borrow(dimension < lists ? space.configs()[index][owner_.names_[name]]
                                                    : space.axes()[dimension - lists].values[index]);
  }
  spend(1);
}

const ValidSpace::Walk::Test* ValidSpace::Walk::first_failure(const std::vector<Test>& tests) {
  for (const Test& test : tests) {
    const Rule& rule = *test.rule;
    const bool needs_config = rule.needs > (dimensions_.empty() ? 0 : dimensions_.back().last_name);
    spend(needs_config ? steps_of_a_function : test.reads.count() / 2);
    if (!owner_.holds(rule, tuned_, [&] { return owner_.config(point_); })) return &test;
  }
  return nullptr;
}

void ValidSpace::Walk::spend(std::size_t steps) {
  if ((steps_ + steps) / steps_between_interrupts != steps_ / steps_between_interrupts) check_interrupt();
  steps_ += steps;
}

ValidSpace::Walk::Dimensions ValidSpace::Walk::extend(std::size_t dimension) {
  if (dimension == dimensions_.size()) {
    found.push_back(point_);
    return ~Dimensions();
  }
  Dimensions blamed;
  for (std::uint32_t index = 0; index < dimensions_[dimension].values && found.size() < limit_; ++index) {
    gave_up |= steps_ > most_steps + (steps_for_a_point * found.size());
    if (gave_up) return {};
    assign(dimension, index);
    const Test* failed = first_failure(dimensions_[dimension].tests);
    const Dimensions causes = failed != nullptr ? failed->reads : extend(dimension + 1);
    if (!causes.test(bit_of(dimension))) return causes;
    blamed |= causes;
  }
  return blamed;
}

void ValidSpace::Walk::add_samples() {
  std::set<Point> seen(found.begin(), found.end());
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): every host must draw the same
  for (steps_ = 0; steps_ < most_steps && found.size() < most_drawn;) {
    std::size_t dimension = 0;
    for (; dimension < dimensions_.size(); ++dimension) {
      assign(dimension, static_cast<std::uint32_t>(random() % dimensions_[dimension].values));
      if (first_failure(dimensions_[dimension].tests) != nullptr) break;
    }
    if (dimension == dimensions_.size() && seen.insert(point_).second) found.push_back(point_);
  }
}

}  // namespace warptune
