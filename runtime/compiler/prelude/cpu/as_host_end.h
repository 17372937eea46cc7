// Ends what as_host_begin.h began.

#pragma clang force_cuda_host_device end
#pragma pop_macro("assert")
#pragma pop_macro("NDEBUG")
#pragma pop_macro("NV_IF_ELSE_TARGET")
#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("__CUDACC__")
