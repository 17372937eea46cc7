// Precedes every source, as cuda_runtime.h does under nvcc. It is compiled once and kept.

#include <__clang_cuda_runtime_wrapper.h>
#include <assert.h>
#include <stdint.h>
#include <stdio.h>

// Cooperative groups offer clusters only to compilers that they know, and Clang has the intrinsics too.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE

// Clang has no such attribute. The compiler reads this annotation from the AST instead.
#undef __maxnreg__
#define __maxnreg__(count) __attribute__((annotate("warptune.maxnreg", count)))
