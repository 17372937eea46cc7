#include "strategies/listing.hpp"
#include "strategies/strategies.hpp"

namespace warptune {
namespace {

class ExhaustiveSearch final : public Strategy {
 public:
  explicit ExhaustiveSearch(const SearchProblem& problem) : listing_(problem) {}

  std::vector<Point> propose(std::size_t count) override {
    std::vector<Point> batch;
    while (batch.size() < count) {
      std::optional<Point> point = listing_.next(reported_);
      if (!point) break;
      batch.push_back(std::move(*point));
    }
    return batch;
  }

  void report(const Point& point, std::optional<double> /*time_us*/) override { reported_.insert(point); }

 private:
  Listing listing_;
  std::set<Point> reported_;
};

}  // namespace

std::unique_ptr<Strategy> exhaustive_search(const SearchProblem& problem) {
  return std::make_unique<ExhaustiveSearch>(problem);
}

}  // namespace warptune
