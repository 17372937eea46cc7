// The shipped kernels on more than 2^31 elements. All inputs are 0 but for a few rows at the far end.

#include <sys/mman.h>

#include <cmath>
#include <cstring>
#include <warptune/attention.hpp>
#include <warptune/gemm.hpp>
#include <warptune/rows.hpp>
#include <warptune/shipped.hpp>

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::FloatNear;

constexpr std::int64_t past_int = (std::int64_t{1} << 31) + (1 << 21);

/// Zeros. The CPU's take memory only where they are touched.
template <class T>
class Vast {
 public:
  Vast(wt::Device device, std::int64_t count, std::int64_t shift)
      : device_(device), bytes_((count + shift) * sizeof(T)) {
    void* start = device.is_cpu() ? mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                  : owned_.emplace(device, bytes_).data();
    if (start == MAP_FAILED) throw std::runtime_error("no address space");
    start_ = start;
    span_ = {static_cast<T*>(start) + shift, static_cast<std::size_t>(count)};
  }
  Vast(const Vast&) = delete;
  Vast& operator=(const Vast&) = delete;
  ~Vast() {
    if (!owned_) munmap(start_, bytes_);
  }

  [[nodiscard]] wt::Span<T> all() const { return span_; }

  void fill_last(std::int64_t count, float value) const {
    const wt::Buffer values(device_, std::vector<T>(count, value));
    copy(values.data(), span_.data() + span_.size() - count, count);
    device_.synchronize();
  }

  [[nodiscard]] std::vector<float> last(std::int64_t count) const {
    const wt::Buffer<T> values(device_, count);
    copy(span_.data() + span_.size() - count, values.data(), count);
    const std::vector<T> host = values.to_host();
    return {host.begin(), host.end()};
  }

 private:
  void copy(const void* from, void* to, std::int64_t count) const {
    const wt::Kernel kernel(
        "__global__ void copy(const char* from, char* to, int n) { for (int i = threadIdx.x; i < n; i += "
        "128) to[i] = from[i]; }");
    kernel(device_.stream(), wt::Grid{1}, from, to, count * sizeof(T));
  }

  wt::Device device_;
  std::size_t bytes_;
  std::optional<wt::Allocation> owned_;
  void* start_ = nullptr;
  wt::Span<T> span_;
};

using Matrix = Vast<wt::bfloat16>;

/// The CPU would take too long over that many values, so it gets few rows, far apart. A GPU also gets memory
/// off its alignment, for the portable kernels.
class Large : public support::DeviceTest {
 protected:
  static std::vector<std::int64_t> shifts() {
    return device().is_cpu() ? std::vector<std::int64_t>{0} : std::vector<std::int64_t>{0, 1};
  }

  struct Rows {
    std::int64_t count;
    std::int64_t stride;
    std::int64_t elements;
  };
  static Rows rows_of(std::int64_t width) {
    const std::int64_t stride = device().is_cpu() ? past_int / 2 : width;
    const std::int64_t count = (past_int / stride) + 1;
    return {.count = count, .stride = stride, .elements = ((count - 1) * stride) + width};
  }

  /// With its default configuration, since tuning would copy the outputs.
  static wt::Kernel untuned(const std::string& name) {
    wt::Spec spec = wt::shipped(name);
    spec.options.on_miss = wt::OnMiss::nearest;
    return spec.kernel();
  }
};

TEST_P(Large, Gemm) {
  const Rows rows = rows_of(64);
  for (const std::int64_t shift : shifts()) {
    const Matrix a(device(), rows.elements, shift);
    const Matrix b(device(), 64 * 64, shift);
    const Matrix c(device(), rows.elements, shift);
    a.fill_last(64, 3);
    b.fill_last(64 * 64, 0.5);
    untuned("gemm")(stream(), a.all(), b.all(), c.all(), rows.count, 64, 64, 1, rows.stride, 64, rows.stride);
    EXPECT_THAT(c.last(64), Each(96));
    // The same rows as a batch.
    c.fill_last(64, 0);
    untuned("gemm")(stream(), a.all(), b.all(), c.all(), 1, 64, 64, 2, 64, 64, 64, rows.elements - 64, 0,
                    rows.elements - 64);
    EXPECT_THAT(c.last(64), Each(96));
  }
}

TEST_P(Large, GemmFp8) {
  if (device().is_cpu()) GTEST_SKIP() << "it takes no strides, and the CPU would take too long";
  constexpr std::int64_t rows = past_int / 128;
  for (const std::int64_t shift : shifts()) {
    const Vast<wt::float8_e4m3> a(device(), past_int, shift);
    const Vast<wt::float8_e4m3> b(device(), 128 * 128, shift);
    const Vast<float> scales(device(), rows, shift);
    const Matrix c(device(), past_int, shift);
    a.fill_last(128, 3);
    b.fill_last(128 * 128, 0.5);
    scales.fill_last(1, 2);
    untuned("gemm_fp8")(stream(), a.all(), scales.all(), b.all(), wt::Buffer(device(), std::vector{4.0F}),
                        c.all(), rows, 128, 128);
    EXPECT_THAT(c.last(128), Each(1536));
  }
}

TEST_P(Large, RowKernels) {
  for (const std::int64_t width : {1024, 32768}) {
    const Rows rows = rows_of(width);
    const Matrix x(device(), rows.elements, 0);
    const Matrix y(device(), rows.elements, 0);
    x.fill_last(width, -100);
    x.fill_last(4, 100);
    untuned("softmax")(stream(), x.all(), y.all(), rows.count, width, rows.stride, rows.stride);
    EXPECT_THAT(y.last(4), Each(0.25));
    untuned("rms_norm")(stream(), x.all(), nullptr, y.all(), rows.count, width, 0, rows.stride, rows.stride);
    EXPECT_THAT(y.last(4), Each(1));
    untuned("layer_norm")(stream(), x.all(), nullptr, nullptr, y.all(), rows.count, width, 1, rows.stride,
                          rows.stride);
    EXPECT_THAT(y.last(4),
                Each(FloatNear(199.5F / std::sqrt((160000.0F / static_cast<float>(width)) + 1), 0.5)));
    const Vast<float> loss(device(), rows.count, 0);
    untuned("cross_entropy")(stream(), x.all(), wt::Buffer<std::int64_t>(device(), rows.count), loss.all(),
                             rows.count, width, -1, rows.stride);
    EXPECT_THAT(loss.last(1), Each(FloatNear(200 + std::log(4.0F), 1e-4)));
  }
}

TEST_P(Large, Attention) {
  constexpr std::int64_t head = 128 * 64;
  const Rows heads = rows_of(head);
  for (const std::int64_t shift : shifts()) {
    const Matrix in(device(), heads.elements, shift);
    const Matrix out(device(), heads.elements, shift);
    in.fill_last(head, 2);
    untuned("attention")(stream(), in.all(), in.all(), in.all(), out.all(), 1, heads.count, 128, 64, false,
                         heads.count, 128, 0.125, 64, heads.stride, 0, 64, heads.stride, 0);
    EXPECT_THAT(out.last(head), Each(2));
  }
}

ON_EACH_DEVICE(Large);

}  // namespace
