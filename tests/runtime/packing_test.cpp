#include <dlpack/dlpack.h>

#include <cstring>
#include <limits>

#include "support/allocation_count.hpp"
#include "support/fixtures.hpp"
#include "support/property.hpp"

namespace {

wt::Signature signature_of(const std::string& parameters, const std::string& types = "") {
  return wt::compile("#include <cuda_fp16.h>\n" + types + "\n__global__ void k(" + parameters + ") {}")
      .signature;
}

template <class... Args>
std::vector<std::byte> pack(const wt::Signature& signature, Args&&... args) {
  std::vector<std::byte> buffer(signature.size);
  signature.pack(buffer, args...);
  return buffer;
}

template <class T>
T unpack(const std::vector<std::byte>& buffer, std::size_t offset = 0) {
  T value{};
  std::memcpy(static_cast<void*>(&value), &buffer.at(offset), sizeof value);
  return value;
}

TEST(Packing, AScalarConvertsOrFailsNamingTheParameter) {
  const wt::Signature k = signature_of("float alpha, int M, unsigned n");
  const std::vector<std::byte> packed = pack(k, 0.1, 4.0, std::size_t{7});
  EXPECT_EQ(unpack<float>(packed), 0.1F);
  EXPECT_EQ(unpack<int>(packed, 4), 4);
  EXPECT_EQ(unpack<unsigned>(packed, 8), 7);
  EXPECT_ERROR(ArgumentError, pack(k, 1, 1LL << 31, 1),
               "k: argument 2 (int M) cannot hold 2147483648; declare it as int64_t");
  EXPECT_ERROR(ArgumentError, pack(k, 1, 1, -1), "argument 3 (unsigned int n) cannot hold -1");
  EXPECT_ERROR(ArgumentError, pack(k, 1, 1.5, 1), "(int M) cannot hold 1.5");
  EXPECT_ERROR(ArgumentError, pack(k, 1, std::numeric_limits<double>::quiet_NaN(), 1),
               "(int M) cannot hold nan");
  EXPECT_ERROR(ArgumentError, pack(k, 1e300, 1, 1), "(float alpha) cannot hold 1e+300; declare it as double");
  EXPECT_ERROR(ArgumentError, pack(k, nullptr, 1, 1), "(float alpha) takes a number");
  EXPECT_ERROR(ArgumentError, pack(k, 1, 1),
               "takes 3 arguments (float alpha, int M, unsigned int n), but was given 2");
}

TEST(Packing, MemoryMustSuitThePointer) {
  std::vector<float> floats(8);
  std::vector<wt::float16> halves(8);
  const wt::Signature k = signature_of("half* x");
  EXPECT_EQ(unpack<void*>(pack(k, halves)), halves.data());
  EXPECT_EQ(unpack<void*>(pack(k, static_cast<void*>(floats.data()))), floats.data());
  EXPECT_EQ(unpack<void*>(pack(k, nullptr)), nullptr);
  EXPECT_ERROR(ArgumentError, pack(k, floats), "argument 1 (__half *x) cannot point to float values");
  EXPECT_ERROR(ArgumentError, pack(k, std::as_const(halves)), "const memory");
  EXPECT_ERROR(ArgumentError, pack(k, 4096), "takes memory");

  const wt::Signature wide = signature_of("const float4* x");
  EXPECT_EQ(unpack<void*>(pack(wide, floats)), floats.data());
  EXPECT_ERROR(ArgumentError, pack(wide, floats.data() + 1), "aligned to 16 bytes");
}

TEST(Packing, ADlTensorGivesItsTypeAndReach) {
  std::vector<float> storage(100);
  std::array<std::int64_t, 2> shape{3, 4};
  std::array<std::int64_t, 2> strides{-10, 2};
  DLTensor tensor{.data = storage.data(),
                  .device = {kDLCPU, 0},
                  .ndim = 2,
                  .dtype = {kDLFloat, 32, 1},
                  .shape = shape.data(),
                  .strides = strides.data(),
                  .byte_offset = 50 * sizeof(float)};
  const wt::Memory memory = tensor;
  EXPECT_EQ(memory.data, &storage[50]);
  EXPECT_EQ(memory.bytes, 7 * sizeof(float));
  EXPECT_EQ(memory.bytes_before, 20 * sizeof(float));
  EXPECT_EQ(unpack<void*>(pack(signature_of("float* x"), &tensor)), &storage[50]);
  EXPECT_ERROR(ArgumentError, pack(signature_of("half* x"), tensor), "cannot point to float");
}

struct Inner {
  BOOST_HANA_DEFINE_STRUCT(Inner, (short, a), (float, b));
};
struct Outer {
  BOOST_HANA_DEFINE_STRUCT(Outer, (float*, out), (Inner, inner), (std::array<int, 2>, sizes));
};

TEST(Packing, AnAdaptedStructIsCheckedFieldByField) {
  const auto check = [](const std::string& inner, const std::string& outer) {
    return pack(signature_of("Outer p", "struct Inner {" + inner + "}; struct Outer {" + outer + "};"),
                Outer{.out = nullptr, .inner = {.a = 1, .b = 2}, .sizes = {3, 4}});
  };
  const std::string outer = "float* out; Inner inner; int sizes[2];";
  EXPECT_EQ(unpack<Outer>(check("short a; float b;", outer)).sizes[1], 4);
  EXPECT_ERROR(ArgumentError, check("short a; int b;", outer), "(Outer p)",
               "inner.b is int on the device, but float");
  EXPECT_ERROR(ArgumentError, check("float b; short a;", outer), "inner.b is named a on the host");
  EXPECT_ERROR(ArgumentError, check("short a; float b;", "half* out; Inner inner; int sizes[2];"),
               "out is __half *");
  EXPECT_ERROR(ArgumentError, check("short a; float b;", outer + "int more;"), "more is missing on the host");
  EXPECT_ERROR(ArgumentError,
               check("short a; float b;", "float* out; Inner inner; alignas(32) int sizes[2];"),
               "sizes is at offset 32");
}

TEST(Packing, APlainStructIsCheckedBySize) {
  struct Pair {
    int a, b;
  };
  EXPECT_ERROR(ArgumentError, pack(signature_of("int3 p"), Pair{1, 2}),
               "has 12 bytes, but the struct given has 8");
}

TEST(Packing, AllocatesNothing) {
  const wt::Signature k =
      signature_of("Inner p, float* x, double d, char c", "struct Inner { short a; float b; };");
  std::array<std::byte, 64> buffer{};
  float x = 0;
  const std::size_t before = support::allocation_count();
  k.pack(buffer, Inner{.a = 1, .b = 2}, &x, 1, 2L);
  EXPECT_EQ(support::allocation_count(), before);
}

template <class Parameter, class Given>
void check_integer_conversion(const wt::Signature& signature, Given value) {
  if (std::in_range<Parameter>(value)) {
    RC_ASSERT(std::cmp_equal(unpack<Parameter>(pack(signature, value)), value));
  } else {
    RC_ASSERT_THROWS_AS(pack(signature, value), wt::ArgumentError);
  }
}

template <class Parameter>
void check_integer_parameter() {
  const wt::Signature signature = signature_of(std::string(cuda_name(wt::dtype_of<Parameter>)) + " x");
  EXPECT_PROPERTY([&](std::uint64_t bits) {
    // Shifted, so that every width is met near its limits.
    const int shift = *rc::gen::resize(100, rc::gen::inRange(0, 64));
    check_integer_conversion<Parameter>(signature, bits >> shift);
    check_integer_conversion<Parameter>(signature, static_cast<std::int64_t>(bits) >> shift);
    check_integer_conversion<Parameter>(signature, static_cast<std::int16_t>(bits));
    check_integer_conversion<Parameter>(signature, static_cast<std::uint32_t>(bits));
  });
}

TEST(PackingProperty, AnIntegerArrivesUnchangedOrIsRefused) {
  check_integer_parameter<std::int8_t>();
  check_integer_parameter<std::uint16_t>();
  check_integer_parameter<std::int32_t>();
  check_integer_parameter<std::uint32_t>();
  check_integer_parameter<std::int64_t>();
  check_integer_parameter<std::uint64_t>();
}

TEST(PackingProperty, TheBufferIsLaidOutAsTheHostLaysOutAStruct) {
  struct Mirror {
    char a;
    double b;
    short c;
    bool d;
    float e;
    std::uint64_t f;
  };
  const wt::Signature signature = signature_of("char a, double b, short c, bool d, float e, uint64_t f");
  EXPECT_PROPERTY([&](char a, double b, short c, bool d, float e, std::uint64_t f) {
    const auto got = unpack<Mirror>(pack(signature, a, b, c, d, e, f));
    RC_ASSERT(std::tie(got.a, got.b, got.c, got.d, got.e, got.f) == std::tie(a, b, c, d, e, f));
  });
}

}  // namespace
