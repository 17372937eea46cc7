// Tunes CUB's sum and sort through their host code (cub.cu), and then runs each from its bundle.

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <warptune/warptune.hpp>

namespace wt = warptune;

namespace {

template <class T>
wt::Kernel tuned(const char* launcher, const wt::Space& space, const wt::Buffer<T>& in,
                 const wt::Buffer<T>& out) {
  const wt::Kernel kernel(wt::read("cub.cu"), {.space = space, .key = {"pow2(n)"}, .launcher = launcher});
  const wt::Result result = kernel.tune(in.device().stream(), in, out, in.size());
  std::cout << launcher << ": " << result.config << " is the fastest of " << result.candidates.size() << '\n';
  return wt::Kernel::load(kernel.bundle());
}

bool sums_and_sorts(wt::Device device) {
  std::vector<unsigned> keys(device.is_cpu() ? 20'000 : 1 << 24);
  std::ranges::generate(keys, std::mt19937(std::random_device()()));
  std::vector<int> digits(keys.size());
  std::ranges::transform(keys, digits.begin(), [](unsigned key) { return static_cast<int>(key % 10); });

  const wt::Buffer terms(device, digits);
  const wt::Buffer<int> total(device, 1);
  const wt::Kernel sum =
      tuned("sum<THREADS, ITEMS>", wt::Space{}.tune("THREADS", {256}).tune("ITEMS", {8, 16}), terms, total);
  sum(device.stream(), terms, total, terms.size());

  const wt::Buffer unsorted(device, keys);
  const wt::Buffer<unsigned> sorted(device, keys.size());
  const wt::Kernel sort = tuned("sort<THREADS, ITEMS>",
                                wt::Space{}.tune("THREADS", {384}).tune("ITEMS", {12, 20}), unsorted, sorted);
  sort(device.stream(), unsorted, sorted, unsorted.size());

  std::ranges::sort(keys);
  return total.to_host()[0] == std::reduce(digits.begin(), digits.end()) && sorted.to_host() == keys;
}

}  // namespace

int main() {
  try {
    const bool is_right = sums_and_sorts(wt::Device::best());
    std::cout << (is_right ? "both are right\n" : "a result is wrong\n");
    return is_right ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
