// Source to cubin, with a warm helper and nothing cached but parsed headers, beside NVRTC.

#include <algorithm>
#include <random>
#include <warptune/warptune.hpp>

#include "harness.hpp"
#include "nvrtc.hpp"
#include "scratch_folder.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr int compiles_of_a_case = 9;

struct Case {
  /// The includes, and the rest.
  std::string head;
  std::string body;
  /// Is renamed for every compile, so that no cache of either compiler has seen the code.
  std::string kernel;
  wt::Config defines{};
  std::filesystem::path folder = "/";
};

Case vector_add() {
  return {.body = R"(__global__ void add(const float* a, const float* b, float* c, int n) {
            const int i = blockIdx.x * BLOCK + threadIdx.x;
            if (i < n) c[i] = a[i] + b[i];
          })",
          .kernel = "add",
          .defines = {{"BLOCK", 256}}};
}

Case tiled() {
  return {.body = R"(__global__ void tiled(const float* a, const float* b, float* c, int n) {
            __shared__ float left[16][16 * TILE], right[16][16 * TILE];
            float sums[TILE][TILE] = {};
            const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 * TILE, column = blockIdx.x * 16 * TILE;
            for (int first = 0; first < n; first += 16) {
              for (int i = 0; i < TILE; ++i) {
                left[x][y + 16 * i] = a[(row + y + 16 * i) * n + first + x];
                right[y][x + 16 * i] = b[(first + y) * n + column + x + 16 * i];
              }
              __syncthreads();
              #pragma unroll
              for (int k = 0; k < 16; ++k)
                for (int i = 0; i < TILE; ++i)
                  for (int j = 0; j < TILE; ++j) sums[i][j] += left[k][y + 16 * i] * right[k][x + 16 * j];
              __syncthreads();
            }
            for (int i = 0; i < TILE; ++i)
              for (int j = 0; j < TILE; ++j) c[(row + y + 16 * i) * n + column + x + 16 * j] = sums[i][j];
          })",
          .kernel = "tiled",
          .defines = {{"TILE", 4}}};
}

Case with_cub() {
  return {.head = "#include <cub/block/block_load.cuh>\n#include <cub/block/block_reduce.cuh>\n",
          .body = R"(__global__ void row_sums(const float* x, float* sums) {
            using Reduce = cub::BlockReduce<float, BLOCK>;
            __shared__ Reduce::TempStorage storage;
            float values[4];
            cub::LoadDirectStriped<BLOCK>(threadIdx.x, x + blockIdx.x * BLOCK * 4, values);
            const float total = Reduce(storage).Sum(values);
            if (threadIdx.x == 0) sums[blockIdx.x] = total;
          })",
          .kernel = "row_sums",
          .defines = {{"BLOCK", 256}}};
}

Case gemm() {
  const std::filesystem::path folder = wt::data_folder() / "kernels/gemm";
  const std::string text = wt::read(folder / "hopper.cu").text();
  const std::size_t cut = text.find("#include \"");
  return {.head = "#include <cuda_bf16.h>\n" + text.substr(0, cut),
          .body = text.substr(cut),
          .kernel = "gemm_hopper",
          .defines = {{"TYPE", wt::dtype::bf16},
                      {"BM", 128},
                      {"BN", 256},
                      {"CLUSTER_M", 2},
                      {"CLUSTER_N", 1},
                      {"SPLIT", 1},
                      {"SWAP", 0},
                      {"STREAM_K", 0},
                      {"C_BY_TMA", 1},
                      {"OUT_TYPE", "TYPE"},
                      {"GATED", 0},
                      {"SCALED", 0},
                      {"TRANSPOSE_A", 0},
                      {"TRANSPOSE_B", 0},
                      {"BIAS", 0},
                      {"ACTIVATION", "none"},
                      {"DATA_TYPE", "float"},
                      {"NUM_WARPS", 12}},
          .folder = folder};
}

void run(benchmark::State& state, const Case& subject) {
  const ScratchFolder precompiled;
  std::random_device random;
  const auto timed = [&](const std::function<std::string(const wt::Config&)>& compile) {
    const std::string name = "kernel" + std::to_string(random());
    std::string cubin;
    const double seconds =
        seconds_for([&] { cubin = compile(wt::Config(subject.defines).set(subject.kernel, name)); });
    if (wt::compile(cubin).signature.name != name) throw std::runtime_error("the cubin lacks its kernel");
    return seconds;
  };
  const auto ours = [&](const wt::Config& defines) {
    return wt::compile(subject.head + subject.body,
                       {.defines = defines, .include_dirs = {subject.folder}, .compiler = "llvm"})
        .image;
  };
  // With the defines after the includes, NVRTC can reuse a precompiled header of its own.
  const auto peer = [&](bool precompiles, const wt::Config& defines) {
    std::string source = subject.head + "namespace end_of_includes {}\n";
    for (const auto& [name, value] : defines) source += "#define " + name + " " + value.to_string() + "\n";
    if (defines.contains("NUM_WARPS")) {
      // What the tile library expects of its compiler.
      source = "#include \"" + (wt::data_folder() / "prelude/nvrtc.cuh").string() + "\"\n" + source +
               "template <> struct __warptune_block<void> { enum { __warps = NUM_WARPS }; };\n";
    }
    std::vector<std::string> options{"-I" + subject.folder.string(),
                                     "-I" + (wt::data_folder() / "include").string()};
    if (precompiles) options.insert(options.end(), {"-pch", "-pch-dir=" + precompiled.path()});
    return nvrtc_cubin(source + subject.body, "source.cu", options);
  };
  const std::array<std::function<std::string(const wt::Config&)>, 3> compilers{
      ours, std::bind_front(peer, false), std::bind_front(peer, true)};
  for (const auto& compiler : compilers) timed(compiler);

  std::array<std::vector<double>, 3> times;
  while (state.KeepRunning()) {
    for (std::size_t index = 0; index < times.size(); ++index)
      times[index].push_back(timed(compilers[index]));
    state.SetIterationTime(times[0].back());
  }
  state.counters["ms"] = 1000 * median(times[0]);
  state.counters["peer_ms"] = 1000 * median(times[1]);
  state.counters["peer_pch_ms"] = 1000 * median(times[2]);
  state.counters["vs_peer"] = std::min(median(times[1]), median(times[2])) / median(times[0]);
}

}  // namespace

void add_compile_family() {
  for (const auto& [name, make] :
       {std::pair{"vector_add", &vector_add}, {"tiled", &tiled}, {"cub", &with_cub}, {"gemm", &gemm}})
    add_case(std::string("compile/") + name, compiles_of_a_case,
             [make](benchmark::State& state) { run(state, make()); });
}

}  // namespace bench
