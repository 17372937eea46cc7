#include "strategies/point_source.hpp"
#include "strategies/strategies.hpp"

namespace warptune {
namespace {

class RandomSearch final : public Strategy {
 public:
  explicit RandomSearch(const SearchProblem& problem) : source_(problem) {}

  std::vector<Point> propose(std::size_t count) override {
    std::vector<Point> batch;
    source_.fill(batch, count, taken_);
    return batch;
  }

  void report(const Point& point, std::optional<double> /*time_us*/) override { taken_.insert(point); }

 private:
  PointSource source_;
  std::set<Point> taken_;
};

}  // namespace

std::unique_ptr<Strategy> random_search(const SearchProblem& problem) {
  return std::make_unique<RandomSearch>(problem);
}

}  // namespace warptune
