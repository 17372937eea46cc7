// What the tuner checks gemv against. A warp makes one value.

#include "../activations.cuh"
#include "projection_reference.cuh"

__global__ void gemv_reference(PROJECTION_PARAMETERS, TYPE* y, const TYPE* addend, int64_t y_stride,
                               int64_t addend_stride) {
  const Operands operands = PROJECTION_OPERANDS;
  const int columns = N / (1 + GATED);
  const int64_t row = blockIdx.x % rows;
  const int64_t column = (blockIdx.x / rows * 4) + (threadIdx.x / 32);
  if (column >= columns) return;
  const float value = activations::ACTIVATION(projected(operands, row, column)) *
                      (GATED ? projected(operands, row, columns + column) : 1);
  if (threadIdx.x % 32 == 0)
    y[(row * y_stride) + column] =
        TYPE(value + (addend != nullptr ? float(addend[(row * addend_stride) + column]) : 0));
}
