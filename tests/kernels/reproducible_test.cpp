// With `reproducible`, a row's bits depend neither on the winner nor on the rows around it.

#include <numeric>
#include <set>
#include <warptune/shipped.hpp>

#include "kernels/array.hpp"

namespace {

class Reproducible : public support::DeviceTest {
 protected:
  static wt::Spec spec_of(const std::string& name) {
    wt::Spec spec = wt::shipped(name);
    spec.options.reproducible = true;
    return spec;
  }

  /// The start of a buffer after one launch. A workload's random values do not depend on its shape.
  static std::vector<std::byte> first_bytes(const wt::Workload& workload, const std::string& buffer,
                                            std::size_t count) {
    device().synchronize();
    std::vector<std::byte> bytes = workload.read(buffer).bytes;
    bytes.resize(count);
    return bytes;
  }
};

TEST_P(Reproducible, GemmGivesOneResultForEveryAllowedTileAndBatchSize) {
  const wt::Spec spec = spec_of("gemm");
  const wt::Kernel kernel = spec.kernel();
  constexpr int columns = 72;
  std::set<std::vector<std::byte>> results;
  std::size_t launches = 0;
  for (const int rows : {1, 70}) {
    const wt::Workload workload(spec, kernel.signature(device()), device(),
                                {{"M", rows}, {"N", columns}, {"K", 1032}});
    const wt::Result tuned = kernel.tune(workload.call());
    EXPECT_TRUE(!tuned.config.contains("SPLIT") || tuned.config["SPLIT"] == 1);
    const std::vector<wt::TableEntry> entries = kernel.table().entries();
    for (const wt::Measurement& each : entries.back().candidates) {
      if (each.config.contains("SPLIT") && each.config["SPLIT"] != 1) continue;
      kernel.launch(each.config, workload.call());
      results.insert(first_bytes(workload, "c", std::size_t{2} * columns));
      ++launches;
    }
  }
  EXPECT_GE(launches, 4);
  EXPECT_EQ(results.size(), 1);
}

TEST_P(Reproducible, ARowIsTheSameInAnyBatch) {
  for (const std::string name : {"softmax", "layer_norm", "rms_norm"}) {
    const wt::Spec spec = spec_of(name).define({{"TYPE", wt::dtype::f32}});
    const wt::Kernel kernel = spec.kernel();
    constexpr int width = 1000;
    std::set<std::vector<std::byte>> results;
    for (const int rows : {1, 3, 200}) {
      const wt::Workload workload(spec, kernel.signature(device()), device(),
                                  {{"rows", rows}, {"width", width}});
      kernel(workload.call());
      results.insert(first_bytes(workload, "y", std::size_t{4} * width));
    }
    EXPECT_EQ(results.size(), 1) << name;
    EXPECT_NE(*results.begin(), std::vector<std::byte>(std::size_t{4} * width)) << name;
    EXPECT_EQ(kernel.table().entries().size(), 0) << name;
  }
}

TEST_P(Reproducible, ARowOfOddWidthIsTheSameInAnyPlace) {
  const wt::Kernel kernel = spec_of("softmax").define({{"TYPE", wt::dtype::f32}}).kernel();
  for (const std::int64_t width : {1001, 20001}) {
    const support::Numbers row = support::draw(width, 1);
    std::set<std::vector<float>> results;
    for (const std::int64_t rows : {1, 130}) {
      std::vector<float> values;
      for (std::int64_t index = 0; index < rows; ++index) values.insert(values.end(), row.begin(), row.end());
      const wt::Buffer x(device(), values);
      kernel(stream(), x, x, rows, width, width, width);
      values = x.to_host();
      for (auto first = values.begin(); first != values.end(); first += width)
        results.emplace(first, first + width);
    }
    ASSERT_EQ(results.size(), 1) << width;
    EXPECT_NEAR(std::accumulate(results.begin()->begin(), results.begin()->end(), 0.0), 1, 1e-5);
  }
}

ON_EACH_DEVICE(Reproducible);

}  // namespace
