// NVIDIA's device libraries on both devices. The kernels are in tests/data/portable.

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

#include "support/fixtures.hpp"

namespace {

class Libraries : public support::DeviceTest {
 protected:
  static constexpr int threads = 128;
  static constexpr int items = 4;
  static constexpr int tile = threads * items;

  /// What a row must hold, as a function of a thread of the grid or of an item.
  struct Row {
    std::string name;
    std::function<int(int)> wanted;
    int items_each = items;
  };

  void make_input(int blocks) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
    in_.resize(static_cast<std::size_t>(blocks) * tile);
    for (int& value : in_) value = static_cast<int>(random() % 1000);
  }

  static wt::Kernel kernel(const std::string& file, const std::string& name = "rows") {
    return wt::Kernel(wt::read(wt::data_folder() / "test-data/portable" / file),
                      {.name = name, .compiler = "llvm"});
  }

  template <class... Arguments>
  void check(const std::string& file, const std::vector<Row>& rows, const Arguments&... more) const {
    const int count = static_cast<int>(in_.size());
    const wt::Buffer<int> out(device(), rows.size() * count);
    kernel(file)(stream(), wt::Grid{count / tile}, wt::Buffer(device(), in_), out, more...);
    const std::vector<int> got = out.to_host();
    auto start = got.begin();
    for (const Row& row : rows) {
      std::vector<int> wanted(count);
      for (int index = 0; index < count; ++index) wanted[index] = row.wanted(index / row.items_each);
      EXPECT_EQ(std::vector(start, start + count), wanted) << row.name;
      start += count;
    }
  }

  [[nodiscard]] int in(int item) const { return in_[item]; }
  [[nodiscard]] int own(int thread) const { return in_[thread * items]; }

  /// The first numbers of the threads in `thread`'s group of `width`.
  [[nodiscard]] std::vector<int> group(int thread, int width) const {
    std::vector<int> values(width);
    for (int index = 0; index < width; ++index) values[index] = own((thread / width * width) + index);
    return values;
  }

  /// The items in `item`'s group of `width`.
  [[nodiscard]] std::vector<int> items_around(int item, int width = tile) const {
    const auto first = in_.begin() + (item / width * width);
    return {first, first + width};
  }

  /// Where the item comes from that a stable sort of each group of `width` puts at `item`.
  [[nodiscard]] std::vector<int> sorting(int width) const {
    std::vector<int> places(in_.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, {}, [&](int place) { return std::pair(place / width, in(place)); });
    return places;
  }

  static int sum(const std::vector<int>& values, std::size_t count = SIZE_MAX) {
    return std::accumulate(values.data(), values.data() + std::min(count, values.size()), 0);
  }
  static std::vector<int> with_parity(std::vector<int> values, int parity) {
    std::erase_if(values, [&](int value) { return value % 2 != parity % 2; });
    return values;
  }

 private:
  std::vector<int> in_;
};

TEST_P(Libraries, CubsWarpAndBlockPrimitivesAreRight) {
  make_input(2);
  const std::vector<int> in_warps = sorting(32 * items);
  const std::vector<int> in_blocks = sorting(tile);
  const auto striped = [&](int i) {
    return in((i / tile * tile) + (i % items * threads) + (i % tile / items));
  };
  const Row block_sum{"block sum",
                      [&](int t) { return t % threads == 0 ? sum(items_around(t * items)) : 0; }};
  const Row block_scan{"block scan", [&](int i) { return sum(items_around(i), i % tile); }, 1};
  const Row sorted{"block sort", [&](int i) { return in(in_blocks[i]); }, 1};
  const Row histogram{"histogram", [&](int t) {
                        return std::ranges::count(items_around(t * items), t % threads,
                                                  [](int value) { return value % threads; });
                      }};
  check("cub.cu",
        {{"warp sum", [&](int t) { return t % 32 == 0 ? sum(group(t, 32)) : 0; }},
         {"warp maximum", [&](int t) { return t % 8 == 0 ? std::ranges::max(group(t, 8)) : 0; }},
         {"warp scan", [&](int t) { return sum(group(t, 16), (t % 16) + 1); }},
         {"warp sort", [&](int i) { return in(in_warps[i]); }, 1},
         block_sum,
         block_scan,
         block_sum,
         block_scan,
         sorted,
         {"sorted values", [&](int i) { return in_blocks[i]; }, 1},
         sorted,
         {"heads", [&](int i) { return i % tile == 0 || in(in_blocks[i]) != in(in_blocks[i - 1]); }, 1},
         histogram,
         histogram,
         {"load", [&](int i) { return in(i); }, 1},
         {"exchange", striped, 1},
         {"store", [&](int t) { return striped((t / threads * tile) + (t % threads)); }}});
}

TEST_P(Libraries, CooperativeGroupsAreRight) {
  make_input(2);
  check("groups.cu", {{"rank", [](int t) { return t; }},
                      {"shuffle", [&](int t) { return group(t, 8)[3]; }},
                      {"ballot", [&](int t) { return std::ssize(with_parity(group(t, 8), 1)); }},
                      {"match", [&](int t) { return std::ssize(with_parity(group(t, 32), own(t))); }},
                      {"sum", [&](int t) { return sum(group(t, 32)); }},
                      {"maximum of two warps", [&](int t) { return std::ranges::max(group(t, 64)); }},
                      {"scan", [&](int t) { return sum(group(t, 8), t % 8); }},
                      {"scan of two warps", [&](int t) { return sum(group(t, 64), (t % 64) + 1); }},
                      {"labeled sum", [&](int t) { return sum(with_parity(group(t, 32), own(t))); }},
                      {"coalesced tickets",
                       [&](int t) { return t % threads < std::ssize(with_parity(group(t, threads), 1)); }},
                      {"copy", [&](int t) { return in(threads - 1 - (t % threads)); }}});
}

TEST_P(Libraries, LibcudacxxsAtomicsAndBarriersAreRight) {
  make_input(2);
  const auto total = [&](int t) { return sum(group(t, threads)); };
  check("libcudacxx.cu",
        {{"rotation", [&](int t) { return std::rotl<unsigned>(own(t), 27); }},
         {"counts of bits",
          [&](int t) { return std::bit_ceil<unsigned>(own(t)) + std::popcount<unsigned>(own(t)); }},
         {"atomic", total},
         {"atomic_ref", [&](int t) { return std::ranges::max(group(t, threads)); }},
         {"semaphore and latch", total},
         {"wait", [&](int t) { return group(t, threads).back(); }},
         {"copy", [&](int t) { return group(t, threads)[threads - 1 - (t % threads)]; }}});
}

TEST_P(Libraries, BlocksLookBackAtEachOther) {
  constexpr int blocks = 100;
  make_input(blocks);
  const wt::Buffer<std::byte> states(device(), 4096);
  kernel("look_back.cu", "clear")(stream(), wt::Grid{blocks}, states);
  std::vector<int> sums = items_around(0, blocks * tile);
  std::inclusive_scan(sums.begin(), sums.end(), sums.begin());
  check("look_back.cu", {{"scan", [&](int i) { return sums[i]; }, 1}}, states);
}

ON_EACH_DEVICE(Libraries);

}  // namespace
