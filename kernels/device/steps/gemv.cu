#include "../activations.cuh"
#include "projection.cuh"

constexpr int parts = 1 + GATED;
constexpr int outputs = BN / parts;

__global__ void __maxnreg__(projection_registers)
    gemv(PROJECTION_PARAMETERS, TYPE* y, const TYPE* addend, int64_t y_stride, int64_t addend_stride) {
  const int columns = N / parts;
  const int top = static_cast<int>(block_position(rows).row) * ROWS;
  const int left = static_cast<int>(block_position(rows).column) * outputs;
  Projection projection(PROJECTION_OPERANDS, top, [=](int index) {
    return (index / outputs * columns) + min(left + (index % outputs), columns - 1);
  });

  const int own = static_cast<int>(threadIdx.x % outputs);
  const int row = static_cast<int>(threadIdx.x / outputs);
  const bool has_output = row < ROWS && top + row < rows && left + own < columns;
  const TYPE added =
      has_output && addend != nullptr ? addend[((top + row) * addend_stride) + left + own] : TYPE(0.0F);
  projection.multiply();
  if (!has_output) return;
  const float gate = GATED ? projection.value(row, outputs + own) : 1;
  y[((top + row) * y_stride) + left + own] =
      TYPE((activations::ACTIVATION(projection.value(row, own)) * gate) + float(added));
}
