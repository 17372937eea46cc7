#include "tune/budget.hpp"

#include <algorithm>
#include <queue>

namespace cli {

std::vector<std::size_t> share_budget(const std::vector<Claim>& claims, std::size_t total) {
  std::vector<std::size_t> shares;
  std::size_t given = 0;
  for (const Claim& claim : claims)
    given += shares.emplace_back(std::max<std::size_t>(std::min(claim.least, claim.most), 1));
  // One at a time, to whichever has most weight for each that it would then have.
  std::priority_queue<std::pair<double, std::size_t>> queue;
  const auto enqueue = [&](std::size_t index) {
    if (shares[index] < claims[index].most)
      queue.emplace(claims[index].weight / static_cast<double>(shares[index] + 1), index);
  };
  for (std::size_t index = 0; index < claims.size(); ++index) enqueue(index);
  for (; given < total && !queue.empty(); ++given) {
    const std::size_t index = queue.top().second;
    queue.pop();
    ++shares[index];
    enqueue(index);
  }
  return shares;
}

}  // namespace cli
