// One dense product of up to BM rows with weights of 4 bits, whose time goes into reading and widening those.
// A block takes STRIPS times 16 lines, and its warps divide the depth. Each has a pipeline of its own, so
// none waits for another until the end.

#include "../activations.cuh"
#include "int4_values.cuh"
#include "problem.cuh"

using Values = Nibbles<SCALE_TYPE>;
using Sums = tl::Accumulator<16 * STRIPS, BM, tl::Warp>;

constexpr int lines = 16 * STRIPS;
constexpr int parts = 1 + GATED;
constexpr int scale_rows = tl::cdiv(BK, SCALE_DEPTH);
/// The depth within a step that has one scale.
constexpr int stretch = BK / scale_rows;

struct Step {
  tl::SharedTile<TYPE, BM, stretch> rows[scale_rows];
  uint4 words[BK / 64][STRIPS][32];
  SCALE_TYPE scales[scale_rows][lines];
  uint8_t zeros[scale_rows][lines];
};

union WarpMemory {
  Step steps[STAGES];
  /// Padded against bank conflicts.
  float sums[BM][lines + 4];
};

/// Of the block's line number `index`. With a gate, the second half of them are the partners of the first.
__device__ __forceinline__ int column_of(int index) {
  return static_cast<int>(blockIdx.x * (lines / parts)) + (index % (lines / parts));
}
/// A strip past the last line is read as the last.
__device__ __forceinline__ int line_of(const Problem& problem, int index) {
  const int columns = problem.N / parts;
  return (index / (lines / parts) * columns) + min(column_of(index), columns - 16 + (index % 16));
}

class Loader {
 public:
  __device__ __forceinline__ Loader(const Problem& problem, const int* values, const SCALE_TYPE* scales,
                                    const uint8_t* zeros)
      : problem_(problem),
        words_(reinterpret_cast<const uint4*>(values) + tl::lane_index()),
        scales_(scales),
        zeros_(zeros) {
#pragma unroll
    for (int strip = 0; strip < STRIPS; ++strip) {
      const unsigned line = line_of(problem, 16 * strip);
      starts_[strip] = (line / 64 * 2 * problem.K) + (line % 64 * 2);
    }
    const int row = tl::copied_row<BM, tl::Warp>();
    const int source = row < problem.M ? problem.source_of(row) : -1;
    row_ = source >= 0 ? static_cast<const TYPE*>(problem.a) + (int64_t{source} * (problem.a_stride / 2))
                       : nullptr;
  }

  __device__ __forceinline__ void copy(Step& step, int k) const {
#pragma unroll
    for (int strip = 0; strip < STRIPS; ++strip) {
      const uint4* const first = words_ + (starts_[strip] + (2 * k));
#pragma unroll
      for (int chunk = 0; chunk < BK / 64; ++chunk)
        tl::detail::copy_piece<16, uint4, tl::streaming>(&step.words[chunk][strip][tl::lane_index()],
                                                         first + (128 * chunk), 16);
    }
    copy_lines(step.scales, scales_, k);
    if (ZEROS) copy_lines(step.zeros, zeros_, k);
#pragma unroll
    for (int index = 0; index < scale_rows; ++index)
      tl::copy_rows_async<tl::plain_access, tl::Warp>(
          step.rows[index], row_ != nullptr ? row_ + k + (index * stretch) : nullptr, stretch);
  }

 private:
  template <class Element>
  __device__ __forceinline__ void copy_lines(Element (&to)[scale_rows][lines], const Element* from,
                                             unsigned k) const {
    constexpr int run = 16 / sizeof(Element);
#pragma unroll
    for (int first = 0; first < scale_rows * lines; first += 32 * run) {
      const int place = first + static_cast<int>(tl::lane_index() * run);
      if (place >= scale_rows * lines) continue;
      const unsigned row = (k / SCALE_DEPTH) + (place / lines);
      tl::detail::copy_piece<16>(&to[place / lines][place % lines],
                                 from + ((row * problem_.N) + line_of(problem_, place % lines)), 16);
    }
  }

  const Problem& problem_;
  const uint4* words_;
  const SCALE_TYPE* scales_;
  const uint8_t* zeros_;
  const TYPE* row_;
  /// In 16 bytes.
  unsigned starts_[STRIPS];
};

/// Adds stretch number `index` of a step. There are far fewer sums than weights, so it is the sums that are
/// scaled.
__device__ __forceinline__ void multiply(Sums& sums, const Step& step, int index) {
  using Wide = tl::Tile<TYPE, lines, tl::detail::least(stretch, 64), Sums::layout>;
  Sums unscaled{};
#pragma unroll
  for (int left = 0; left < stretch; left += Wide::columns) {
    Wide wide;
#pragma unroll
    for (int down = 0; down < Wide::own_rows; ++down) {
      const int k = (index * stretch) + left;
      const uint4 words = step.words[k / 64][down / 2][tl::lane_index()];
      const auto zeros = Values::zeros_of(ZEROS ? step.zeros[index][Sums::row(down)] : 8);
#pragma unroll
      for (int pair = 0; pair < Wide::columns / 8; ++pair) {
        const uint32_t word = (&words.x)[(k % 64 / 16) + (pair / 2)] >> ((pair % 2 * 8) + (down % 2 * 4));
        wide.values[down][pair] = tl::detail::from_bits<uint32_t>(Values::widen(word, zeros));
      }
    }
    tl::dot(unscaled, wide, tl::transpose(tl::part<BM, Wide::columns>(step.rows[index], 0, left)));
  }
  sums += unscaled * Sums::Column::from_own([&](int down, int) {
            return Values::factor_of(step.scales[index][Sums::row(down)]);
          });
}

/// Adds up the warps' sums, always in the same order.
__device__ __forceinline__ void finish(const Problem& problem, const WarpMemory (&warps)[NUM_WARPS]) {
  constexpr int width = lines / parts;
  const auto rows = static_cast<int>(problem.size_of(0));
#pragma unroll 1
  for (auto place = static_cast<int>(threadIdx.x); place < rows * width; place += 32 * NUM_WARPS) {
    const int row = place / width;
    float totals[parts];
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      const int index = (part * width) + (place % width);
      totals[part] = problem.bias_of(0, line_of(problem, index));
#pragma unroll
      for (const WarpMemory& warp : warps) totals[part] += warp.sums[row][index];
    }
    TYPE* const out = problem.row_of_c(problem.target_of(row));
    if (const int column = column_of(place % width); out != nullptr && column < problem.N / parts)
      out[column] = TYPE(activations::ACTIVATION(totals[0]) * (GATED ? totals[parts - 1] : 1));
  }
}

__global__ void __launch_bounds__(32 * NUM_WARPS)
    int4_few_rows(const int* b, const SCALE_TYPE* scales, const uint8_t* zeros, const TYPE* a, TYPE* c,
                  const int* sizes, const int* gather, const int* scatter, const TYPE* bias, int M, int N,
                  int K, int a_rows, int64_t a_stride, int64_t c_stride) {
  const Problem problem{
      a, static_cast<int>(2 * a_stride), a_rows, c, c_stride, M, N, K, 1, sizes, gather, scatter, bias};
  auto& warps = tl::shared_memory<WarpMemory[NUM_WARPS]>();
  const auto warp = static_cast<int>(tl::warp_index());
  tl::follow_last_kernel();
  const Loader loader(problem, b, scales, zeros);
  Sums sums{};
  tl::pipeline<tl::Warp, false>(
      warps[warp].steps, ((K / BK) - warp + NUM_WARPS - 1) / NUM_WARPS,
      [&](Step& step, int index) { loader.copy(step, ((index * NUM_WARPS) + warp) * BK); },
      [&](const Step& step, int) {
#pragma unroll
        for (int index = 0; index < scale_rows; ++index) multiply(sums, step, index);
      });
  __syncwarp();
  Sums::for_each_own([&](int down, int across) {
    warps[warp].sums[Sums::column(across)][Sums::row(down)] = sums.own(down, across);
  });
  __syncthreads();
  finish(problem, warps);
}
