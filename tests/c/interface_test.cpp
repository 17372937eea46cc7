// The C interface. What `frozen` says was released, and may only be added to.

#include <dlfcn.h>
#include <warptune/warptune.h>

#include <thread>

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class Function>
void frozen(const char* name, std::type_identity_t<Function>* declared) {
  EXPECT_EQ(dlsym(dlopen("libwarptune-c.so.1", RTLD_NOW | RTLD_NOLOAD), name),
            reinterpret_cast<void*>(declared))
      << name;
}
#define FROZEN(function, ...) frozen<__VA_ARGS__>(#function, function)

TEST(CInterface, KeepsItsBinaryInterface) {
  using Text = const char*;
  using Bundle = warptune_bundle*;
  using Kernel = warptune_kernel*;
  using Call =
      int32_t(const warptune_kernel*, int32_t, void*, const int64_t*, const warptune_argument*, size_t);
  FROZEN(warptune_error_message, Text());
  FROZEN(warptune_version, Text());
  FROZEN(warptune_bundle_load, int32_t(Text, Bundle*));
  FROZEN(warptune_bundle_from_bytes, int32_t(const void*, size_t, Bundle*));
  FROZEN(warptune_bundle_save, int32_t(const warptune_bundle*, Text));
  FROZEN(warptune_bundle_free, void(Bundle));
  FROZEN(warptune_kernel_from_bundle, int32_t(const warptune_bundle*, Text, const Text*, Kernel*));
  FROZEN(warptune_kernel_from_spec, int32_t(Text, Text, Text, const Text*, Kernel*));
  FROZEN(warptune_kernel_bundle, int32_t(const warptune_kernel*, Bundle*));
  FROZEN(warptune_kernel_free, void(Kernel));
  FROZEN(warptune_kernel_call, Call);
  FROZEN(warptune_kernel_prepare, Call);
  EXPECT_THAT((std::array{offsetof(warptune_argument, kind), offsetof(warptune_argument, name),
                          offsetof(warptune_argument, value), offsetof(warptune_argument, bytes),
                          sizeof(warptune_argument), sizeof(DLTensor)}),
              ElementsAre(0, 8, 16, 24, 32, 48));
  EXPECT_THAT((std::array<int, 7>{WARPTUNE_DEVICE_CPU, WARPTUNE_TENSOR, WARPTUNE_INTEGER, WARPTUNE_UNSIGNED,
                                  WARPTUNE_REAL, WARPTUNE_MEMORY, WARPTUNE_STRUCT}),
              ElementsAre(-1, 0, 1, 2, 3, 4, 5));
  EXPECT_THAT(
      (std::array{WARPTUNE_OK, WARPTUNE_ERROR, WARPTUNE_OPTION_ERROR, WARPTUNE_EXPRESSION_ERROR,
                  WARPTUNE_FILE_ERROR, WARPTUNE_COMPILE_ERROR, WARPTUNE_ARGUMENT_ERROR, WARPTUNE_LAUNCH_ERROR,
                  WARPTUNE_DEVICE_ERROR, WARPTUNE_OUT_OF_MEMORY, WARPTUNE_TUNING_ERROR}),
      ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  EXPECT_EQ(warptune_version(), wt::version());
}

class CCalls : public support::DeviceTest {
 protected:
  void TearDown() override { warptune_kernel_free(kernel_); }

  warptune_status call(std::initializer_list<warptune_argument> arguments) const {
    constexpr std::array<int64_t, 3> grid{1, 1, 1};
    return warptune_kernel_call(kernel_, device().is_cpu() ? WARPTUNE_DEVICE_CPU : 0, nullptr, grid.data(),
                                arguments.begin(), arguments.size());
  }

  warptune_kernel* kernel_ = nullptr;
};

TEST_P(CCalls, TakeEachKindOfArgumentAndSayWhatIsWrong) {
  write("sum.cu", R"(struct Pair { short a; float b; };
    __global__ void sum(TYPE* out, int i, unsigned long long u, float r, Pair p) { *out = i + (u >> 60) + r + p.a + p.b + ONE; })");
  const std::array<const char*, 3> defines{"TYPE=f64", "ONE", nullptr};
  ASSERT_EQ(warptune_kernel_from_spec("source = 'sum.cu'\r\nkey = ['serial']", folder().c_str(), nullptr,
                                      defines.data(), &kernel_),
            WARPTUNE_OK);
  const wt::Buffer<double> out(device(), {0.0});
  const struct {
    short a = 100;
    float b = 1000;
  } pair;
  const warptune_argument memory{.kind = WARPTUNE_MEMORY, .value = {.pointer = out.data()}, .bytes = 8};
  const warptune_argument large{.kind = WARPTUNE_UNSIGNED, .value = {.unsigned_integer = UINT64_MAX}};
  const warptune_argument integer{.kind = WARPTUNE_INTEGER, .value = {.integer = -3}};
  const warptune_argument real{.kind = WARPTUNE_REAL, .value = {.real = 0.5}};
  const warptune_argument object{.kind = WARPTUNE_STRUCT, .value = {.pointer = &pair}, .bytes = sizeof pair};
  const warptune_argument named{.kind = WARPTUNE_INTEGER, .name = "serial", .value = {.integer = 7}};
  ASSERT_EQ(call({memory, integer, large, real, object, named}), WARPTUNE_OK) << warptune_error_message();
  EXPECT_THAT(out.to_host(), ElementsAre(1113.5));

  EXPECT_EQ(call({memory, large, large, real, object, named}), WARPTUNE_ARGUMENT_ERROR);
  EXPECT_THAT(warptune_error_message(), HasSubstr("cannot hold"));
  EXPECT_EQ(call({{.kind = 99}}), WARPTUNE_ARGUMENT_ERROR);
  EXPECT_EQ(warptune_kernel_call(kernel_, 99, nullptr, nullptr, nullptr, 0), WARPTUNE_DEVICE_ERROR);
}

ON_EACH_DEVICE(CCalls);

TEST(CInterface, AFailureLeavesNoHandleAndAMessageForItsOwnThread) {
  auto* bundle = reinterpret_cast<warptune_bundle*>(1);
  EXPECT_EQ(warptune_bundle_from_bytes("junk", 4, &bundle), WARPTUNE_FILE_ERROR);
  EXPECT_EQ(bundle, nullptr);
  warptune_kernel* kernel = nullptr;
  EXPECT_EQ(warptune_kernel_from_bundle(nullptr, nullptr, nullptr, &kernel), WARPTUNE_ARGUMENT_ERROR);
  EXPECT_EQ(warptune_kernel_from_spec("\ngird = 1", nullptr, "x", nullptr, &kernel), WARPTUNE_FILE_ERROR);
  std::thread([] { EXPECT_EQ(warptune_bundle_load("none.wtb", nullptr), WARPTUNE_ARGUMENT_ERROR); }).join();
  EXPECT_THAT(warptune_error_message(), HasSubstr("the spec:2: unknown field 'gird'"));
}

}  // namespace
