#pragma once

#include <nlohmann/json.hpp>

#include "support/fixtures.hpp"

namespace support {

/// Runs `warptune` in the test's folder, which starts with axpy.cu and axpy.toml.
class CommandTest : public DeviceTest {
 protected:
  CommandTest() {
    write("axpy.cu", fresh(R"(__global__ void axpy(const TYPE* x, TYPE* y, float alpha, int n) {
      const int i = blockIdx.x * BLOCK + threadIdx.x;
      if (i < n) y[i] += alpha * x[i];
    })"));
    write("axpy.toml", R"toml(source = "axpy.cu"
      key = ["n"]
      block = ["BLOCK"]
      grid = ["cdiv(n, BLOCK)"]
      flops = "2 * n"
      bytes = "12 * n"
      defines = { TYPE = "float" }
      space = { BLOCK = [32, 64, 128, 256] }
      arguments = { x = { size = "n", fill = 3 }, y = { size = "n", fill = 1 }, alpha = 2.0 }
      shapes = [{ n = 1000 }, { n = 2000 }])toml");
  }

  /// Commands that take a device get the test's.
  [[nodiscard]] static std::vector<std::string> command(std::vector<std::string> words) {
    if (words[0] == "tune" || words[0] == "run" || words[0] == "bench")
      words.insert(words.end(), {"--device", GetParam()});
    words.insert(words.begin(), prefix() / "bin/warptune");
    return words;
  }

  [[nodiscard]] Finished run(const std::vector<std::string>& words,
                             const std::vector<std::string>& environment = {}) const {
    return run_program(command(words), folder(), environment);
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): it also checks the status
  nlohmann::json run_json(std::vector<std::string> words,
                          const std::vector<std::string>& environment = {}) const {
    words.emplace_back("--json");
    const Finished finished = run(words, environment);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return nlohmann::json::parse(finished.out);
  }
};

}  // namespace support
