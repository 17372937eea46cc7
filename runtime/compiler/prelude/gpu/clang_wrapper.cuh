// Clang's view of CUDA's headers, with the parts that differ from nvcc's put aside under other names.

// Its built-in variables have types of their own, which cannot be copied.
#define threadIdx __clang_threadIdx
#define blockIdx __clang_blockIdx
#define blockDim __clang_blockDim
#define gridDim __clang_gridDim
#include <__clang_cuda_builtin_vars.h>
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
extern const __attribute__((device)) uint3 threadIdx;
extern const __attribute__((device)) uint3 blockIdx;
extern const __attribute__((device)) dim3 blockDim;
extern const __attribute__((device)) dim3 gridDim;

// nvcc's --use_fast_math makes these approximate too.
#ifdef __CLANG_GPU_APPROX_TRANSCENDENTALS__
#define __nv_expf __nv_fast_expf
#define __nv_exp10f __nv_fast_exp10f
#define __nv_log10f __nv_fast_log10f
#define __nv_powf __nv_fast_powf
#define __nv_tanf __nv_fast_tanf
#if __has_include(<cuda_fp4.h>)  // From CUDA 12.8, as that function is.
#define __nv_tanhf __nv_fast_tanhf
#endif
#endif

#define __CLANG_CUDA_INTRINSICS_H__
// On the host side, the wrapper would have this header of cuRAND's declare them again with Clang's types.
#ifndef __CUDA_ARCH__
#define CURAND_MTGP32_KERNEL_H
#endif
#include <__clang_cuda_runtime_wrapper.h>
#ifndef __CUDA_ARCH__
#undef CURAND_MTGP32_KERNEL_H
#endif
#undef __CLANG_CUDA_INTRINSICS_H__

// Its hinted loads and vector atomics are not volatile, so they would be merged, moved past stores or
// dropped.
#define __ldcg __clang_ldcg
#define __ldcs __clang_ldcs
#define __ldcv __clang_ldcv
#define __stwt __clang_stwt
#define atomicAdd __clang_atomicAdd
#define atomicAdd_block __clang_atomicAdd_block
#define atomicAdd_system __clang_atomicAdd_system
#include <__clang_cuda_intrinsics.h>
#undef __ldcg
#undef __ldcs
#undef __ldcv
#undef __stwt
#undef atomicAdd
#undef atomicAdd_block
#undef atomicAdd_system

// CUDA's own have every hint and type. For these few, Clang's leave the optimiser more room.
#define __ldg __cuda_ldg
#define __funnelshift_l __cuda_funnelshift_l
#define __funnelshift_lc __cuda_funnelshift_lc
#define __funnelshift_r __cuda_funnelshift_r
#define __funnelshift_rc __cuda_funnelshift_rc
#undef __SM_32_INTRINSICS_HPP__
#include <sm_32_intrinsics.hpp>
#undef __ldg
#undef __funnelshift_l
#undef __funnelshift_lc
#undef __funnelshift_r
#undef __funnelshift_rc

// C++20's <math.h> would put std::lerp among the global names, where kernels define their own.
#define lerp fma
#include <math.h>
#undef lerp

// nvcc brings these in too.
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include <new>
#include <utility>

// Cooperative groups offer clusters only to compilers that they know, and Clang has the intrinsics too.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE
