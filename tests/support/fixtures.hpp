#pragma once

#include <gmock/gmock-matchers.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <vector>
#include <warptune/warptune.hpp>

namespace wt = warptune;

namespace warptune {
inline void PrintTo(const Config& config, std::ostream* out) { *out << config; }
}  // namespace warptune

namespace support {

/// Collects the library's warnings, and gives each test a folder.
class Test : public testing::Test {
 protected:
  Test();
  ~Test() override;

  [[nodiscard]] std::string warnings() const;
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// Returns its path.
  std::filesystem::path write(const std::string& name, const std::string& content) const;

 private:
  mutable std::mutex mutex_;
  std::string warnings_;
  std::filesystem::path folder_;
};

/// Runs once on the CPU and once on the GPU, where it is skipped if there is none.
class DeviceTest : public Test, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override;
  [[nodiscard]] static wt::Device device() { return wt::Device::parse(GetParam()); }
  [[nodiscard]] static wt::Stream stream() { return device().stream(); }
};

/// Skipped if there is no GPU.
class GpuTest : public Test {
 protected:
  void SetUp() override;
  [[nodiscard]] static wt::Device device() { return wt::Device::cuda(0); }
  [[nodiscard]] static wt::Stream stream() { return device().stream(); }
};

class HopperTest : public GpuTest {
 protected:
  void SetUp() override;
};

/// Makes a source differ from every other test's, so that it finds no winner in the cache that they share.
std::string fresh(const std::string& source);

/// Whether the toolkit has "nvrtc" or "nvcc".
bool has_compiler(const std::string& name);

std::string read_text(const std::filesystem::path& path);

struct Finished {
  int status;
  std::string out;
  std::string err;
};
/// Runs a program in `folder`. `environment` holds NAME=VALUE, and the first for a name counts.
Finished run_program(const std::vector<std::string>& command, const std::filesystem::path& folder,
                     const std::vector<std::string>& environment = {});
/// The cache of this run of the tests.
std::filesystem::path cache_folder();
/// The install's root, or the build tree's.
std::filesystem::path prefix();

/// With -fconstexpr-steps=2000000000, compiles for minutes. An empty loop would use up those steps at once.
inline constexpr const char* endless = R"(
  constexpr int spin() { for (unsigned n = 1;;) if ((n *= 3) == 0) return 0; }
  constexpr int x = spin();
  __global__ void k() {})";

/// Adds one in place.
inline constexpr const char* bump = R"(
  __global__ void bump(float* x, int n, int fastest) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += 1;
  })";

/// Passes if `action` throws an `Expected` whose message holds all of `parts`.
template <class Expected>
testing::AssertionResult throws(const std::function<void()>& action, const std::vector<std::string>& parts) {
  try {
    action();
  } catch (const Expected& error) {
    for (const std::string& part : parts) {
      if (std::string(error.what()).find(part) != std::string::npos) continue;
      return testing::AssertionFailure() << "the message lacks \"" << part << "\":\n" << error.what();
    }
    return testing::AssertionSuccess();
  } catch (const std::exception& error) {
    return testing::AssertionFailure() << "another type was thrown:\n" << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace support

#define EXPECT_ERROR(Expected, statement, ...) \
  EXPECT_TRUE(support::throws<wt::Expected>([&] { static_cast<void>(statement); }, {__VA_ARGS__}))

#define ON_EACH_DEVICE(Suite)                                       \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "cuda"), \
                           [](const testing::TestParamInfo<std::string>& each) { return each.param; })
