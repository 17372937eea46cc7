// NVIDIA's headers for small floats use inline PTX on the device and plain C++ on the host. Between this
// header and as_host_end.h they see a host compiler, and what they define is callable from kernels.

#include <nv/target>

#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_ARCH__")
#pragma push_macro("NV_IF_ELSE_TARGET")
#pragma push_macro("NDEBUG")
#pragma push_macro("assert")
// Otherwise an older glibc's assert.h declares its functions again, now for both sides.
#undef NDEBUG
#define NDEBUG
#undef __CUDACC__
#undef __CUDA_ARCH__
#undef NV_IF_ELSE_TARGET
#define NV_IF_ELSE_TARGET(condition, device, ...) _NV_BLOCK_EXPAND(__VA_ARGS__)
#pragma clang force_cuda_host_device begin
