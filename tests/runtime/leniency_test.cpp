// What nvcc lets pass and stock Clang refuses, and the standard code near it that must keep its meaning.

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;
using testing::Not;

class Leniency : public support::Test {
 protected:
  /// What a kernel that follows `declarations` makes of `value`. Its `x` points to a 7.
  [[nodiscard]] int value_of(const std::string& declarations, const std::string& value,
                             wt::Options options = {}) const {
    options.name = "k";
    options.compiler = "llvm";
    const auto path = write(
        "k.cu", declarations + "\n__global__ void k(int* x) { if (threadIdx.x == 0) *x = " + value + "; }");
    std::vector<int> out{7};
    wt::Kernel(wt::read(path), options)(wt::Device::cpu().stream(), wt::Grid{1}, out);
    return out[0];
  }
  static wt::Binary for_gpu(const std::string& source, const std::string& name = "k") {
    return wt::compile(source, {.name = name, .compiler = "llvm"});
  }
};

TEST_F(Leniency, ExecutionSpacesOfDeclarationsAddUp) {
  for (const char* declarations : {
           "__device__ int f(int); int f(int v) { return v + 1; }",
           "int f(int); __host__ __device__ int f(int v) { return v + 1; }",
           "__host__ __device__ int f(int); __device__ int f(int v) { return v + 1; }",
           "struct S { __host__ __device__ static int g(int); }; int S::g(int v) { return v + 1; }\n#define "
           "f S::g",
           "template <class T> struct S { static int g(T); };"
           "template <class T> __device__ int S<T>::g(T v) { return v + 1; }\n#define f S<int>::g",
           "class S { friend int f(int); static constexpr int one = 1; }; __device__ int f(int v) { return v "
           "+ S::one; }",
           "template <class T> __device__ int f(T); template <> int f<int>(int v) { return v + 1; }",
           "template <class T> int f(T); template <> __device__ int f<int>(int v) { return v + 1; }",
           "template <class T> __device__ int f(T v) { return v + 1; } template int f<int>(int);",
       })
    EXPECT_EQ(value_of(declarations, "f(*x)"), 8) << declarations;
  EXPECT_EQ(value_of("struct S { int v; __host__ S(const S&) = default; __device__ S(int w) : v(w) {} };"
                     "__device__ int f(const S& s) { return S(s).v; }",
                     "f(*x)"),
            7);
}

TEST_F(Leniency, OverloadsByExecutionSpaceStayApart) {
  EXPECT_EQ(value_of("int f() { return 1; } __device__ int f() { return 2; }", "f()"), 2);
  EXPECT_EQ(value_of("__host__ int f(); __device__ int f(); __host__ int f() { return 1; } __device__ int "
                     "f() { return 2; }",
                     "f()"),
            2);
}

TEST_F(Leniency, AFunctionForBothSidesMayCallTheHostUnlessTheKernelCallsIt) {
  const char* declarations = "int on_host(); __host__ __device__ int both() { return on_host(); }";
  EXPECT_EQ(value_of(declarations, "3"), 3);
  EXPECT_ERROR(CompileError, value_of(declarations, "both()"), "on_host", "k.cu:1");
}

TEST_F(Leniency, DeviceCodeMayNameAHostFunctionThatItNeverCalls) {
  const char* declarations = R"(short on_host(int);
    inline __device__ int unused() { return on_host(1); }
    template <bool Calls> __device__ int f() { if constexpr (Calls) return on_host(1); else return sizeof(on_host(1)); }
    int both(int) { return 1; } __device__ int both(long) { return 5; })";
  EXPECT_EQ(value_of(declarations, "f<false>() + both(1)"), 7);
  for (const char* call : {"f<true>()", "unused()", "on_host(1)"})
    EXPECT_ERROR(CompileError, value_of(declarations, call), "__host__ function 'on_host'");
}

TEST_F(Leniency, ADependentTemplateNeedsNoKeyword) {
  const std::string members = R"(struct S {
    template <int A, int B = 0> __device__ static int at(int i, int j = 0) { return 1000 * A + 100 * B + 10 * i + j; }
    using Short = short;
    template <int A> struct In { static constexpr int v = A; };
  };
  template <class T, int N> __device__ int f(T s, const T* p) { )";
  for (const auto& [body, wanted] : std::vector<std::pair<std::string, int>>{
           {"return s.at<N>(1, 2);", 3012},
           {"return p->at<N, (N > 1)>(4) + T::at<1>(0);", 4140},
           {"return s.at<N == 3 && true>(2, 1) + sizeof(T::Short);", 1023},
           {"typename T::In<N> in; return in.v + T::template at<1>(0);", 1003},
       })
    EXPECT_EQ(value_of(members + body + "}", "f<S, 3>({}, (const S*)x)"), wanted) << body;
}

TEST_F(Leniency, ComparisonsOfDependentMembersStayComparisons) {
  const std::string members = R"(struct S { int v; static constexpr int n = 2; };
  __device__ int pair(bool a, bool b) { return 10 * a + b; }
  template <bool B> __device__ int is(int more) { return B + more; }
  template <class T> __device__ int f(T s, int low) { )";
  for (const auto& [body, wanted] : std::vector<std::pair<std::string, int>>{
           {"return pair(s.v<low, low>(1));", 1},
           {"return pair(s.v<9, s.v>(8));", 10},
           {"return pair(T::n < 3, 4 > (1));", 11},
           {"return T::n<3 && 4>(1);", 1},
           {"return s.v < 64 >> (1);", 1},
           {"return s.v < static_cast<int>(low);", 0},
           {"return is<T::n < 3>(4);", 5},
           {"return std::bool_constant<T::n < 3>::value + std::bool_constant<T::n < 3>();", 2},
       })
    EXPECT_EQ(value_of(members + body + "}", "f(S{*x}, 5)"), wanted) << body;
}

TEST_F(Leniency, ErrorsInATemplateWaitForItsInstantiation) {
  const std::string broken = R"(__device__ int one(int);
    template <int N> __device__ int newer() { return __of_the_next_gpu(1); }
    template <int N> struct S { __device__ int fine() { return N; } __device__ int wrong() { return one(1, 2); } };
  )";
  write("broken.h", broken);
  for (const std::string& declarations : {broken, std::string("#include \"broken.h\"")}) {
    EXPECT_EQ(value_of(declarations, "S<5>().fine()"), 5);
    EXPECT_ERROR(CompileError, value_of(declarations, "newer<1>()"),
                 ":2:54: error: use of undeclared identifier '__of_the_next_gpu'");
    EXPECT_ERROR(CompileError, value_of(declarations, "S<5>().wrong()"), "no matching function",
                 "note: candidate");
  }
}

TEST_F(Leniency, ErrorsThatReachBeyondATemplateDoNotWait) {
  EXPECT_ERROR(CompileError, value_of("template <int N> __device__ void f() {\n#error stop here\n}", "1"),
               "stop here");
  EXPECT_ERROR(CompileError,
               value_of("template <int N> struct S { static_assert(N == 1, \"only one\"); };"
                        "template <int N> __device__ void f() { S<2> s; }",
                        "sizeof(S<2>)"),
               "only one");
  EXPECT_ERROR(CompileError,
               value_of("int early = oops; template <int N> __device__ void f() { unknown(); }", "1"),
               "oops");
}

TEST_F(Leniency, InlinePtxIsCheckedOnlyWhereItIsInstantiated) {
  const char* source = R"(template <class T, bool Wrong> __global__ void k(T* x) {
    if constexpr (Wrong) asm("add.s32 %0, %0, %4;" : "=r"(x[0]));
    asm("mov.s32 %0, 4711; // 100% sure" : "=r"(x[1]));
  })";
  EXPECT_THAT(for_gpu(source, "k<int, false>").ptx, HasSubstr("4711; // 100% sure"));
  EXPECT_ERROR(CompileError, for_gpu(source, "k<int, true>"), "invalid operand number");
}

TEST_F(Leniency, PointersMayBeNarrowedAndVoidPointersMoved) {
  EXPECT_EQ(value_of("", "(unsigned)(x + 3) - reinterpret_cast<unsigned>(x)"), 12);
  EXPECT_EQ(
      value_of(
          "template <class T> __device__ int f(T* p) { T* q = p + 9; q -= 2; q += 1; return *(int*)(q - 8); }"
          "__device__ int g(void* p) { p += 4; return *(int*)(p - 4); }",
          "f<const void>(x) + g(x)"),
      14);
  EXPECT_EQ(value_of("template <class T> concept moves = requires(T p) { p + 1; };",
                     "moves<void*> + 2 * moves<int*>"),
            2);
}

TEST_F(Leniency, ALambdaNeedNotCaptureAConstantThatItPassesByReference) {
  const std::string body = R"(__device__ int f() {
    constexpr auto n = N;
    static_assert(std::is_same_v<decltype([] { return (decltype(n)*)nullptr; }()), const int*>);
    return [] { return twice(n); }() + 100 * [&n, where = &n] { return &n == where; }();
  })";
  const std::string twice = "__device__ int twice(const int& v) { return 2 * v; }\n";
  EXPECT_EQ(value_of(twice + "constexpr int N = 3;" + body, "f()"), 106);
  EXPECT_EQ(value_of(twice + "template <auto N>" + body, "f<4>()"), 108);
}

TEST_F(Leniency, OlderAndLooserCxxCompiles) {
  EXPECT_EQ(value_of("const float a = 1.5f; struct S { static const float b = 2; }; constexpr int c = a * 4;",
                     "c + S::b"),
            8);
  EXPECT_EQ(value_of("struct S { __device__ static int S::f(register int v) { return v; } };", "S::f(*x)"),
            7);
  EXPECT_EQ(value_of("template <int N> __device__ int f() { { int N = 2; return N; } }", "f<1>()"), 2);
  EXPECT_EQ(value_of("__device__ int g() { return 4; } constexpr __device__ int f() { return g(); }", "f()"),
            4);
  EXPECT_EQ(
      value_of("__device__ int f(int v) { switch (v) { case 7: int w = 3; return w; default: return 0; } }",
               "f(*x)"),
      3);
  EXPECT_EQ(value_of("struct S { template <int N = 6> __device__ static int f() { return N; } };"
                     "template <class T> __device__ int f() { return T::template f(); }",
                     "f<S>()"),
            6);
}

TEST_F(Leniency, ASourceMayHaveItsOwnNumWarps) {
  for (const std::string declarations : {
           "constexpr int NUM_WARPS = 9;",
           "enum { first = 8, NUM_WARPS };",
           "namespace n { const unsigned other = 1, NUM_WARPS = 9; } using namespace n;",
           "#define NUM_WARPS 9",
       }) {
    EXPECT_EQ(value_of(declarations, "NUM_WARPS"), 9) << declarations;
    write("own.h", declarations);
    EXPECT_EQ(value_of("#include \"own.h\"", "NUM_WARPS"), 9) << declarations;
  }
  EXPECT_EQ(
      value_of("struct S { __device__ int f() { return NUM_WARPS; } static constexpr int NUM_WARPS = 9; };",
               "S().f() + S::NUM_WARPS"),
      18);
  EXPECT_EQ(value_of("", "NUM_WARPS", {.flags = {"-DNUM_WARPS=9"}}), 9);
  EXPECT_THAT(wt::compile("#define NUM_WARPS 9\n__global__ void k() {}", {.defines = {{"NUM_WARPS", 4}}}).log,
              Not(HasSubstr("redefined")));
}

TEST_F(Leniency, NumWarpsIsTheBlocksWhereASourcesOwnIsOutOfScope) {
  write("own.h", "template <int NUM_WARPS> __device__ int hundreds() { return 100 * NUM_WARPS; }");
  EXPECT_EQ(value_of("#include \"own.h\"\n#if NUM_WARPS == 2\n#define TENS 50\n#endif",
                     "hundreds<9>() + TENS + NUM_WARPS", {.num_warps = 2}),
            952);
  EXPECT_EQ(value_of("#include \"own.h\"\n#include <warptune/tile.cuh>",
                     "hundreds<9>() + warptune::tile::detail::block_warps<0>", {.num_warps = 2}),
            902);
  write("tests.h", "#if NUM_WARPS > 1\n#endif");
  EXPECT_ERROR(CompileError, value_of("#include \"own.h\"\n#include \"tests.h\"", "1"),
               "'NUM_WARPS' is not defined");
}

TEST_F(Leniency, NumWarpsIsAMacroToEveryOtherSource) {
  EXPECT_EQ(
      value_of("#define JOIN(a, b) a##b\n#define PASTE(a, b) JOIN(a, b)\nenum { twice = 2 * NUM_WARPS };",
               "PASTE(1, NUM_WARPS) + 100 * twice", {.num_warps = 3}),
      613);
}

}  // namespace
