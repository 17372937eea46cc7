#include <complex>

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;
using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

class ComplexNumbers : public support::DeviceTest {
 protected:
  /// Copies a number, twice with each precision, since a repeated call takes a shorter path.
  template <class Host>
  static void expect_copies(const std::string& header, const std::string& type) {
    SCOPED_TRACE(type);
    const wt::Kernel kernel("#include <" + header + ">\n__global__ void put(Number* y, Number a) { *y = a; }",
                            {.defines = {{"Number", type}}, .block = {1}, .grid = {1}});
    const wt::Buffer<Host> y(device(), 1);
    const auto put = [&](auto number) {
      kernel(stream(), y, number);
      EXPECT_THAT(y.to_host(), ElementsAre(static_cast<Host>(number)));
    };
    put(Complex64(1, 2));
    put(Complex64(3, -4));
    put(Complex128(0.1, 6));
    put(Complex128(7, 0.8));
    put(Complex64(9, 10));
  }
};

TEST_P(ComplexNumbers, ConvertToTheDeclaredPrecision) {
  expect_copies<Complex64>("cuComplex.h", "cuFloatComplex");
  expect_copies<Complex128>("cuComplex.h", "cuDoubleComplex");
  expect_copies<Complex64>("cuda/std/complex", "cuda::std::complex<float>");
  expect_copies<Complex128>("thrust/complex.h", "thrust::complex<double>");
}

TEST_P(ComplexNumbers, AreTunedOnAndSetVariables) {
  wt::Kernel kernel(support::fresh(R"(
    __constant__ float2 offset;
    __global__ void add(double2* y, double2 a) { *y = {a.x + offset.x, a.y + offset.y}; })"),
                    {.block = {1}, .space = wt::Space{}.tune("V", {0, 1}), .key = {"a.y"}, .grid = {1}});
  kernel.set("offset", Complex128(10, 20));
  const wt::Buffer<Complex128> y(device(), 1);
  EXPECT_EQ(kernel.tune(stream(), y, Complex64(1, 2)).key["a.y"], 2);
  wt::Kernel::load(kernel.bundle())(stream(), y, Complex64(1, 2));
  EXPECT_THAT(y.to_host(), ElementsAre(Complex128(11, 22)));
}

TEST_P(ComplexNumbers, AreRefusedWhereTheyDoNotFit) {
  const wt::Kernel kernel("__global__ void take(float2 a, int4 b, float c) {}", {.grid = {1}});
  const std::array<int, 4> four{};
  EXPECT_ERROR(ArgumentError, kernel(stream(), Complex128(0, 1e300), four, 1), "argument 1",
               "cannot hold 1e+300");
  EXPECT_ERROR(ArgumentError, kernel(stream(), Complex64(), Complex128(), 1),
               "takes a struct, but was given a complex number");
  EXPECT_ERROR(ArgumentError, kernel(stream(), Complex64(), four, Complex64()),
               "takes a number, but was given a complex number");
}

TEST_P(ComplexNumbers, ComeFromSpecs) {
  write("add.cu",
        "__global__ void add(const float2* x, double2* y, float2 a) { *y = {x[1].x + a.x, x[1].y + a.y}; }");
  const auto sum = [&](const std::string& x, const std::string& a, const wt::Config& shape = {}) {
    const wt::Spec spec = wt::Spec::load(write("add.toml",
                                               "source = 'add.cu'\ngrid = 1\nblock = 1\n[arguments]\n"
                                               "y = { size = 1 }\nx = " +
                                                   x + "\na = " + a));
    const wt::Kernel kernel = spec.kernel();
    const wt::Workload workload(spec, kernel.signature(device()), device(), shape);
    kernel(workload.call());
    return workload.read("y").to_vector<Complex128>().at(0);
  };
  const std::string filled = "{ size = 2, fill = '10-20j' }";
  EXPECT_EQ(sum(filled, "'1 + 2.5j'"), Complex128(11, -17.5));
  EXPECT_EQ(sum(filled, "[1, '2 * n']", {{"n", 3}}), Complex128(11, -14));
  EXPECT_EQ(sum(filled, "3"), Complex128(13, -20));
  EXPECT_EQ(sum(filled, "[1, 2]", {{"a", "-2j"}}), Complex128(10, -22));
  EXPECT_ERROR(FileError, sum(filled, "[1, 2, 3]"), "[real, imaginary]");
  EXPECT_ERROR(ArgumentError, sum(filled, "1", {{"a", "1+2i"}}), "a complex number such as 1+2j");

  const std::string header = "{'descr': '<c16', 'fortran_order': True, 'shape': (2, 2), }";
  const std::array<Complex128, 4> by_columns{{{1, 2}, {3, 4}, {5, 6}, {7, 8}}};
  write("x.npy", std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
                     std::string(reinterpret_cast<const char*>(by_columns.data()), sizeof by_columns));
  EXPECT_EQ(sum("{ file = 'x.npy' }", "'1j'"), Complex128(5, 7));
}

ON_EACH_DEVICE(ComplexNumbers);

}  // namespace
