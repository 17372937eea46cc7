// Tunes a kernel from a spec's text, saves a bundle, and runs that. It takes host memory, and so the CPU.

#include <stdio.h>
#include <stdlib.h>
#include <warptune/warptune.h>

static const char* const source =
    "__global__ void scale(const float* x, float* y, int n, float by) {"
    "  const int i = blockIdx.x * blockDim.x + threadIdx.x;"
    "  if (i < n) y[i] = by * x[i];"
    "}";

static const char* const spec =
    "grid = 'cdiv(n, 32 * num_warps)'\n"
    "space.num_warps = [1, 4]\n"
    "tensors.x.shape = ['n']\n"
    "tensors.y = { shape = ['n'], output = true }\n";

static int failed(warptune_status status) {
  if (status != WARPTUNE_OK) (void)fprintf(stderr, "%s\n", warptune_error_message());
  return status != WARPTUNE_OK;
}

int main(void) {
  float x[] = {1, 2, 3};
  float y[3];
  int64_t n = 3;
  const DLTensor from = {
      .data = x, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = &n};
  DLTensor to = from;
  to.data = y;
  const warptune_argument arguments[] = {{.kind = WARPTUNE_TENSOR, .value.tensor = &from},
                                         {.kind = WARPTUNE_TENSOR, .value.tensor = &to},
                                         {.kind = WARPTUNE_REAL, .value.real = 2}};
  warptune_kernel* tuned = NULL;
  warptune_kernel* shipped = NULL;
  warptune_bundle* made = NULL;
  warptune_bundle* loaded = NULL;
  const int has_failed =
      // Where you develop.
      failed(warptune_kernel_from_spec(spec, NULL, source, NULL, &tuned)) ||
      failed(warptune_kernel_prepare(tuned, WARPTUNE_DEVICE_CPU, NULL, NULL, arguments, 3)) ||
      failed(warptune_kernel_bundle(tuned, &made)) || failed(warptune_bundle_save(made, "scale.wtb")) ||
      // In production, with no compiler.
      failed(warptune_bundle_load("scale.wtb", &loaded)) ||
      failed(warptune_kernel_from_bundle(loaded, NULL, NULL, &shipped)) ||
      failed(warptune_kernel_call(shipped, WARPTUNE_DEVICE_CPU, NULL, NULL, arguments, 3));
  if (!has_failed) printf("%g %g %g\n", y[0], y[1], y[2]);
  warptune_kernel_free(tuned);
  warptune_kernel_free(shipped);
  warptune_bundle_free(made);
  warptune_bundle_free(loaded);
  return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
