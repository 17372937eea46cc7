// What the tuner checks the row kernels against: plain loops in double precision, with a block for each row.

/// Combines `term(column)` over a row.
template <class Term, class Combine>
__device__ double over_row(int64_t width, double start, Term term, Combine combine) {
  __shared__ double parts[128];
  for (int64_t column = threadIdx.x; column < width; column += 128) start = combine(start, term(column));
  __syncthreads();
  parts[threadIdx.x] = start;
  __syncthreads();
  double result = parts[0];
  for (int part = 1; part < 128; ++part) result = combine(result, parts[part]);
  return result;
}

template <class Term>
__device__ double sum_of(int64_t width, Term term) {
  return over_row(width, 0, term, [](double one, double other) { return one + other; });
}

struct Row {
  const TYPE* values;
  __device__ double operator()(int64_t column) const { return float(values[column]); }
};

/// 0 for a row that is all -infinity.
__device__ double shift_of(Row x, int64_t width) {
  const double largest =
      over_row(width, -INFINITY, x, [](double one, double other) { return fmax(one, other); });
  return largest == -INFINITY ? 0 : largest;
}

__global__ void softmax_reference(const TYPE* x, TYPE* y, int64_t width, int64_t x_stride, int64_t y_stride) {
  const Row row{x + (blockIdx.x * x_stride)};
  const double shift = shift_of(row, width);
  const double sum = sum_of(width, [&](int64_t column) { return exp(row(column) - shift); });
  for (int64_t column = threadIdx.x; column < width; column += 128)
    y[(blockIdx.x * y_stride) + column] = TYPE(float(sum == 0 ? 0 : exp(row(column) - shift) / sum));
}

__global__ void cross_entropy_reference(const TYPE* x, const int64_t* labels, float* loss, int64_t width,
                                        int64_t ignore_index, int64_t x_stride) {
  const Row row{x + (blockIdx.x * x_stride)};
  const double shift = shift_of(row, width);
  const double sum = sum_of(width, [&](int64_t column) { return exp(row(column) - shift); });
  const int64_t label = labels[blockIdx.x];
  const double chosen = label >= 0 && label < width ? row(label) : NAN;
  if (threadIdx.x == 0) loss[blockIdx.x] = label == ignore_index ? 0 : float(shift - chosen + log(sum));
}

__device__ void normalise(Row row, double mean, const TYPE* weight, const TYPE* bias, TYPE* y, int64_t width,
                          double epsilon) {
  // Squares past float's range are infinite in the kernels too.
  const float squares =
      sum_of(width, [&](int64_t column) { return (row(column) - mean) * (row(column) - mean); });
  for (int64_t column = threadIdx.x; column < width; column += 128) {
    const double value = (row(column) - mean) / sqrt((double{squares} / width) + epsilon);
    y[column] = TYPE(float((value * (weight != nullptr ? Row{weight}(column) : 1)) +
                           (bias != nullptr ? Row{bias}(column) : 0)));
  }
}

__global__ void layer_norm_reference(const TYPE* x, const TYPE* weight, const TYPE* bias, TYPE* y,
                                     int64_t width, float epsilon, int64_t x_stride, int64_t y_stride) {
  const Row row{x + (blockIdx.x * x_stride)};
  normalise(row, sum_of(width, row) / width, weight, bias, y + (blockIdx.x * y_stride), width, epsilon);
}

__global__ void rms_norm_reference(const TYPE* x, const TYPE* weight, TYPE* y, int64_t width, float epsilon,
                                   int64_t x_stride, int64_t y_stride) {
  normalise({x + (blockIdx.x * x_stride)}, 0, weight, nullptr, y + (blockIdx.x * y_stride), width, epsilon);
}
