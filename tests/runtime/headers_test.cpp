// Includes are parsed once, and that must never show in the result.

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;
using testing::Not;

class Headers : public support::Test {
 protected:
  [[nodiscard]] wt::Binary compile(const wt::Config& defines = {}, const std::string& name = {}) const {
    return wt::compile(wt::read(folder() / "k.cu"),
                       {.name = name,
                        .defines = defines,
                        .include_dirs = {folder() / "first", folder() / "second"},
                        .compiler = "llvm"});
  }
  void write_kernel(const std::string& directives, const std::string& value) const {
    write("k.cu", directives + "\n__global__ void k(int* x) { *x = " + value + "; }");
  }
  static std::uint64_t entries(const std::string& kind) { return wt::cache_info().kinds.at(kind).entries; }
};

TEST_F(Headers, AreParsedOnceForAllConfigurations) {
  // The time at which a header is parsed becomes part of it.
  write("clock.h", "constexpr const char* parsed = __TIME__;");
  write_kernel("#include \"clock.h\"", "parsed[7] * 1000 + parsed[6] * 100000 + N * 0; x[N] = 1");
  const auto stored = [&](int n) {
    const std::string ptx = compile({{"N", n}}).ptx;
    const std::size_t end = ptx.find("000;");
    return ptx.substr(end - 4, 4);
  };
  const std::string first = stored(1);
  ASSERT_EQ(support::run_program({"sleep", "1.1"}, folder()).status, 0);
  EXPECT_EQ(stored(2), first);
}

TEST_F(Headers, ADefineThatAHeaderTestsUsesOrPastesTakesEffect) {
  write("plain.h", "#pragma once\nconstexpr int plain = 1000;");
  for (const char* header :
       {"#if WIDE\n#define V 222\n#else\n#define V 111\n#endif", "constexpr int V = 111 + 111 * WIDE;",
        "#define JOIN(a, b) a##b\nconstexpr int V = 111 + 111 * JOIN(WI, DE);",
        "#define NAME WIDE\n#if NAME\n#define V 222\n#else\n#define V 111\n#endif"}) {
    write("uses.h", header);
    write_kernel("#include \"plain.h\"\n#include \"uses.h\"\n#include \"plain.h\"", "plain + V");
    EXPECT_THAT(compile({{"WIDE", 0}}).ptx, HasSubstr("1111")) << header;
    EXPECT_THAT(compile({{"WIDE", 1}}).ptx, HasSubstr("1222")) << header;
  }
}

TEST_F(Headers, ADefineMayPickTheHeader) {
  write("a.h", "#define V 111");
  write("b.h", "#define V 222");
  write_kernel("#ifdef OTHER\n#include \"b.h\"\n#else\n#include HEADER\n#endif", "V");
  EXPECT_THAT(compile({{"HEADER", "\"a.h\""}}).ptx, HasSubstr("111"));
  EXPECT_THAT(compile({{"HEADER", "\"b.h\""}}).ptx, HasSubstr("222"));
  EXPECT_THAT(compile({{"HEADER", "\"a.h\""}, {"OTHER", 1}}).ptx, HasSubstr("222"));
}

TEST_F(Headers, ADefineThatCudasHeadersTestTakesEffect) {
  write_kernel("", "1; assert(x[1] == 2)");
  EXPECT_THAT(compile().ptx, HasSubstr("__assertfail"));
  EXPECT_THAT(compile({{"NDEBUG", 1}}).ptx, Not(HasSubstr("__assertfail")));
  write_kernel("#include <cuda_fp16.h>", "__half2int_rn(__half(x[1]))");
  EXPECT_THAT(compile().ptx, HasSubstr("f16"));
  EXPECT_ERROR(CompileError, compile({{"__CUDA_NO_HALF_CONVERSIONS__", 1}}), "__half");
}

TEST_F(Headers, DefinesWithEverydayNamesDoNotBreakCub) {
  write_kernel("#include <cub/warp/warp_reduce.cuh>", "T + N + ITEMS_PER_THREAD");
  EXPECT_THAT(compile({{"T", 100}, {"N", 20}, {"ITEMS_PER_THREAD", 3}}).ptx, HasSubstr("123"));
}

TEST_F(Headers, MayHoldTheKernelAndItsVariables) {
  write("all.h", R"(namespace ops { __constant__ int factor;
    template <int N> __global__ void scale(int* x) { *x *= factor * N; }
    __global__ void shift(int* x, short by) { asm("mov.s32 %0, %laneid;" : "=r"(*x)); } })");
  write("k.cu", "#include \"all.h\"\n");
  EXPECT_EQ(compile({}, "shift").signature.parameters.at(1).name, "by");
  EXPECT_EQ(compile({{"B", 3}}, "ops::scale<B>").variables.at(0).declaration.name, "ops::factor");
  EXPECT_ERROR(CompileError, compile(), "ops::scale, ops::shift");
}

TEST_F(Headers, DiagnosticsKeepTheirPlace) {
  write("warns.h", "\n#warning mind this\n");
  write_kernel("// A comment.\n#include \"warns.h\"\n", "unknown");
  EXPECT_ERROR(CompileError, compile(), "warns.h:2", "mind this", "k.cu:4:34");
  write("k.cu", "\r#include \"warns.h\"\r\n\r__global__ void k() { unknown; }");
  EXPECT_ERROR(CompileError, compile(), "k.cu:4:");
  write("warns.h", "\n\nint broken(;\n");
  EXPECT_ERROR(CompileError, compile(), "k.cu:2", "warns.h:3");
}

TEST_F(Headers, OneThatAppearsEarlierOnThePathIsNoticed) {
  write("second/value.h", "#define V 111");
  write_kernel(
      "#include <value.h>\n#if __has_include(\"extra.h\")\n#include \"extra.h\"\n#else\n#define X 0\n#endif",
      "V + X");
  EXPECT_THAT(compile().ptx, HasSubstr("111"));
  EXPECT_FALSE(compile().compiled_now);
  write("first/value.h", "#define V 222");
  EXPECT_THAT(compile().ptx, HasSubstr("222"));
  write("extra.h", "#define X 1000");
  EXPECT_THAT(compile().ptx, HasSubstr("1222"));
}

TEST_F(Headers, AnEmbeddedFileIsWatchedToo) {
  const std::string embeds = "constexpr int V =\n#embed \"byte\"\n;";
  write("embeds.h", embeds);
  for (const std::string& directives : {embeds, std::string("#include \"embeds.h\"")}) {
    write_kernel(directives, "4700 + V");
    write("byte", "A");
    EXPECT_THAT(compile().ptx, HasSubstr("4765"));
    EXPECT_FALSE(compile().compiled_now);
    write("byte", "B");
    EXPECT_THAT(compile().ptx, HasSubstr("4766"));
  }
}

TEST_F(Headers, OnlyTheNamedKernelsBodyIsRead) {
  write(
      "k.cu",
      "__global__ void a() { static_assert(false); } __global__ void b() {} void host() { not C++ at all }");
  EXPECT_EQ(compile({}, "b").signature.name, "b");
  EXPECT_ERROR(CompileError, compile({}, "a"), "static assertion");
}

TEST_F(Headers, IdenticalPtxIsAssembledOnce) {
  write_kernel("", "4711 + N / 10");
  const std::uint64_t before = entries("cubins");
  for (const int n : {1, 2, 3, 10}) EXPECT_TRUE(compile({{"N", n}}).compiled_now);
  EXPECT_EQ(entries("cubins") - before, 2);
}

}  // namespace
