/* warptune for C99, and for the languages that call C. Link with -lwarptune-c.
 * Its binary interface only ever grows: no name, number or layout here will change. */
#ifndef WARPTUNE_WARPTUNE_H
#define WARPTUNE_WARPTUNE_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C */

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** What a function returns. A later release may add codes. */
typedef int32_t warptune_status;
enum {
  WARPTUNE_OK = 0,
  /** Any that has no code of its own. */
  WARPTUNE_ERROR = 1,
  WARPTUNE_OPTION_ERROR = 2,
  WARPTUNE_EXPRESSION_ERROR = 3,
  WARPTUNE_FILE_ERROR = 4,
  WARPTUNE_COMPILE_ERROR = 5,
  WARPTUNE_ARGUMENT_ERROR = 6,
  WARPTUNE_LAUNCH_ERROR = 7,
  WARPTUNE_DEVICE_ERROR = 8,
  WARPTUNE_OUT_OF_MEMORY = 9,
  WARPTUNE_TUNING_ERROR = 10
};

/** Of this thread's last failure. It lasts until the thread's next one. */
const char* warptune_error_message(void);
/** Such as "0.2.0". */
const char* warptune_version(void);

/** Any thread may use a handle, also beside others. A function that fails sets its result to null. */
typedef struct warptune_bundle warptune_bundle;
typedef struct warptune_kernel warptune_kernel;

warptune_status warptune_bundle_load(const char* path, warptune_bundle** bundle);
/** Copies the bytes. */
warptune_status warptune_bundle_from_bytes(const void* bytes, size_t count, warptune_bundle** bundle);
warptune_status warptune_bundle_save(const warptune_bundle* bundle, const char* path);
/** Its kernels stay usable. Takes null too. */
void warptune_bundle_free(warptune_bundle* bundle);

/** `name` and `defines` pick among several kernels. `defines` is a list such as {"TYPE=f16", NULL}. Either
 * may be null. */
warptune_status warptune_kernel_from_bundle(const warptune_bundle* bundle, const char* name,
                                            const char* const* defines, warptune_kernel** kernel);
/** `spec` is TOML, whose paths are relative to `folder`. `source` is CUDA C++, for a spec that names none.
 * All but `spec` may be null. */
warptune_status warptune_kernel_from_spec(const char* spec, const char* folder, const char* source,
                                          const char* const* defines, warptune_kernel** kernel);
/** The winners that it has so far, with their binaries. */
warptune_status warptune_kernel_bundle(const warptune_kernel* kernel, warptune_bundle** bundle);
/** Takes null too. */
void warptune_kernel_free(warptune_kernel* kernel);

enum {
  /** A null one stands for an optional tensor that is left out. */
  WARPTUNE_TENSOR = 0,
  WARPTUNE_INTEGER = 1,
  WARPTUNE_UNSIGNED = 2,
  WARPTUNE_REAL = 3,
  /** Memory on the call's device, of `bytes` bytes and any type. */
  WARPTUNE_MEMORY = 4,
  /** A struct that is passed by value, as its `bytes` bytes on the host. */
  WARPTUNE_STRUCT = 5
};

/** A number converts to its parameter's type, or the call fails. */
typedef struct {
  int32_t kind;
  /** With a name, a number is given by that name and not by its place. */
  const char* name;
  union {
    const DLTensor* tensor;
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    const void* pointer;
  } value;
  size_t bytes;
} warptune_argument;

/** In place of a GPU's number. */
enum { WARPTUNE_DEVICE_CPU = -1 };

/** Launches the winner for the call's key, and tunes first if there is none. `stream` is a `CUstream` of that
 * GPU's primary context, or null. `grid` has three axes, and is null if the kernel declares its own. */
warptune_status warptune_kernel_call(const warptune_kernel* kernel, int32_t device, void* stream,
                                     const int64_t* grid, const warptune_argument* arguments, size_t count);
/** Does all of that but the launch, as is needed before a graph is captured. */
warptune_status warptune_kernel_prepare(const warptune_kernel* kernel, int32_t device, void* stream,
                                        const int64_t* grid, const warptune_argument* arguments,
                                        size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
